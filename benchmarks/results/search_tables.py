"""The tables and the figure of Bello et al. (2016). Figures written out here are the paper's."""

import numpy as np
from cells import NOT_RUN, Record, budgets, duration, figure, find_test, instances, load, table
from matplotlib.figure import Figure

TOURS, KNAPSACKS = (20, 50, 100), (50, 100, 200)
# The paper's mean length or value at each of those sizes.
PAPER_OPTIMAL_TOURS, PAPER_OPTIMAL_PACKINGS = (3.82, 5.68, 7.77), (20.07, 40.50, 57.45)
PAPER_TOURS = {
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
PAPER_SOLUTIONS = {
    128: (5.80, 5.80, 5.80, 8.05, 8.09, 8.04),
    1280: (5.77, 5.75, 5.76, 8.00, 8.00, 7.98),
    12_800: (5.75, 5.73, 5.74, 7.95, 7.95, 7.92),
    128_000: (5.73, 5.71, 5.72, 7.92, 7.91, 7.87),
    1_280_000: (5.72, 5.70, 5.70, 7.89, 7.88, 7.83),
}
PAPER_PACKINGS = {
    "RL greedy": (19.86, 40.27, 57.10),
    "active search": (20.07, 40.50, 57.45),
    "random search": (17.91, 33.23, 35.95),
    "value-by-weight greedy": (19.24, 38.53, 55.42),
}
_THREE_WAYS = "task | method | paper | {} | otherwise | instances | seconds each"
# method: the search and the learning rate of its like-for-like test
_ALIKE_SEARCHES = {
    "greedy": ("greedy", None),
    "sampling": ("sample", None),
    "active search": ("active", 1e-5),
}
TSPLIB_OPTIMA = {"berlin52.tsp": 7542, "pcb442.tsp": 50778}
MOST = 12_800  # The solutions in the searches of the main table.
TRAINED = ("tsp20_cpu", "tsp20_seeds", "tsp50", "tsp100", "knapsack_cpu", "knapsack_plain")


def _tests(task: str) -> Record:
    """A task's tests by name. Where T* is 1, sampling at T* is sampling at 1."""
    record = load(f"{task}_searches")
    tests = record.get("tests", {})
    if record.get("tuning", {}).get("temperature") == 1:
        return tests | {name.replace("sample", "tuned"): test for name, test in tests.items()}
    return tests


def _baseline(test: Record, solver: str) -> Record:
    """A baseline's figures, as a test of its own."""
    return {"instances": test["instances"], **test["baselines"][solver]} if test else {}


def _paper_gap(published: float | None, optimum: float) -> str:
    return "" if published is None else f"{100 * abs(published / optimum - 1):.1f}"


def paper_greedy_gap(size: int) -> str:
    """The paper's gap in percent for greedy tours of this many cities."""
    at = TOURS.index(size)
    return _paper_gap(PAPER_TOURS["greedy"][at], PAPER_OPTIMAL_TOURS[at])


def _seconds_each(test: Record) -> str:
    return f"{test['seconds'] / test['instances']:.2g}"


def _ours(test: Record) -> list[str]:
    """A gap, and what it was measured on."""
    if not test:
        return [NOT_RUN, "", ""]
    return [figure(test, "gap_percent", 2), instances(test), _seconds_each(test)]


def like_for_like(task: str, search: str, learning_rate: float | None = None) -> Record:
    """A test of the model that was trained like for like; empty if not run."""
    tests = load(f"like_for_like/{task}_critic").get("tests", [])
    found = (x for x in tests if (x["search"], x.get("learning_rate")) == (search, learning_rate))
    return next(found, {})


def _alike_gap(task: str, method: str) -> str:
    if method not in _ALIKE_SEARCHES:
        return ""
    return figure(like_for_like(task, *_ALIKE_SEARCHES[method]), "gap_percent", 2)


def _tour_methods(size: int) -> dict[str, Record]:
    tests = _tests(f"tsp{size}")
    greedy, scratch = tests.get("greedy", {}), tests.get("scratch", {})
    supervised = {20: "tours5-20", 50: "tours50_a3"}.get(size, "none")
    return {
        "from labels": next(
            (t for t in load(supervised).get("tests", []) if _is_best(t, size)), {}
        ),
        "greedy": greedy,
        "greedy@16": next(
            (t for t in load(f"tsp{size}_seeds").get("tests", []) if t["models"] > 1), {}
        ),
        "sampling": tests.get(f"tuned {MOST}", {}),
        "active search": tests.get(f"active {MOST}", {}),
        "active search from scratch": scratch,
        "random search": _baseline(scratch, "random"),
        "nearest neighbour": _baseline(greedy, "nearest"),
        "Christofides": _baseline(greedy, "christofides"),
        "OR-Tools": _baseline(greedy, "ortools"),
    }


def _is_best(test: Record, size: int) -> bool:
    """Whether a test is on the standard set of this size, against the best reference."""
    return test["data"].endswith(f"= {size}") and test["command"].endswith(("exact", "lkh"))


def tour_searches() -> str:
    rows = []
    for i, (size, optimum) in enumerate(zip(TOURS, PAPER_OPTIMAL_TOURS, strict=True)):
        for method, test in _tour_methods(size).items():
            paper = _paper_gap(PAPER_TOURS.get(method, [None] * 3)[i], optimum)
            alike = _alike_gap(f"tsp{size}", method)
            rows.append([f"TSP{size}", method, paper, alike, *_ours(test)])
    return table(_THREE_WAYS.format("like for like"), rows)


def equal_solutions() -> str:
    sampled, _, searched = PAPER_SOLUTIONS[MOST][:3]
    rows = [
        [method, _paper_gap(paper, PAPER_OPTIMAL_TOURS[1]), _alike_gap("tsp50", method)]
        for method, paper in (("sampling", sampled), ("active search", searched))
    ]
    return table("method, at T = 1 | paper | like for like", rows)


def solution_counts() -> str:
    rows = []
    for i, size in enumerate(TOURS):
        for count, published in PAPER_SOLUTIONS.items():
            row = [f"TSP{size}", f"{count:,}"]
            for j, search in enumerate(("sample", "tuned", "active")):
                test = _tests(f"tsp{size}").get(f"{search} {count}")
                ours = test and f"{figure(test, 'gap_percent', 2)} ({_seconds_each(test)} s)"
                paper = published[3 * (i - 1) + j] if i else None
                row += [_paper_gap(paper, PAPER_OPTIMAL_TOURS[i]), ours or NOT_RUN]
            rows += [row] if i or count <= MOST else []
    header = " | ".join(f"{name}: paper | ours" for name in ("T = 1", "T*", "active search"))
    return table(f"task | solutions | {header}", rows)


def temperatures() -> str:
    rows = []
    for size, paper in zip(TOURS, (2.0, 2.2, 1.5), strict=True):
        tuning = load(f"tsp{size}_searches").get("tuning", {})
        rows.append([f"TSP{size}", paper, tuning.get("temperature", NOT_RUN)])
    return table("task | T*: paper | ours", rows)


def _gaps(test: Record, column: str = "length") -> np.ndarray:
    return np.array(test["gaps"][column].split(), float)


def learning_effects() -> str:
    rows = []
    for size in TOURS:
        tests = _tests(f"tsp{size}")
        for control, searched, other, column in [
            ("the same with a rate of 0", f"active {MOST}", "frozen", "length"),
            ("random search", "scratch", "scratch", "random"),
        ]:
            if searched in tests and other in tests:
                ours, theirs = _gaps(tests[searched]), _gaps(tests[other], column)
                gain = theirs - ours
                error = gain.std(ddof=1) / np.sqrt(len(gain))
                start = "scratch" if searched == "scratch" else "trained"
                figures = [f"{ours.mean():.2f}", control, f"{theirs.mean():.2f}"]
                difference = f"{gain.mean():.2f} ± {error:.2f}"
                rows.append([f"TSP{size}", start, *figures, difference, len(gain)])
    return table("task | start | gap, % | control | its gap, % | gain | instances", rows)


def packings() -> str:
    rows = []
    for i, (size, optimum) in enumerate(zip(KNAPSACKS, PAPER_OPTIMAL_PACKINGS, strict=True)):
        greedy, active = (_tests(f"knapsack{size}").get(name, {}) for name in ("greedy", "active"))
        methods = {
            "RL greedy": greedy,
            "RL greedy, weights and values alone": find_test(load("knapsack_plain"), size),
            "active search": active,
            "random search": _baseline(active, "random"),
            "value-by-weight greedy": _baseline(greedy, "greedy"),
        }
        for method, test in methods.items():
            paper = _paper_gap(PAPER_PACKINGS[method.partition(",")[0]][i], optimum)
            alike = _alike_gap(f"knapsack{size}", method.removeprefix("RL "))
            rows.append([f"KNAP{size}", method, paper, alike, *_ours(test)])
    return table(_THREE_WAYS.format("with a critic"), rows)


def knapsack_files() -> str:
    rows = []
    for test in load("knapsack_cpu").get("tests", []):
        gaps = [figure(t, "gap_percent", 2) for t in (test, _baseline(test, "greedy"))]
        search = "greedy" if test["search"] == "greedy" else f"{test['samples']:,} samples"
        rows.append([f"`{test['data']}`", search, *gaps, instances(test)])
    return table("file or folder | search | gap, % | value-by-weight greedy | instances", rows)


def search_budgets() -> str:
    tasks = [f"tsp{size}" for size in TOURS] + [f"knapsack{size}" for size in KNAPSACKS]
    alike = [f"like_for_like/{task}_critic" for task in tasks]
    return budgets([*alike, *TRAINED])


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


def _combined_row(task: str, method: str, record: Record) -> list[str]:
    if not record:
        return [task, method, NOT_RUN, "", ""]
    gap = figure(record["tests"][0], "gap_percent", 2)
    return [task, method, gap, f"{record['budget']['steps']:,}", duration(record)]


def combined() -> str:
    methods = {"q": "Q critic", "steps": "Bello's critic, equal steps"}
    methods |= {"time": "Bello's critic, equal time"}
    rows = [
        _combined_row(label, method, load(f"combined/{task}_{name}"))
        for task, label in {"tsp": "TSP20", "knapsack": "KNAP50"}.items()
        for name, method in methods.items()
    ]
    return table("task | method | gap, % | steps | time", rows)


def sorted_ratios() -> Figure:
    """Each method's length over the reference's, sorted over the same test instances."""
    picture = Figure((10, 3.8), layout="constrained")
    for axes, size in zip(picture.subplots(1, 2), TOURS[1:], strict=True):
        tests = _tests(f"tsp{size}")
        for label, name, column in [
            ("Christofides", "greedy", "christofides"),
            ("RL greedy", "greedy", "length"),
            ("OR-Tools", "greedy", "ortools"),
            ("sampling at T*", f"tuned {MOST}", "length"),
            ("active search", f"active {MOST}", "length"),
        ]:
            ratios = 1 + np.sort(_gaps(tests[name], column)) / 100
            axes.plot(np.arange(len(ratios)) + 1, ratios, ".-", label=label)
        axes.set(title=f"TSP{size}", xlabel="test instances, sorted", ylabel="length / LKH's")
        axes.grid(alpha=0.3)
    picture.legend(handles=axes.lines, loc="outside right center")
    return picture
