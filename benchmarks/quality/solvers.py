"""The shipped solvers beside classical ones. A file that its record has is not solved again."""

import csv
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import jax
import numpy as np

import jaxseq
from benchmarks import records
from benchmarks.peers.pyvrp_worker import by_pyvrp
from benchmarks.quality.runs import describe_run
from benchmarks.records import Record
from benchmarks.report.solvers import ROUTERS, TOURS_AS_ROUTES
from jaxseq import reference
from jaxseq._support.machine import installed_version, keep_compiled_programs
from jaxseq._support.traces import keeping_traces
from jaxseq.files import Cities, read_points
from jaxseq.problems.routes.plain_cvrp import MAX_DEMAND, usual_capacity
from jaxseq.reference.tour_solvers import ortools_tour
from jaxseq.tasks.knapsack import Inventory, read_knapsacks
from jaxseq.tasks.routes import Customers, read_routings
from jaxseq.tasks.statistics import gap, mean_and_error

SECONDS, LARGEST, FEWEST_FOR_ORTOOLS, PACKING_PIECES = 10, 5000, 200, 256
ROUTES = {"X": "cvrplib/X/*.vrp", "A": "cvrplib/A/*.vrp"}
ROUTES |= {"solomon": "solomon/*.vrp", "roads": "roads/*.txt"}
Suite = Literal["tsplib", "matrices", "tours", "atsp", "knapsack", "X", "A", "solomon", "roads"]
Solver = Callable[[Any, Path], Record]  # Of an instance and its file.


class File(NamedTuple):
    """A public file, and the best known objective of each instance in it."""

    path: Path
    instances: Sequence[Any]
    optima: Sequence[float]


def _optima(folder: Path) -> list[dict[str, str]]:
    return list(csv.DictReader((folder / "optima.csv").read_text("utf-8").splitlines()))


def tours(folder: Path, matrices: bool) -> Iterator[File]:
    """TSPLIB up to 5,000 cities. linhp318 is left out: its published length is a path's."""
    optima = {row["name"]: float(row["optimum"]) for row in _optima(folder)}
    for path in sorted(folder.iterdir()):
        if path.stem in optima and path.stem != "linhp318":
            cities = read_points(path)
            if cities.size <= LARGEST and (cities.matrix is not None) == matrices:
                yield File(path, [cities], [optima[path.stem]])


def knapsacks(folder: Path) -> Iterator[File]:
    """Every file of the table of optima, whose rows are in each file's own order."""
    rows = _optima(folder)
    for name in dict.fromkeys(row["file"] for row in rows):
        found = read_knapsacks(folder / name)
        named = {row["name"]: float(row["optimum"]) for row in rows if row["file"] == name}
        optima = [named[x.name] for x in found] if found[1:] else [*named.values()]
        yield File(folder / name, found, optima)


def files_of(data: Path, suite: str) -> Iterator[File]:
    if suite in ROUTES:
        for path in sorted(data.glob(ROUTES[suite])):
            [found] = read_routings(path, distances="truncated" if suite == "solomon" else None)
            assert found.best_stops is not None
            yield File(path, [found], [found.tour_length(found.best_stops)])
    elif suite == "knapsack":
        yield from knapsacks(data / "knapsack")
    else:
        folder = data / ("atsp" if suite == "atsp" else "tsplib")
        files = tours(folder, matrices=suite in ("atsp", "matrices"))
        yield from (x for x in files if suite != "tours" or x.path.stem in TOURS_AS_ROUTES)


def solved(file: File, solver: Solver) -> Record:
    """A file's row: its mean gaps in percent, which are None without a feasible answer."""
    began, sign = time.perf_counter(), 1 if isinstance(file.instances[0], Inventory) else -1
    found = [solver(instance, file.path) for instance in file.instances]
    seconds = round((time.perf_counter() - began) / len(found), 1)
    row = {"size": file.instances[0].size, "seconds": seconds}
    for key, column in {"objective": "gap", "polished": "polished_gap"}.items():
        if key in found[0]:
            gaps: list = [gap(x[key], y, sign) for x, y in zip(found, file.optima, strict=True)]
            row[column] = None if None in gaps else round(100 * float(np.mean(gaps)), 4)
    return row | (found[0] if len(found) == 1 else {})


def learned(instance: Any, _: Path, **options: Any) -> Record:
    """`jaxseq.solve`, which checks its answer. A tour's polish comes after its time limit."""
    found = jaxseq.solve(instance, **options)
    assert isinstance(found, jaxseq.Solution)
    if found.unpolished is None:
        return {"objective": found.objective, "pieces": found.candidates}
    return {"objective": found.unpolished, "polished": found.objective, "pieces": found.candidates}


def guided_local_search(cities: Cities, _: Path) -> Record:
    """OR-Tools under the file's own rule. Building its matrix comes before its time limit."""
    each = np.arange(cities.size)
    distance = [cities.distances(each[i : i + 1], each).astype(int).tolist() for i in each]
    return {"objective": cities.tour_length(ortools_tour(distance, SECONDS))}


def lkh(cities: Cities, path: Path) -> Record:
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


def improved(solver: str, compiled: set[object], x: Cities | Customers, path: Path) -> Record:
    """Ours are as in a new process with a warm cache: loading the program counts."""
    if solver == "pyvrp":
        return by_pyvrp(x, SECONDS)
    with keeping_traces():
        if (program := (solver, x.size > 256, x.size > 1024 and x.size)) not in compiled:
            jaxseq.solve(x, model=solver, seconds=0.1)
            compiled.add(program)
        jax.clear_caches()
        return learned(x, path, model=solver, seconds=SECONDS) | {"seconds": SECONDS}


SOLVERS: dict[str, Solver] = {
    "tsplib_greedy": partial(learned, search="greedy", polish=True),
    "tsplib_search": partial(learned, model="tsp", seconds=SECONDS, polish=True),
    "tsplib_nearest": partial(learned, model="nearest", search="greedy", polish=True),
    "tsplib_control": partial(learned, model="nearest", seconds=SECONDS, polish=True),
    "tsplib_ortools": guided_local_search,
    "tsplib_lkh": lkh,
    "matrices_search": partial(learned, model="tsp", polish=True),
    "matrices_control": partial(learned, model="nearest", polish=True),
    "knapsack_greedy": partial(learned, search="greedy"),
    "knapsack_search": partial(learned, samples=PACKING_PIECES),
    "knapsack_control": partial(learned, samples=PACKING_PIECES, temperature=1000),  # At random.
    "knapsack_ratio": by_ratio,
}


def public_files(data: Path, suite: Suite, solvers: Sequence[str]) -> None:
    """Public tours, routes or knapsacks, by solvers that take turns on each file.

    DATA is laid out like JAXSEQ_DATA. The solvers routing, routing_rule and pyvrp are kept as
    routing/SUITE_SOLVER, and the others as shipped/SUITE_SOLVER.
    """
    if unknown := [x for x in solvers if x not in ROUTERS and f"{suite}_{x}" not in SOLVERS]:
        raise jaxseq.InputError(f"{unknown[0]} is none of {', '.join([*ROUTERS, *SOLVERS])}")
    files, compiled = list(files_of(data, suite)), set[object]()
    if any(solver in ROUTERS for solver in solvers):
        keep_compiled_programs()
    elif suite == "matrices":
        files += tours(data / "tsplib" / "odd", matrices=True)
    for file, solver in itertools.product(files, solvers):
        name = f"{'routing' if solver in ROUTERS else 'shipped'}/{suite}_{solver}"
        solve = SOLVERS.get(f"{suite}_{solver}", partial(improved, solver, compiled))
        if solver != "ortools" or file.instances[0].size >= FEWEST_FOR_ORTOOLS:
            records.once(name, ["files", file.path.name], solved, file, solve)


def uniform_routes(run: Path, count: int = 64) -> None:
    """A run of `cvrp` beside PyVRP on 50 uniform customers, kept as cvrp50_attention.

    PyVRP with a second on each core is the reference. It also gets multistart's time.
    """

    def generated() -> Customers:
        """As in Nazari et al. (2018)."""
        cities = Cities("uniform", "EUC_2D", rng.integers(side, size=(51, 2)).astype(float))
        demands = np.append(0, rng.integers(1, MAX_DEMAND + 1, 50))
        return Customers(cities, demands, usual_capacity(50))

    def pyvrp(seconds: float) -> np.ndarray:
        return np.array([by_pyvrp(x, seconds)["objective"] for x in instances])

    def row(lengths: np.ndarray, seconds: float) -> Record:
        gaps = mean_and_error("gap", list(100 * (lengths / best - 1)))
        return gaps | {"length": lengths.mean() / side, "seconds": round(seconds, 3)}

    keep_compiled_programs()
    rng, side = np.random.default_rng(50), 100_000  # So large that rounding loses nothing.
    instances = [generated() for _ in range(count)]
    best, rows = pyvrp(1.0), {}
    for search in ("greedy", "multistart"):
        for _ in range(2):  # The first compiles.
            found = jaxseq.evaluate(run, instances, search=search)
        rows[search] = row(np.abs(found.scores), seconds := found.summary["seconds"] / count)
    rows |= {"PyVRP": row(pyvrp(seconds), seconds), "PyVRP, the reference": row(best, 1.0)}
    record = describe_run(run, "cvrp", "cpu") | {"pyvrp": installed_version("pyvrp")}
    records.keep("cvrp50_attention", record | {"instances": count, "searches": rows})
