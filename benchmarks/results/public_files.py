"""Solves the public files with a shipped model or a peer, and keeps shipped/SUITE_SOLVER.json.

    python benchmarks/results/public_files.py DATA tsplib search
    python benchmarks/results/public_files.py DATA knapsack ratio

DATA holds tsplib/ and knapsack/, each with its optima.csv. A file that the record already has
is not solved again; delete the record for a new model.
"""

import argparse
import csv
import functools
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cells import Record, load

import jaxseq
from jaxseq import files, reference
from jaxseq._support.console import use_all_cores
from jaxseq.files.writing import write_json
from jaxseq.reference.tour_solvers import ortools_tour
from jaxseq.runs.folder import environment
from jaxseq.tasks.knapsack import Inventory, read_knapsacks

SECONDS, LARGEST, FEWEST_FOR_ORTOOLS = 10, 5000, 200
PACKING_PIECES = 256
Posed = files.Cities | Inventory
Suite = Iterator[tuple[Path, Sequence[Posed], list[float]]]  # Each file, its instances and optima.


def _optima(folder: Path) -> list[dict[str, str]]:
    return list(csv.DictReader((folder / "optima.csv").read_text("utf-8").splitlines()))


def tours(data: Path, matrices: bool) -> Suite:
    """TSPLIB up to 5,000 cities. linhp318 is left out: its published length is a path's."""
    for folder in (data / "tsplib", data / "tsplib" / "odd")[: 1 + matrices]:
        optima = {row["name"]: float(row["optimum"]) for row in _optima(folder)}
        for path in sorted(folder.iterdir()):
            if path.stem in optima and path.stem != "linhp318":
                cities = files.read_points(path)
                if cities.size <= LARGEST and (cities.matrix is not None) == matrices:
                    yield path, [cities], [optima[path.stem]]


def knapsacks(data: Path) -> Suite:
    """Every file of the table of optima, whose rows are in each file's own order."""
    rows = _optima(data / "knapsack")
    for name in dict.fromkeys(row["file"] for row in rows):
        path, optima = data / "knapsack" / name, [row for row in rows if row["file"] == name]
        found = read_knapsacks(path)
        named = {row["name"]: float(row["optimum"]) for row in optima}
        yield path, found, [named[x.name] for x in found] if found[1:] else [*named.values()]


def learned(instance: Posed, _: Path, **options: Any) -> Record:
    """`jaxseq.solve`, which checks its answer. A tour's polish comes after its time limit."""
    found = jaxseq.solve(instance, **options)
    assert isinstance(found, jaxseq.Solution)
    if found.unpolished is None:
        return {"objective": found.objective, "pieces": found.candidates}
    return {"objective": found.unpolished, "polished": found.objective, "pieces": found.candidates}


def guided_local_search(cities: files.Cities, _: Path) -> Record:
    """OR-Tools under the file's own rule. Building its matrix comes before its time limit."""
    each = np.arange(cities.size)
    distance = [cities.distances(each[i : i + 1], each).astype(int).tolist() for i in each]
    return {"objective": cities.tour_length(ortools_tour(distance, SECONDS))}


def lkh(cities: files.Cities, path: Path) -> Record:
    """One run of LKH-3 on the file itself. elkai's public classes take no time limit."""
    from elkai import _elkai

    # If the time runs out as it prepares, it gives no tour. The second limit starts after that.
    for limit in ("TOTAL_TIME_LIMIT", "TIME_LIMIT"):
        settings = f"RUNS = 1\n{limit} = {SECONDS}\nPROBLEM_FILE = :stdin:\n"
        tour = _elkai.solve_problem(settings, path.read_text("utf-8"))
        if sorted(tour) == list(range(1, cities.size + 1)):
            break
    return {"objective": cities.tour_length(np.array(tour) - 1)}


def by_ratio(x: Inventory, _: Path) -> Record:
    """Value-by-weight greedy."""
    return {"objective": x.packed_value(reference.greedy_packing(x.weights, x.values, x.capacity))}


def _model(**options: Any) -> Callable[..., Record]:
    return functools.partial(learned, **options)


SUITES: dict[str, tuple[Callable[[Path], Suite], dict[str, Callable[..., Record]]]] = {
    "tsplib": (
        functools.partial(tours, matrices=False),
        {
            "greedy": _model(search="greedy", polish=True),
            "search": _model(model="tsp", seconds=SECONDS, polish=True),
            "nearest": _model(model="nearest", search="greedy", polish=True),
            "control": _model(model="nearest", seconds=SECONDS, polish=True),
            "ortools": guided_local_search,
            "lkh": lkh,
        },
    ),
    "matrices": (
        functools.partial(tours, matrices=True),
        {
            "search": _model(model="tsp", polish=True),
            "control": _model(model="nearest", polish=True),
        },
    ),
    "knapsack": (
        knapsacks,
        {
            "greedy": _model(search="greedy"),
            "search": _model(samples=PACKING_PIECES),
            "control": _model(samples=PACKING_PIECES, temperature=1000),  # All but uniform choices.
            "ratio": by_ratio,
        },
    ),
}


def main() -> None:
    """Solves the files that are missing, and writes the record after each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("solver")
    flags = parser.parse_args()
    suite, solvers = SUITES[flags.suite]
    if flags.solver not in solvers:
        parser.error(f"the solvers of {flags.suite} are {', '.join(solvers)}")
    use_all_cores()
    name = f"shipped/{flags.suite}_{flags.solver}"
    percent = -100 if flags.suite == "knapsack" else 100
    record = load(name) or {**environment(), "files": {}}
    for path, instances, optima in suite(flags.data):
        size = instances[0].size
        if path.name in record["files"] or (
            flags.solver == "ortools" and size < FEWEST_FOR_ORTOOLS
        ):
            continue
        began = time.perf_counter()
        found = [solvers[flags.solver](instance, path) for instance in instances]
        row = {"size": size, "seconds": round((time.perf_counter() - began) / len(found), 1)}
        for key, column in {"objective": "gap", "polished": "polished_gap"}.items():
            if key in found[0]:
                gaps = [x[key] / best - 1 for x, best in zip(found, optima, strict=True)]
                row[column] = round(percent * float(np.mean(gaps)), 4)
        record["files"][path.name] = row | (found[0] if len(found) == 1 else {})
        print(path.name, record["files"][path.name], flush=True)
        write_json(Path(__file__).parent / f"{name}.json", record)


if __name__ == "__main__":
    main()
