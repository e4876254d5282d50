"""The tables of Vinyals et al. (2015). Figures written out here are the paper's."""

from cells import NOT_RUN, Record, budgets, figure, find_test, instances, load, table
from geometry_tables import on_uniform

NETWORKS = {"lstm": "LSTM", "attention": "+ attention", "pointer": "Ptr-Net"}
EASIER = {"centred": "", "sorted": "_sorted"}  # Inputs, and their records' suffixes.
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


def _three_ways(paper: list[str], record: Record, size: int, best: str, second: str) -> list[str]:
    """Accuracy and a second metric, each by the paper, like for like and at best."""
    tests, cells = (find_test(record, size, constrained=False), on_uniform(best, size)), []
    for published, key in zip(paper, ("accuracy", second), strict=True):
        digits = 2 if key == "area" else 1
        cells += [published, figure(tests[0], f"{key}_percent", digits)]
        cells.append(f"{tests[1][f'{key}_percent']:.2f}" if tests[1] else NOT_RUN)
    return cells


def _header(second: str) -> str:
    return " | ".join(f"{x}: paper | like for like | our best" for x in ("accuracy", second))


def hulls() -> str:
    rows = [
        [on, n, *_three_ways(paper, load(f"like_for_like/hull{on}"), n, "convex_hull_edge", "area")]
        for network, on, n, *paper in PAPER_HULLS
        if network == "pointer"
    ]
    return table(f"trained on | n | {_header('area')}", rows)


def triangulations() -> str:
    rows = [
        [n, *_three_ways(paper, load(f"like_for_like/delaunay{n}"), n, "delaunay_edge", "coverage")]
        for n, *paper in PAPER_DELAUNAY
    ]
    return table(f"n | {_header('coverage')}", rows)


def easier_hulls() -> str:
    rows = []
    for network, trained, size, accuracy, area in PAPER_HULLS:
        for inputs, record in _easier(f"hull{trained}_{network}"):
            free, masked = (find_test(record, size, constrained=x) for x in (False, True))
            cells = [accuracy, figure(free, "accuracy_percent"), area]
            cells += [figure(test, "area_percent", 2) if test else "" for test in (free, masked)]
            rows.append([NETWORKS[network], trained, inputs, size, *cells, instances(free)])
    header = "network | trained on | inputs | n | accuracy: paper | ours | area: paper | ours"
    return table(f"{header} | ours, constrained | instances", rows)


def easier_triangulations() -> str:
    rows = []
    for size, accuracy, coverage in PAPER_DELAUNAY:
        for inputs, record in _easier(f"delaunay{size}"):
            test = find_test(record, size, constrained=False)
            cells = [accuracy, figure(test, "accuracy_percent")]
            cells += [coverage, figure(test, "coverage_percent")]
            rows.append([size, inputs, *cells, instances(test)])
    return table("n | inputs | accuracy: paper | ours | coverage: paper | ours | instances", rows)


def _easier(name: str) -> list[tuple[str, Record]]:
    return [(inputs, record) for inputs, end in EASIER.items() if (record := load(name + end))]


def tours() -> str:
    rows = []
    for trained, size, paper in PAPER_TOURS:
        record = load(f"tours{trained}")
        test = find_test(record, size)
        against = test.get("command", "").partition("--reference ")[2].partition(" ")[0]
        against = "the optimum" if against == "exact" else against.upper()
        gap = f"{figure(test, 'gap_percent', 2)} to {against}" if test else NOT_RUN
        ours = [paper, figure(test, "length", 3), gap, instances(test)]
        rows.append([trained.replace("_a", ", tours of A"), size, *ours])
    return table("trained on | n | length: paper | ours | our gap, % | instances", rows)


def solvers() -> str:
    tests = {test["size"]: test for test in load("classical_tours").get("tests", [])}
    rows = []
    for size, published in PAPER_SOLVERS.items():
        test, row = tests.get(size, {}), [str(size)]
        for solver, paper in zip(("exact", "a1", "a2", "a3"), published, strict=True):
            row += [paper, figure(test, solver, 3)]
        rows.append([*row, instances(test)])
    header = " | ".join(f"{name}: paper | ours" for name in ("optimal", "A1", "A2", "A3"))
    return table(f"n | {header} | instances", rows)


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
    names = [f"like_for_like/{x}" for x in ("hull5-50", "hull50", "delaunay5", "delaunay10")]
    stems = [f"hull{trained}_{network}" for network, trained, *_ in PAPER_HULLS]
    stems += [f"delaunay{size}" for size, *_ in PAPER_DELAUNAY]
    names += [stem + end for stem in dict.fromkeys(stems) for end in EASIER.values()]
    return budgets(names + list(dict.fromkeys(f"tours{trained}" for trained, *_ in PAPER_TOURS)))
