"""Solves public files by improvement search or by PyVRP, and keeps routing/SUITE_SOLVER.json.

    python benchmarks/results/public_routes.py DATA X routing routing_rule
    taskset -c 0 python benchmarks/results/public_routes.py DATA X pyvrp    # pip install pyvrp

DATA holds cvrplib/, solomon/, roads/, atsp/ and tsplib/. A solver is PyVRP or a shipped model, and
several take turns on each file. A file that the record already has is not solved again.
"""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np
from cells import Record, load
from routing_tables import SUITES, TUNED_ON

import jaxseq
from jaxseq import files
from jaxseq._support.console import installed_version, set_up_jax
from jaxseq.files.writing import write_json
from jaxseq.runs.folder import environment
from jaxseq.tasks.routes import Customers, read_routings

SECONDS = 10
Posed = files.Cities | Customers


def instances(data: Path, suite: str) -> Iterator[tuple[str, Posed, float]]:
    """Each file's name, its instance, and its best known cost."""
    for path in sorted(data.glob(SUITES[suite][1])):
        if not path.suffix.endswith("tsp"):
            [found] = read_routings(path, distances="truncated" if suite == "solomon" else None)
            assert found.best_stops is not None
            yield path.name, found, found.tour_length(found.best_stops)
        elif (
            path.stem in TUNED_ON["tours"] if suite == "tours" else b"EXPLICIT" in path.read_bytes()
        ):
            optima = csv.reader(path.with_name("optima.csv").read_text("utf-8").splitlines())
            yield path.name, files.read_points(path), float(dict(x[:2] for x in optima)[path.stem])


def by_model(instance: Posed, model: str, compiled: set[object]) -> Record:
    """As by a new process with a warm cache: tracing and loading the program count."""
    if (
        kind := (model, instance.size > 256, instance.size > 1024 and instance.size)
    ) not in compiled:
        jaxseq.solve(instance, model=model, seconds=0.1)
        compiled.add(kind)
    jax.clear_caches()
    found = jaxseq.solve(instance, model=model, seconds=SECONDS)
    assert isinstance(found, jaxseq.Solution)
    return {"objective": found.objective, "candidates": found.candidates}


def by_pyvrp(instance: Posed, seconds: float = SECONDS) -> Record:
    """With its default settings. Its answer is checked and measured as ours is."""
    import pyvrp

    x, each = instance, np.arange(instance.size)
    if isinstance(x, files.Cities):
        x = Customers(x, each * 0, 1, vehicles=1)
    costs = x.cities.distances(each[:, None], each) * (each[:, None] != each)
    unit = 10 if np.any(costs % 1) else 1
    service = np.zeros(x.size) if x.service is None else x.service
    times: list[Record] = [{"service_duration": round(unit * stay)} for stay in service]
    for own, (early, late) in zip(times, [] if x.windows is None else x.windows, strict=False):
        own |= {"tw_early": round(unit * early), "tw_late": round(unit * late)}
    assert x.depot == 0
    day = {key: value for key, value in times[0].items() if key.startswith("tw")}
    clients = [pyvrp.Client(i, [int(x.demands[i])], **times[i]) for i in each[1:]]
    fleet = pyvrp.VehicleType(x.vehicles or x.size, [x.capacity], **day)
    places, matrix = [pyvrp.Location(0, 0)] * x.size, np.rint(unit * costs).astype(np.int64)
    data = pyvrp.ProblemData(
        places, clients, [pyvrp.Depot(0, **times[0])], [fleet], [matrix], [matrix]
    )
    best = pyvrp.solve(data, pyvrp.stop.MaxRuntime(seconds), collect_stats=False).best
    routes = [[1 + stop.idx for stop in route if stop.is_client()] for route in best.routes()]
    return {"objective": None if x.fault(routes) else x.tour_length(x.stops(routes))}


def main() -> None:
    """Solves the files that are missing, and writes the record after each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("solvers", nargs="+", choices=["routing", "routing_rule", "pyvrp"])
    flags, compiled = parser.parse_args(), set[object]()
    set_up_jax()
    for file, instance, best in instances(flags.data, flags.suite):
        for solver in flags.solvers:
            name, peer = f"routing/{flags.suite}_{solver}", solver == "pyvrp"
            record = load(name) or {**environment(), "seconds": SECONDS, "files": {}}
            record["versions"] |= {"pyvrp": installed_version("pyvrp")} if peer else {}
            if file not in record["files"]:
                row = by_pyvrp(instance) if peer else by_model(instance, solver, compiled)
                row["gap"] = row["objective"] and round(100 * (row["objective"] / best - 1), 4)
                record["files"][file] = row
                print(solver, file, row, flush=True)
                write_json(Path(__file__).parent / f"{name}.json", record)


if __name__ == "__main__":
    main()
