"""Writes a solution in the layout that its file's name asks for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxseq.files.cities import Cities
from jaxseq.files.datasets import check_planar, write_dataset
from jaxseq.files.distances import GLOBE_RULES, degrees
from jaxseq.files.kinds import Posed
from jaxseq.files.tsplib import write_tour
from jaxseq.files.writing import write_csv
from jaxseq.tasks.knapsack.instance import Inventory
from jaxseq.tasks.knapsack.reading import write_packings
from jaxseq.tasks.routes.instance import Customers
from jaxseq.tasks.routes.reading import write_routes

SUFFIXES = {
    "tsp": (".tour", ".csv", ".json", ".txt"),
    "knapsack": (".csv", ".json"),
    "convex_hull": (".csv", ".json", ".txt"),
    "delaunay": (".csv", ".json", ".txt"),
    "cvrp": (".sol", ".csv", ".json"),
}


def check_layout(path: Path, instance: Posed) -> None:
    """Refuses, before the search, an instance that this file cannot hold."""
    if path.suffix.lower() == ".txt" and isinstance(instance, Cities):
        check_planar(path, instance)


def write_solutions(
    path: Path, problem: str, instances: Sequence[Posed], solutions: Sequence[Any]
) -> None:
    """Writes indices, as `Solution.solution` has them, in any layout but JSON."""
    instance, solution, suffix = instances[0], solutions[0], path.suffix.lower()
    if isinstance(instance, Inventory):
        write_packings(path, [x for x in instances if isinstance(x, Inventory)], solutions)
    elif suffix == ".csv":
        write_csv(path, _stops(problem, instance, solution))
    elif isinstance(instance, Customers):
        write_routes(path, instance, solution)
    elif suffix == ".txt":
        write_dataset(path, [instance], [solution], problem)
    else:
        write_tour(path, instance, solution)


def _stops(problem: str, instance: Cities | Customers, solution: Any) -> list[dict[str, Any]]:
    """A row for each point of the solution, in its order."""
    cities = instance.cities if isinstance(instance, Customers) else instance
    columns: dict[str, Any] = {}
    if group := {"cvrp": "route", "delaunay": "triangle"}.get(problem):
        columns[group] = [index for index, part in enumerate(solution) for _ in part]
        solution = [point for part in solution for point in part]
    columns["point"] = solution
    if cities.names or cities.ids is not None:
        labels: Any = cities.names or cities.ids
        columns["name" if cities.names else "id"] = [labels[point] for point in solution]
    if cities.matrix is None and cities.coordinates is not None:
        axes = ("latitude", "longitude") if cities.rule in GLOBE_RULES else ("x", "y")
        places = degrees(cities.rule, cities.coordinates[solution])
        columns |= zip(axes, map(_plain, places.T), strict=True)
    if isinstance(instance, Customers):
        columns["demand"] = instance.demands[solution]
    if problem == "tsp":
        legs = cities.distances(np.array(solution), np.roll(solution, -1))
        columns["distance_to_next"] = _plain(legs) if cities.size > 1 else [0]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _plain(numbers: np.ndarray) -> list[int | float]:
    return [int(x) if x.is_integer() and abs(x) < 2**53 else x for x in numbers.tolist()]
