"""The tables of the shipped models."""

from collections.abc import Callable, Sequence

import numpy as np
from cells import NOT_RUN, cores, duration, figure, find_test, load, table

from jaxseq.models.shipped import card_of, shipped_names
from jaxseq.tasks.statistics import mean_and_error

TUNED_ON = "berlin52 kroA100 ch150 a280 pcb442 d657 pr1002 d1291 pr2392"
Groups = dict[str, Callable[[str, int], bool]]  # Which files a row has, by name and size.


def _by_group(suite: str, groups: Groups, columns: dict[str, str]) -> str:
    """Mean gaps. A column is a solver's name, and after a space, a key other than `gap`."""
    records = {
        x: load(f"shipped/{suite}_{x.split()[0]}").get("files", {}) for x in columns.values()
    }
    sizes = {name: row["size"] for rows in records.values() for name, row in rows.items()}
    rows = []
    for label, has in groups.items():
        names = [name for name, size in sizes.items() if has(name, size)]
        cells = [
            _mean([found.get(name, {}).get(column.partition(" ")[2] or "gap") for name in names])
            for column, found in records.items()
        ]
        rows.append([label, len(names), *cells])
    return table(" | ".join(["files", "count", *columns]), rows)


def _mean(gaps: Sequence[float | None]) -> str:
    known = [gap for gap in gaps if gap is not None]
    return f"{np.mean(known):z.2f}" if known and len(known) == len(gaps) else NOT_RUN


def _tuned(name: str) -> bool:
    return name.removesuffix(".tsp") in TUNED_ON.split()


def _untuned(fewest: int, most: int) -> Callable[[str, int], bool]:
    return lambda name, size: not _tuned(name) and fewest <= size <= most


TSPLIB: Groups = {
    "**not tuned on**": _untuned(0, 5000),
    "up to 199 cities": _untuned(0, 199),
    "200 to 999": _untuned(200, 999),
    "1,000 to 5,000": _untuned(1000, 5000),
    "200 to 5,000": _untuned(200, 5000),
    "**tuned on**": lambda name, _: _tuned(name),
}


def uniform_tours() -> str:
    tests, rows = load("shipped/uniform"), list[list[object]]()
    methods = {"greedy": "greedy", "search": "**reconstruction**"}
    methods |= {"nearest": "nearest neighbour", "control": "control"}
    methods |= {"routing": "improvement, learned", "routing_rule": "improvement, rule"}
    for size in (100, 500):
        for name, label in methods.items():
            if not (test := tests.get(f"{size} {name}")):
                rows.append([f"TSP{size}", label, NOT_RUN, "", "", "", ""])
                continue
            gaps = [figure(x, "gap_percent", 2) for x in (test, test["baselines"]["polished"])]
            count, devices = test["instances"], len(test["devices"])
            rows.append(
                [
                    f"TSP{size}",
                    label,
                    *gaps,
                    str(count),
                    f"{test['seconds'] / count:.2g}",
                    str(devices),
                ]
            )
    return table("task | method | gap | polished | instances | seconds each | cores", rows)


def uniform_gains() -> str:
    tests, parts = load("shipped/uniform"), []
    for size in (100, 500):
        pair = [tests.get(f"{size} {name}") for name in ("search", "control")]
        gain = NOT_RUN
        if all(pair):
            ours, theirs = (np.array(x["gaps"]["length"].split(), float) for x in pair if x)
            gain = figure(mean_and_error("gain", (theirs - ours).tolist()), "gain", 2)
        parts.append(f"{gain} at {size} cities")
    return f"The network's gain over the control, in points and paired: {', and '.join(parts)}."


def tsplib() -> str:
    columns = {"greedy": "greedy", "**reconstruction**": "search", "control": "control"}
    return _by_group("tsplib", TSPLIB, columns | {"OR-Tools": "ortools", "LKH": "lkh"})


def tsplib_polished() -> str:
    columns = {"greedy": "greedy", "reconstruction": "search", "nearest neighbour": "nearest"}
    columns = {f"{label}, polished": f"{name} polished_gap" for label, name in columns.items()}
    return _by_group("tsplib", TSPLIB, columns)


def matrices() -> str:
    groups: Groups = {
        "symmetric, except brg180": lambda name, _: not name.endswith((".atsp", "brg180.tsp")),
        "brg180": lambda name, _: name == "brg180.tsp",
        "asymmetric": lambda name, _: name.endswith(".atsp"),
    }
    columns = {
        "reconstruction": "search",
        "control": "control",
        "reconstruction, polished": "search polished_gap",
    }
    return _by_group("matrices", groups, columns)


def shipped_packings() -> str:
    groups: Groups = {
        "all": lambda *_: True,
        "up to 200 items": lambda _, size: size <= 200,
        "over 200 items": lambda _, size: size > 200,
    }
    columns = {"model, greedy": "greedy", "**reconstruction**": "search"}
    columns |= {"control": "control", "value-by-weight greedy": "ratio"}
    return _by_group("knapsack", groups, columns)


def solve_command() -> str:
    runs = [run for x in ("start", "sizes") for run in load(f"shipped/solve_{x}").get("runs", [])]
    rows = [
        [
            f"{run['file']}{', from an empty cache' if place == 0 else ''}",
            *(
                f"{run[key]:,}"
                for key in ("cities", "seconds", "peak_mib", "pieces", "gap_percent")
            ),
        ]
        for place, run in enumerate(runs)
    ]
    return table("file | cities | seconds | peak MiB | pieces | gap", rows) if rows else NOT_RUN


def small_models() -> str:
    rows = []
    for name, key, label in [
        ("tsp_pointer", "gap_percent", "greedy gap"),
        ("knapsack", "gap_percent", "greedy gap"),
        ("convex_hull", "accuracy_percent", "exact hulls"),
        ("delaunay", "coverage_percent", "triangles found"),
    ]:
        record = load(f"shipped/{name}")
        tests = [(n, find_test(record, n)) for n in (5, 10, 20, 50, 100)]
        rows.append([f"`{name}`", label, *(figure(x, key) if x else "" for _, x in tests)])
    return table("model | % | n = 5 | 10 | 20 | 50 | 100", rows)


def shipped_models() -> str:
    rows = [[f"`{name}`", *card_of(name).values()] for name in shipped_names()]
    return table("model | problem | experiment | use", rows)


def budget(name: str) -> str:
    """For a model's card."""
    record = load(name)
    spent = f"{record['budget']['steps']:,} steps, in {duration(record)}"
    where = record["hardware"]["processor"].partition(",")[0]
    command = f"```sh\n{record['command']}\n```"
    return f"It trained for {spent} on {cores(record)} of an {where}:\n\n{command}"


def mean_gap(suite: str, solver: str) -> str:
    """On the files of a suite that nothing was tuned on."""
    files = load(f"shipped/{suite}_{solver}")["files"]
    return _mean([row["gap"] for name, row in files.items() if not _tuned(name)])


def shipped_spelling() -> str:
    record, rows = load("shipped/corrector"), []
    for name, key in (("`spelling_lines`", "network"), ("its word list alone", "word_list")):
        harm = [figure(record[key], f"{x}_percent", 3) for x in ("news", "captions")]
        rows.append(
            [name, *harm, *(figure(record[key], f"{x}_percent") for x in ("fixed", "miscorrected"))]
        )
    header = "corrector | correct words changed: news | captions | errors fixed | miscorrected"
    return table(header, rows)
