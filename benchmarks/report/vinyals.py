"""The tables of Vinyals et al. (2015). Figures written out here are the paper's."""

from benchmarks.records import Record, load
from benchmarks.report.cells import Table, budgets, figure, find_test, instances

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
# trained on: the length at each n
PAPER_TOURS = {
    "5": {5: 2.12},
    "10": {10: 2.88},
    "50_a1": {50: 6.42},
    "50_a3": {50: 6.09},
    "5-20": {5: 2.12, 10: 2.87, 20: 3.88, 25: 4.30, 30: 4.72, 40: 5.91, 50: 7.66},
}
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


def _alike(name: str, size: int) -> Record:
    return find_test(load(f"like_for_like/{name}"), size, constrained=False)


def hulls() -> Table:
    yield "trained on | n | accuracy: paper | ours | area: paper | ours | ours, lenient"
    for network, trained, n, accuracy, area in PAPER_HULLS:
        if network == "pointer":
            test = _alike(f"hull{trained}", n)
            areas = (figure(test, f"{reading}area_percent") for reading in ("", "lenient_"))
            yield trained, n, accuracy, figure(test, "accuracy_percent", 1), area, *areas


def triangulations() -> Table:
    yield "n | accuracy: paper | ours | coverage: paper | ours"
    for n, accuracy, coverage in PAPER_DELAUNAY:
        test = _alike(f"delaunay{n}", n)
        exact, found = (figure(test, f"{key}_percent", 1) for key in ("accuracy", "coverage"))
        yield n, accuracy, exact, coverage, found


def _easier(name: str) -> list[tuple[str, Record]]:
    return [(inputs, record) for inputs, end in EASIER.items() if (record := load(name + end))]


def easier_hulls() -> Table:
    header = "network | trained on | inputs | n | accuracy: paper | ours | area: paper | ours"
    yield f"{header} | instances"
    for network, trained, size, accuracy, area in PAPER_HULLS:
        for inputs, record in _easier(f"hull{trained}_{network}"):
            test = find_test(record, size, constrained=False)
            exact, covered = figure(test, "accuracy_percent", 1), figure(test, "area_percent")
            cells = accuracy, exact, area, covered, instances(test)
            yield NETWORKS[network], trained, inputs, size, *cells


def easier_triangulations() -> Table:
    yield "n | inputs | accuracy: paper | ours | coverage: paper | ours | instances"
    for size, accuracy, coverage in PAPER_DELAUNAY:
        for inputs, record in _easier(f"delaunay{size}"):
            test = find_test(record, size, constrained=False)
            exact, found = (figure(test, f"{key}_percent", 1) for key in ("accuracy", "coverage"))
            yield size, inputs, accuracy, exact, coverage, found, instances(test)


def tours() -> Table:
    yield "trained on | n | paper | like for like | easier inputs"
    for trained, lengths in PAPER_TOURS.items():
        records = [load(f"{folder}tours{trained}") for folder in ("like_for_like/", "")]
        for size, paper in lengths.items():
            ours = (figure(find_test(record, size), "length", 3) for record in records)
            yield trained.replace("_a", ", tours of A"), size, f"{paper:.2f}", *ours


def solvers() -> Table:
    header = " | ".join(f"{name}: paper | ours" for name in ("optimal", "A1", "A2", "A3"))
    yield f"n | {header} | instances"
    for test in load("classical_tours")["tests"]:
        pairs = zip(("exact", "a1", "a2", "a3"), PAPER_SOLVERS[test["size"]], strict=True)
        cells = (f"{paper} | {figure(test, solver, 3)}" for solver, paper in pairs)
        yield test["size"], *cells, instances(test)


def authors_files() -> Table:
    yield "file | model | figures, % | instances"
    for name, file, keys in [
        ("hull5-50_pointer_sorted", "convex_hull_5_test.txt", ("accuracy", "area")),
        ("tours5-20", "tsp_10_test_exact.txt", ("gap",)),
        ("tours10", "tsp_10_test_exact.txt", ("gap",)),
        ("tours50_a3", "tsp50_concorde_5.68759.txt", ("gap",)),
    ]:
        test = find_test(load(name), file)
        ours = "; ".join(f"{key} {figure(test, f'{key}_percent')}" for key in keys)
        yield f"`{file}`", f"`{name}`", ours, instances(test)


def pointer_budgets() -> Table:
    alike = "hull5-50", "hull50", "delaunay5", "delaunay10", "tours5-20"
    names = [f"like_for_like/{name}" for name in alike]
    stems = [f"hull{trained}_{network}" for network, trained, *_ in PAPER_HULLS]
    stems += [f"delaunay{size}" for size, *_ in PAPER_DELAUNAY]
    names += [stem + end for stem in stems for end in EASIER.values()]
    return budgets(names + [f"tours{trained}" for trained in PAPER_TOURS])
