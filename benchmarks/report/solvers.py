"""The tables of the shipped models, beside classical solvers."""

from collections.abc import Sequence
from statistics import mean

from benchmarks.records import load
from benchmarks.report import cells
from benchmarks.report.cells import NOT_RUN, Table, cores, duration, figure, find_test, instances
from jaxseq.models.shipped import card_of, shipped_names

TOURS_AS_ROUTES = ["kroA100", "ch150", "a280", "pcb442", "d657", "pr1002"]
# Parts of the names of the files that settings were chosen on.
TUNED_ON = {
    "shipped/tsplib": [*TOURS_AS_ROUTES, "berlin52", "d1291", "pr2392"],
    "routing/X": ["n125", "n251", "n401", "n1001"],
    "routing/solomon": ["R108", "R208", "RC104", "RC201"],
    "routing/roads": ["n202", "n238"],
    "routing/atsp": ["ft53", "ftv170", "p43", "rbg323"],
    "routing/matrices": ["brg180", "pa561", "si175"],
}
ROUTE_SUITES = {"X": "set X", "A": "set A", "solomon": "Solomon", "roads": "ORTEC"}
ROUTE_SUITES |= {"atsp": "asymmetric TSPLIB", "matrices": "TSPLIB's matrices"}
ROUTERS = ("routing", "routing_rule", "pyvrp")
ALGORITHMS = {
    "reinforce": "REINFORCE",
    "q_actor_critic": "Q critic",
    "rollout": "rollout baseline",
    "pomo": "POMO",
    "ppo": "PPO",
    "grpo": "GRPO",
    "minimum_risk": "minimum risk",
    "self_improvement": "self-improvement",
    "likelihood": "more log-likelihood",
}
_IN_THE_MANUAL = 10, 50, 500, 5000  # Sizes of uniform sets, for geometry from an open edge.
ARENAS = {
    "pointer": "TSP20 gap, pointer network",
    "attention": "TSP20 gap, Attention Model",
    "spelling": "spelling, character errors",
}


def _column(suite: str, solver: str, key: str = "gap") -> dict[str, float]:
    """A figure of each file. A gap is None if the answer was not feasible."""
    return {name: row[key] for name, row in load(f"{suite}_{solver}").get("files", {}).items()}


def _mean(gaps: dict[str, float], names: Sequence[str], less: dict | None = None) -> str:
    """Of the files that have a feasible answer; with `less`, of the paired differences."""
    if not all(name in gaps for name in names):
        return NOT_RUN
    pairs = [(gaps[name], less[name] if less else 0) for name in names]
    known = [a - b for a, b in pairs if None not in (a, b)]
    shown = cells.mean_of(known) if less else f"{mean(known):z.2f}"
    return shown + f" ({len(known)} feasible)" * (len(known) < len(names))


def _by_tuning(suite: str, solver: str) -> tuple[list[str], list[str]]:
    """The files that nothing was tuned on, and the others."""
    names = list(_column(suite, solver))
    tuned = [name for name in names if any(part in name for part in TUNED_ON.get(suite, []))]
    return [name for name in names if name not in tuned], tuned


def untuned_gap(suite: str, solver: str) -> str:
    return _mean(_column(suite, solver), _by_tuning(suite, solver)[0])


def _by_group(suite: str, groups: dict[str, list[str]], columns: dict[str, str]) -> Table:
    """Mean gaps over groups of files. A column is a solver, and after a space, any other key."""
    yield " | ".join(["files", "count", *columns])
    found = [_column(f"shipped/{suite}", *column.split()) for column in columns.values()]
    for label, names in groups.items():
        yield label, len(names), *(_mean(gaps, names) for gaps in found)


def _tsplib_groups() -> dict[str, list[str]]:
    untuned, tuned = _by_tuning("shipped/tsplib", "search")
    sizes, groups = _column("shipped/tsplib", "search", "size"), {"**not tuned on**": untuned}
    for low, high in ((0, 199), (200, 999), (1000, 5000)):
        label = f"{low:,} to {high:,}" if low else f"up to {high} cities"
        groups[label] = [name for name in untuned if low <= sizes[name] <= high]
    return groups | {"**tuned on**": tuned}


def tsplib() -> Table:
    columns = {"greedy": "greedy", "**reconstruction**": "search", "control": "control"}
    return _by_group("tsplib", _tsplib_groups(), columns | {"OR-Tools": "ortools", "LKH": "lkh"})


def tsplib_polished() -> Table:
    columns = {"greedy": "greedy", "reconstruction": "search", "nearest neighbour": "nearest"}
    columns = {f"{label}, polished": f"{name} polished_gap" for label, name in columns.items()}
    return _by_group("tsplib", _tsplib_groups(), columns)


def matrices() -> Table:
    names = _column("shipped/matrices", "search")
    groups = {
        "symmetric, except brg180": [x for x in names if not x.endswith((".atsp", "brg180.tsp"))],
        "brg180": ["brg180.tsp"],
        "asymmetric": [x for x in names if x.endswith(".atsp")],
    }
    columns = {"reconstruction": "search", "control": "control"}
    columns |= {"reconstruction, polished": "search polished_gap"}
    return _by_group("matrices", groups, columns)


def shipped_packings() -> Table:
    sizes = _column("shipped/knapsack", "search", "size")
    groups = {"all": list(sizes), "up to 200 items": [x for x in sizes if sizes[x] <= 200]}
    groups |= {"over 200 items": [x for x in sizes if sizes[x] > 200]}
    columns = {"model, greedy": "greedy", "**reconstruction**": "search"}
    columns |= {"control": "control", "value-by-weight greedy": "ratio"}
    return _by_group("knapsack", groups, columns)


def improvement() -> Table:
    """Of the files that nothing was tuned on."""
    return _improvement(tuned=False)


def improvement_tuned() -> Table:
    return _improvement(tuned=True)


def _improvement(tuned: bool) -> Table:
    yield "files | count | cores | learned | rule | PyVRP | gain over the rule | gain over PyVRP"
    for suite, label in ROUTE_SUITES.items():
        learned, *others = (_column(f"routing/{suite}", solver) for solver in ROUTERS)
        [used] = {len(load(f"routing/{suite}_{x}")["devices"]) for x in ROUTERS}
        if names := _by_tuning(f"routing/{suite}", "routing")[tuned]:
            means = [_mean(gaps, names) for gaps in (learned, *others)]
            yield label, len(names), used, *means, *(_mean(x, names, learned) for x in others)


def improvement_of_tours() -> Table:
    yield "file | learned | rule | PyVRP | reconstruction"
    found = [*(_column("routing/tours", x) for x in ROUTERS), _column("shipped/tsplib", "search")]
    for name in (f"{stem}.tsp" for stem in TOURS_AS_ROUTES):
        yield name, *(_mean(gaps, [name]) for gaps in found)


def uniform_tours() -> Table:
    yield "task | method | gap | polished | instances | seconds each | cores"
    methods = {"greedy": "greedy", "search": "**reconstruction**"}
    methods |= {"nearest": "nearest neighbour", "control": "control"}
    methods |= {"routing": "improvement, learned", "routing_rule": "improvement, rule"}
    for size in (100, 500):
        for name, label in methods.items():
            if test := load("shipped/uniform").get(f"{size} {name}"):
                gaps = [figure(x, "gap_percent") for x in (test, test["baselines"]["polished"])]
                extent = test["instances"], cells.seconds_each(test), len(test["devices"])
                yield f"TSP{size}", label, *gaps, *extent
            else:
                yield f"TSP{size}", label, NOT_RUN, "", "", "", ""


def uniform_gains() -> str:
    tests, parts = load("shipped/uniform"), []
    for size in (100, 500):
        ours, theirs = (cells.gaps_of(tests[f"{size} {name}"]) for name in ("search", "control"))
        parts.append(f"{cells.mean_of(theirs - ours)} at {size} cities")
    return f"The network's gain over the control, in points and paired: {', and '.join(parts)}."


def open_edge() -> Table:
    yield " | ".join(["exact answers, %", *(f"n = {size:,}" for size in _IN_THE_MANUAL)])
    for label, model in (("hulls", "convex_hull_edge"), ("triangulations", "delaunay_edge")):
        tests = {x["size"]: x for x in load(f"{model}_sets")["tests"] if x["shape"] == "uniform"}
        yield label, *(figure(tests[size], "accuracy_percent") for size in _IN_THE_MANUAL)


def any_size(model: str, share: str) -> Table:
    label = {"area": "area covered", "coverage": "triangles found"}[share]
    yield f"points | n | exact | {label} | instances | ms | Qhull, ms"
    for test in load(f"{model}_sets")["tests"]:
        ours = figure(test, "accuracy_percent"), figure(test, f"{share}_percent", 3)
        if test["shape"] == "uniform" and test["size"] in _IN_THE_MANUAL:
            ours = "in the manual", ours[1]
        times = [f"{1e3 * test[x]:,.1f}" if x in test else "" for x in ("seconds", "qhull_seconds")]
        yield test["shape"], f"{test['size']:,}", *ours, instances(test), *times


def small_models() -> Table:
    yield "model | % | n = 5 | 10 | 20 | 50 | 100"
    for name, key, label in [
        ("tsp_pointer", "gap_percent", "greedy gap"),
        ("knapsack", "gap_percent", "greedy gap"),
        ("convex_hull", "accuracy_percent", "exact hulls"),
        ("delaunay", "coverage_percent", "triangles found"),
    ]:
        tests = [find_test(load(f"shipped/{name}"), size) for size in (5, 10, 20, 50, 100)]
        yield f"`{name}`", label, *(figure(test, key, 1) if test else "" for test in tests)


def attention_tours() -> Table:
    yield "training | cities | search | tours | gap | seconds each | instances"
    for preset in ("quick", "cpu"):
        record = load(f"tsp_attention_{preset}")
        spent = f"`{preset}`, {duration(record)} on {cores(record)}"
        for test in record["tests"]:
            search = f"`{test['search']}`", f"{test['candidates']:,.0f}"
            found = figure(test, "gap_percent"), f"{test['seconds'] / test['instances']:.3f}"
            yield spent, test["data"].split()[-1], *search, *found, f"{test['gap_instances']:,}"


def attention_routes() -> Table:
    yield "search | length | gap | seconds each"
    for name, test in load("cvrp50_attention")["searches"].items():
        yield name, f"{test['length']:.2f}", figure(test, "gap"), test["seconds"]


def equal_time() -> Table:
    yield " | ".join(["algorithm", *ARENAS.values()])
    arenas = [load("equal_time")[arena] for arena in ARENAS]
    yield "before training", *(f"{arena['before']:.2f}" for arena in arenas)
    for name, label in ALGORITHMS.items():
        missing = "" if name == "likelihood" else NOT_RUN
        yield label, *(cells.mean_of(x[name]["tests"]) if name in x else missing for x in arenas)


def shipped_models() -> Table:
    yield "model | problem | experiment | use"
    yield from ((f"`{name}`", *card_of(name).values()) for name in shipped_names())


def budget(name: str) -> str:
    """For a model's card."""
    record = load(name)
    spent = f"{record['budget']['steps']:,} steps, in {duration(record)}"
    where = record["hardware"]["processor"].partition(",")[0]
    command = f"```sh\n{record['command']}\n```"
    return f"It trained for {spent} on {cores(record)} of an {where}:\n\n{command}"


def shipped_spelling() -> Table:
    yield "corrector | correct words changed: news | captions | errors fixed | miscorrected"
    digits = {"news": 3, "captions": 3, "fixed": 1, "miscorrected": 1}
    for label, name in (("`spelling_lines`", "network"), ("its word list alone", "word_list")):
        test = load("shipped/corrector")[name]
        yield label, *(figure(test, f"{key}_percent", places) for key, places in digits.items())
