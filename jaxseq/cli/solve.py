"""`jaxseq solve`."""

import argparse
import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path

from jaxseq.cli import search_options
from jaxseq.console import use_all_cores
from jaxseq.errors import InputError
from jaxseq.files import (
    Customers,
    Inventory,
    write_dataset,
    write_packings,
    write_routes,
    write_tour,
)
from jaxseq.files.disk import PICTURE_SUFFIXES, check_output
from jaxseq.files.kinds import Posed
from jaxseq.labels import GEOMETRY_SOLVERS
from jaxseq.settings import choose_decoding, problem_name
from jaxseq.solving import Solution, choose_models, is_thorough, read_instances, solve_each

_LISTED = {"tsp": "tour", "knapsack": "items", "convex_hull": "corners", "delaunay": "triangles"}
_LISTED["cvrp"] = "routes"
_FAULTS = {"tsp": "no tour", "convex_hull": "no simple polygon", "delaunay": "ill-formed triangles"}
_SUFFIXES = {"tsp": [".tour", ".txt"], "knapsack": [".csv"], "cvrp": [".sol"]}
_PLOTTED = 8


def run(flags: argparse.Namespace) -> None:
    """Solves the file, writes what was asked for and prints a result for each instance."""
    if flags.plot:
        check_output(flags.plot, PICTURE_SUFFIXES, [flags.file])
    use_all_cores()
    label, models = choose_models(flags.file, flags.model, flags.problem, flags.capacity)
    problem = problem_name(models[0].problem)
    if flags.output:
        check_output(flags.output, _SUFFIXES.get(problem, [".txt"]), [flags.file])
    thorough = is_thorough(flags.model, models)
    decoding = choose_decoding(models, thorough=thorough, **search_options(flags))
    instances = read_instances(flags.file, problem, flags.capacity)
    if (
        flags.output
        and flags.output.suffix.lower() == ".txt"
        and not getattr(instances[0], "planar", True)
    ):
        raise InputError(f"{flags.output}: a data set holds points in a plane, which these are not")
    solutions = solve_each(instances, label, models, decoding)

    if flags.output:
        _write(flags.output, instances, solutions)
    if flags.plot:
        _plot(flags.plot, instances[:_PLOTTED], solutions[:_PLOTTED])
    for instance, found in zip(instances, solutions, strict=True):
        if flags.json:
            print(json.dumps(dataclasses.asdict(found)))
            continue
        unit = "pieces" if found.search == "reconstruct" else "candidates"
        among = f" of {found.candidates:,} {unit}" if found.candidates > 1 else ""
        among += "" if found.unpolished is None else f", polished from {found.unpolished},"
        if (problem, found.search) == ("knapsack", "reconstruct"):
            among += " from value-by-weight greedy"
        how = f"{found.search} search{among} in {found.seconds:.1f} s"
        print(f"{found.name}: {_describe(instance, found)}, {how}")
        print(f"{_LISTED[problem]}, counted from 0 in file order:", *found.solution)


def _write(path: Path, instances: Sequence[Posed], solutions: list[Solution]) -> None:
    cities, found = instances[0], solutions[0]
    if isinstance(cities, Inventory):
        inventories = [instance for instance in instances if isinstance(instance, Inventory)]
        write_packings(path, inventories, [found.solution for found in solutions])
    elif isinstance(cities, Customers):
        write_routes(path, cities, found.solution)  # type: ignore[arg-type]
    elif found.objective is None:
        raise InputError(f"{path}: not written, as the model gave {_FAULTS[found.problem]}")
    elif path.suffix.lower() == ".txt":
        write_dataset(path, [cities], [found.solution], found.problem)
    else:
        write_tour(path, cities, found.solution)


def _plot(path: Path, instances: Sequence[Posed], solutions: list[Solution]) -> None:
    from jaxseq import plots  # Matplotlib is slow to import.

    problem, answers = solutions[0].problem, [found.solution for found in solutions]
    points = [instance.plane() for instance in instances]
    pairs = zip(instances, solutions, strict=True)
    titles = [f"{found.name}\n{_describe(instance, found)}" for instance, found in pairs]
    if problem in GEOMETRY_SOLVERS:
        truths = [GEOMETRY_SOLVERS[problem](xy) for xy in points]
        figure = plots.plot_answers(problem, points, answers, truths, titles)
    elif isinstance(customers := instances[0], Customers):
        figure = plots.plot_routes(points, [customers.stops(answers[0])], titles)  # type: ignore[arg-type]
    else:
        draw = plots.plot_tours if problem == "tsp" else plots.plot_packings
        figure = draw(points, answers, titles)
    plots.save_figure(figure, path)


def _describe(instance: Posed, found: Solution) -> str:
    if isinstance(instance, Inventory):
        weight, capacity = instance.packed_weight(found.solution), instance.stated_capacity
        return f"{found.size} items, value {found.objective}, weight {weight} of {capacity}"
    if isinstance(instance, Customers):
        return f"{found.size - 1} customers, {len(found.solution)} routes, length {found.objective}"
    if found.problem == "tsp":
        length = _FAULTS["tsp"] if found.objective is None else f"length {found.objective}"
        return f"{found.size} cities, {length} ({instance.rule})"
    area = _FAULTS[found.problem] if found.objective is None else f"area {found.objective:.6g}"
    return f"{found.size} points, {area}, {'exact' if found.exact else 'not exact'}"
