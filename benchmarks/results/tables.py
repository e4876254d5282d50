"""One function for each table of `page.md`. Figures written out here are the published ones."""

from cells import NOT_RUN, Record, duration, figure, find_test, instances, load, table

NETWORKS = {"lstm": "LSTM", "attention": "+ attention", "pointer": "Ptr-Net"}
INPUTS = {"as given": "_given", "centred": "", "sorted": "_sorted"}  # and their records' suffixes
# network, trained on, n, accuracy, area
PAPER_HULLS = [
    ("lstm", "50", 50, "1.9", "FAIL"),
    ("attention", "50", 50, "38.9", "99.7"),
    ("pointer", "50", 50, "72.6", "99.9"),
    ("lstm", "5", 5, "87.7", "99.6"),
    ("pointer", "5-50", 5, "92.0", "99.6"),
    ("lstm", "10", 10, "29.9", "FAIL"),
    ("pointer", "5-50", 10, "87.0", "99.8"),
    ("pointer", "5-50", 50, "69.6", "99.9"),
    ("pointer", "5-50", 100, "50.3", "99.9"),
    ("pointer", "5-50", 200, "22.1", "99.9"),
    ("pointer", "5-50", 500, "1.3", "99.2"),
]
# n, accuracy, coverage
PAPER_DELAUNAY = [(5, "80.7", "93.0"), (10, "22.6", "81.3"), (50, "0", "52.8")]
# trained on, n, length
PAPER_TOURS = [
    ("5", 5, "2.12"),
    ("10", 10, "2.88"),
    ("50_a1", 50, "6.42"),
    ("50_a3", 50, "6.09"),
    ("5-20", 5, "2.12"),
    ("5-20", 10, "2.87"),
    ("5-20", 20, "3.88"),
    ("5-20", 25, "4.30"),
    ("5-20", 30, "4.72"),
    ("5-20", 40, "5.91"),
    ("5-20", 50, "7.66"),
]
# n: optimal, A1, A2, A3
PAPER_SOLVERS = {
    5: ("2.12", "2.18", "2.12", "2.12"),
    10: ("2.87", "3.07", "2.87", "2.87"),
    20: ("3.83", "4.24", "3.86", "3.85"),
    25: ("", "4.71", "4.27", "4.24"),
    30: ("", "5.11", "4.63", "4.60"),
    40: ("", "5.82", "5.27", "5.23"),
    50: ("", "6.46", "5.84", "5.79"),
}
TSPLIB_OPTIMA = {"berlin52.tsp": 7542, "pcb442.tsp": 50778}


def hulls() -> str:
    rows = []
    for network, trained, size, paper_accuracy, paper_area in PAPER_HULLS:
        for inputs, record in _runs(f"hull{trained}_{network}"):
            test = find_test(record, size, constrained=False)
            accuracy, area, simple = _hull_figures(test)
            ours = [accuracy, paper_accuracy, area, paper_area, simple, instances(test)]
            rows.append([NETWORKS[network], trained, inputs, size, *ours, duration(record)])
    header = "network | trained on | inputs | n | accuracy, % | paper | area, % | paper | simple, %"
    return table(f"{header} | instances | training", rows)


def constrained_hulls() -> str:
    record = load("hull5-50_pointer_sorted")
    tests = {size: find_test(record, size, constrained=True) for size in (50, 100, 200, 500)}
    rows = [[size, *_hull_figures(test), instances(test)] for size, test in tests.items()]
    return table("n | accuracy, % | area, % | simple, % | instances", rows)


def triangulations() -> str:
    rows = []
    for size, paper_accuracy, paper_coverage in PAPER_DELAUNAY:
        for inputs, record in _runs(f"delaunay{size}"):
            test = find_test(record, size, constrained=False)
            accuracy, coverage = figure(test, "accuracy_percent"), figure(test, "coverage_percent")
            ours = [accuracy, paper_accuracy, coverage, paper_coverage]
            rows.append([size, inputs, *ours, instances(test), duration(record)])
    header = "n | inputs | accuracy, % | paper | coverage, % | paper | instances | training"
    return table(header, rows)


def _runs(name: str) -> list[tuple[str, Record]]:
    """The runs of one of the paper's models, from the paper's own inputs to the easiest."""
    runs = [(inputs, load(name + end)) for inputs, end in INPUTS.items()]
    return [(inputs, record) for inputs, record in runs if record] or runs[:1]


def _hull_figures(test: Record) -> list[str]:
    digits = {"accuracy": 1, "area": 2, "simple": 1}
    return [figure(test, f"{key}_percent", digits[key]) for key in digits]


def tours() -> str:
    rows = []
    for trained, size, paper in PAPER_TOURS:
        record = load(f"tours{trained}")
        test = find_test(record, size)
        against = test.get("command", "").partition("--reference ")[2].partition(" ")[0]
        against = "the optimum" if against == "exact" else against.upper()
        gap = f"{figure(test, 'gap_percent', 2)} to {against}" if test else NOT_RUN
        ours = [figure(test, "length", 3), paper, gap, instances(test), duration(record)]
        rows.append([trained.replace("_a", ", tours of A"), size, *ours])
    return table("trained on | n | length | paper | gap, % | instances | training", rows)


def solvers() -> str:
    tests = {test["size"]: test for test in load("classical_tours").get("tests", [])}
    rows = []
    for size, published in PAPER_SOLVERS.items():
        test, row = tests.get(size, {}), [str(size)]
        for solver, paper in zip(("exact", "a1", "a2", "a3"), published, strict=True):
            row += [figure(test, solver, 3), paper]
        rows.append([*row, instances(test)])
    return table("n | optimal | paper | A1 | paper | A2 | paper | A3 | paper | instances", rows)


def authors_files() -> str:
    rows = []
    for name, file, keys in [
        ("hull5-50_pointer_sorted", "convex_hull_5_test.txt", ("accuracy", "area")),
        ("tours5-20", "tsp_10_test_exact.txt", ("gap",)),
        ("tours10", "tsp_10_test_exact.txt", ("gap",)),
        ("tours50_a3", "tsp50_concorde_5.68759.txt", ("gap",)),
    ]:
        test = find_test(load(name), file)
        ours = "; ".join(f"{key} {figure(test, f'{key}_percent', 2)}" for key in keys)
        rows.append([f"`{file}`", f"`{name}`", ours, instances(test)])
    return table("file | model | figures, % | instances", rows)


def pointer_budgets() -> str:
    names = [f"hull{trained}_{network}" for network, trained, *_ in PAPER_HULLS]
    names += [f"delaunay{size}" for size, *_ in PAPER_DELAUNAY]
    names += [f"tours{trained}" for trained, *_ in PAPER_TOURS]
    rows = []
    for name in (stem + end for stem in dict.fromkeys(names) for end in INPUTS.values()):
        if record := load(name):
            budget = [f"{record['budget'][key]:,}" for key in ("steps", "episodes")]
            command = record["command"].removeprefix("jaxseq train ")
            rows.append([f"`{name}`", *budget, f"`{command}`"])
    return table("record | steps | sequences | `jaxseq train`", rows)


def presets() -> str:
    rows = []
    for preset in ("quick", "cpu", "paper"):
        record = load(f"tsp20_{preset}")
        test, row = find_test(record, 20), [NOT_RUN, "", "", ""]
        if test:
            row = [f"{record['budget'][key]:,}" for key in ("steps", "episodes")]
            row += [duration(record), figure(test, "length", 3)]
        rows.append([f"`{preset}`", *row])
    rows.append(["the paper's figure, on its own test set", "", "", "", "3.89"])
    return table("`jaxseq train tsp --preset` | steps | tours sampled | time | length", rows)


def baselines() -> str:
    rows = []
    for name in ("critic", "moving_average", "state_value", "leave_one_out"):
        record = load(f"tsp20_baseline_{name}")
        budget = [f"{record['budget'][key]:,}" for key in ("steps", "episodes")]
        explained = f"{record['last_metrics']['explained_variance']:z.2f}"
        length = figure(find_test(record, 20), "length", 3)
        rows.append([f"`{name}`", *budget, duration(record), length, explained])
    header = "`baseline` | steps | tours sampled | time | length | variance explained at the end"
    return table(header, rows)


def other_sizes() -> str:
    rows = []
    for file in ("tsp50_concorde_5.68759.txt", *TSPLIB_OPTIMA):
        test = find_test(load("tsp20_cpu"), file)
        best, digits = (TSPLIB_OPTIMA[file], 0) if file in TSPLIB_OPTIMA else (test["reference"], 3)
        lengths = [figure(test, "length", digits), f"{best:,.{digits}f}"]
        rows.append([f"`{file}`", instances(test), *lengths, f"{test['length'] / best - 1:.0%}"])
    return table("file | instances | length | optimum | gap", rows)
