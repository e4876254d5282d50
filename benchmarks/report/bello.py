"""The tables of Bello et al. (2016). Figures written out here are the paper's."""

from benchmarks.records import Record, load
from benchmarks.report import cells
from benchmarks.report.cells import NOT_RUN, Table, duration, figure, find_test, gaps_of, instances

TOURS, KNAPSACKS = ("tsp20", "tsp50", "tsp100"), ("knapsack50", "knapsack100", "knapsack200")
# The paper's mean length or value on each of those tasks.
PAPER_TOURS: Record = {
    "optimal": (3.82, 5.68, 7.77),
    "from labels": (3.88, 6.09, 10.81),
    "greedy": (3.89, 5.95, 8.30),
    "greedy@16": (None, 5.80, 7.97),
    "sampling": (3.82, 5.70, 7.88),
    "active search": (3.82, 5.70, 7.83),
    "active search from scratch": (3.96, 5.87, 8.19),
    "Christofides": (4.30, 6.62, 9.18),
    "OR-Tools": (3.85, 5.80, 7.99),
}
# solutions: T = 1, T* and active search, for 50 cities and then for 100
PAPER_SOLUTIONS: dict[int, tuple[float, ...]] = {
    128: (5.80, 5.80, 5.80, 8.05, 8.09, 8.04),
    1280: (5.77, 5.75, 5.76, 8.00, 8.00, 7.98),
    12_800: (5.75, 5.73, 5.74, 7.95, 7.95, 7.92),
    128_000: (5.73, 5.71, 5.72, 7.92, 7.91, 7.87),
    1_280_000: (5.72, 5.70, 5.70, 7.89, 7.88, 7.83),
}
PAPER_PACKINGS = {
    "optimal": (20.07, 40.50, 57.45),
    "RL greedy": (19.86, 40.27, 57.10),
    "active search": (20.07, 40.50, 57.45),
    "random search": (17.91, 33.23, 35.95),
    "value-by-weight greedy": (19.24, 38.53, 55.42),
}
TSPLIB_OPTIMA = {"berlin52.tsp": 7542, "pcb442.tsp": 50778}
MOST = 12_800  # The solutions in the searches of the main table.
# method: the search and the learning rate of its like-for-like test
ALIKE = {"greedy": ("greedy", 0), "sampling": ("sample", 0), "active search": ("active", 1e-5)}


def paper_gap(task: str, method: str, published: float | None = None) -> str:
    """In percent, of a method's figure in the main tables, or of another that the paper gives."""
    tasks, means = (TOURS, PAPER_TOURS) if task in TOURS else (KNAPSACKS, PAPER_PACKINGS)
    own = {name: each[tasks.index(task)] for name, each in means.items()}
    mean = own.get(method, published)
    return "" if mean is None else f"{100 * abs(mean / own['optimal'] - 1):.1f}"


def search_tests(task: str) -> Record:
    """A task's tests by name. Where T* is 1, sampling at T* is sampling at 1."""
    record = load(f"{task}_searches")
    same = record["tests"] if record.get("tuning", {}).get("temperature") == 1 else {}
    return record["tests"] | {name.replace("sample", "tuned"): test for name, test in same.items()}


def _baseline(test: Record, solver: str) -> Record:
    """A baseline's figures, as a test of its own."""
    return {"instances": test["instances"], **test["baselines"][solver]}


def like_for_like(task: str, method: str) -> Record:
    """A test of the model that was trained like for like; empty if not run."""
    if method == "from labels":
        return _from_labels(task, "like_for_like/")
    tests = load(f"like_for_like/{task}_critic").get("tests", [])
    found = (x for x in tests if (x["search"], x.get("learning_rate") or 0) == ALIKE[method])
    return next(found, {})


def _three_ways(task: str, method: str, test: Record) -> list[str]:
    """The gap by the paper, like for like and otherwise."""
    plain = method.removeprefix("RL ")
    has_cell = plain in (*ALIKE, "from labels")
    alike = figure(like_for_like(task, plain), "gap_percent") if has_cell else ""
    return [paper_gap(task, method), alike, figure(test, "gap_percent") if test else ""]


def _from_labels(task: str, folder: str = "") -> Record:
    """The supervised model's test on the standard set, against the best reference."""
    name, size = {"tsp20": "tours5-20", "tsp50": "tours50_a3"}.get(task), task.removeprefix("tsp")
    tests = load(folder + name).get("tests", []) if name else []
    best = [test for test in tests if test["command"].endswith(("exact", "lkh"))]
    return find_test({"tests": best}, int(size))


def tour_searches() -> Table:
    yield "task | method | paper | like for like | otherwise"
    for task in TOURS:
        tests, seeds = search_tests(task), load(f"{task}_seeds").get("tests", [])
        for method, test in {
            "from labels": _from_labels(task),
            "greedy": tests["greedy"],
            "greedy@16": next((test for test in seeds if test["models"] > 1), {}),
            "sampling": {},
            "active search": {},
            "active search from scratch": tests["scratch"],
            "Christofides": _baseline(tests["greedy"], "christofides"),
            "OR-Tools": _baseline(tests["greedy"], "ortools"),
        }.items():
            paper, alike, other = _three_ways(task, method, test)
            yield task.upper(), method, paper, alike, other or ("" if alike else NOT_RUN)


def packings() -> Table:
    yield "task | method | paper | with a critic | otherwise"
    for task in KNAPSACKS:
        tests, size = search_tests(task), int(task.removeprefix("knapsack"))
        for method, test in {
            "RL greedy": tests["greedy"],
            "active search": tests["active"],
            "random search": _baseline(tests["active"], "random"),
            "value-by-weight greedy": _baseline(tests["greedy"], "greedy"),
        }.items():
            yield f"KNAP{size}", method, *_three_ways(task, method, test)


def solution_counts() -> Table:
    yield "task | solutions | T = 1: paper | ours | T*: paper | ours | active search: paper | ours"
    for task, first in (("tsp50", 0), ("tsp100", 3)):
        for count, published in PAPER_SOLUTIONS.items():
            row, tests = [task.upper(), f"{count:,}"], search_tests(task)
            for name, paper in zip(
                ("sample", "tuned", "active"), published[first : first + 3], strict=True
            ):
                ours = tests.get(f"{name} {count}")
                row += [
                    paper_gap(task, "", paper),
                    f"{ours['gap_percent']:.1f}" if ours else NOT_RUN,
                ]
            if f"sample {count}" in tests:
                yield row


def temperatures() -> Table:
    yield "task | T*: paper | ours"
    for task, paper in zip(TOURS, (2.0, 2.2, 1.5), strict=True):
        yield task.upper(), paper, load(f"{task}_searches")["tuning"]["temperature"]


def learning_effects() -> Table:
    yield "task | start | control | gain, in points | instances"
    for task in TOURS:
        tests = search_tests(task)
        for start, searched, control, other, column in [
            ("trained", f"active {MOST}", "the same with a rate of 0", "frozen", "length"),
            ("scratch", "scratch", "random search", "scratch", "random"),
        ]:
            if other in tests:
                ours, theirs = gaps_of(tests[searched]), gaps_of(tests[other], column)
                yield task.upper(), start, control, cells.mean_of(theirs - ours), len(ours)


def plain_packings() -> Table:
    yield " | ".join(["items", *(task.removeprefix("knapsack") for task in KNAPSACKS)])
    tests = (find_test(load("knapsack_plain"), size) for size in (50, 100, 200))
    yield "greedy gap, %", *(figure(test, "gap_percent") for test in tests)


def knapsack_files() -> Table:
    yield "file or folder | search | gap, % | value-by-weight greedy | instances"
    for test in load("knapsack_cpu")["tests"]:
        gaps = [figure(x, "gap_percent") for x in (test, _baseline(test, "greedy"))]
        search = "greedy" if test["search"] == "greedy" else f"{test['samples']:,} samples"
        yield f"`{test['data']}`", search, *gaps, instances(test)


def search_budgets() -> Table:
    others = "tsp20_cpu", "tsp20_seeds", "tsp50", "tsp100", "knapsack_cpu", "knapsack_plain"
    return cells.budgets([*(f"like_for_like/{x}_critic" for x in TOURS + KNAPSACKS), *others])


def baselines() -> Table:
    yield "`baseline` | steps | tours sampled | time | length | variance explained at the end"
    for name in ("critic", "moving_average", "state_value", "leave_one_out"):
        record = load(f"tsp20_baseline_{name}")
        budget = [f"{record['budget'][key]:,}" for key in ("steps", "episodes")]
        explained = f"{record['last_metrics']['explained_variance']:z.2f}"
        length = figure(find_test(record, 20), "length", 3)
        yield f"`{name}`", *budget, duration(record), length, explained


def other_sizes() -> Table:
    yield "file | instances | length | optimum | gap"
    for file in ("tsp50_concorde_5.68759.txt", *TSPLIB_OPTIMA):
        test = find_test(load("tsp20_cpu"), file)
        best, digits = (TSPLIB_OPTIMA[file], 0) if file in TSPLIB_OPTIMA else (test["reference"], 3)
        lengths = [figure(test, "length", digits), f"{best:,.{digits}f}"]
        yield f"`{file}`", instances(test), *lengths, f"{test['length'] / best - 1:.0%}"


def combined() -> Table:
    yield "task | method | gap, % | steps | time"
    methods = {"q": "Q critic", "steps": "Bello's critic, equal steps"}
    for task, label in {"tsp": "TSP20", "knapsack": "KNAP50"}.items():
        for name, method in (methods | {"time": "Bello's critic, equal time"}).items():
            record = load(f"combined/{task}_{name}")
            gap = figure(record["tests"][0], "gap_percent")
            yield label, method, gap, f"{record['budget']['steps']:,}", duration(record)


def paper_presets() -> Table:
    yield "task | steps | time | best length on validation | test gap, %: paper | ours"
    for task in TOURS[:2]:
        for suffix, remark in (("", ""), ("_fan_in", ", but with init_scale=0")):
            record = load(f"presets/{task}{suffix}")
            spent = f"{record['budget']['steps']:,} of 250,000", duration(record)
            gap = figure(record["tests"][0], "gap_percent") if record.get("tests") else NOT_RUN
            paper = "" if suffix else paper_gap(task, "greedy")
            yield task.upper() + remark, *spent, f"{cells.curve(record)[1].min():.2f}", paper, gap


def gpu_presets() -> Table:
    yield "task | steps | time | greedy length on validation, every 100 steps | test gap, %"
    for task in TOURS[1:]:
        record = load(f"presets/{task}_gpu")
        lengths = ", ".join(f"{x:.1f}" for x in cells.curve(record)[1])
        gap = figure(record["tests"][0], "gap_percent", 1)
        yield task.upper(), record["budget"]["steps"], duration(record), lengths, gap
