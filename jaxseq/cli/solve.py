"""`jaxseq solve`."""

import argparse
import dataclasses
import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from jaxseq._support.console import use_all_cores
from jaxseq._support.errors import InputError
from jaxseq.cli import search_options
from jaxseq.files import Customers, Inventory
from jaxseq.files.inputs import Input
from jaxseq.files.kinds import Posed
from jaxseq.files.outputs import SUFFIXES, check_layout, write_solutions
from jaxseq.files.writing import PICTURE_SUFFIXES, check_output, write_json
from jaxseq.labels import GEOMETRY_SOLVERS
from jaxseq.settings import choose_decoding, problem_name
from jaxseq.solving import Solution, choose_models, is_many, is_thorough, read_instances, solve_each

_LISTED = {"tsp": "tour", "knapsack": "items", "convex_hull": "corners", "delaunay": "triangles"}
_LISTED["cvrp"] = "routes"
_FAULTS = {"tsp": "no tour", "convex_hull": "no simple polygon", "delaunay": "ill-formed triangles"}
_MODEL_FILES = ("config.json", "model.json", "model/model.json")
_PLOTTED = 8


def run(flags: argparse.Namespace) -> None:
    """Solves the file, writes what was asked for and prints a result for each instance."""
    if flags.plot:
        check_output(flags.plot, PICTURE_SUFFIXES, [flags.file])
    use_all_cores()
    source = Input(flags.file, flags.columns, flags.decimal)
    label, models = choose_models(source, flags.model, flags.problem, flags.capacity)
    problem = problem_name(models[0].problem)
    if flags.output:
        saved = [folder / name for folder in flags.model or [] for name in _MODEL_FILES]
        check_output(flags.output, SUFFIXES[problem], [flags.file, *saved])
    thorough = is_thorough(flags.model, models)
    decoding = choose_decoding(models, thorough=thorough, **search_options(flags))
    instances = read_instances(source, problem, flags.capacity)
    if flags.output:
        check_layout(flags.output, instances[0])
    solutions = solve_each(instances, label, models, decoding)

    if flags.output:
        _write(flags.output, instances, solutions, is_many(source, solutions))
    if flags.plot:
        _plot(flags.plot, instances[:_PLOTTED], solutions[:_PLOTTED])
    if isinstance(sys.stdout, io.TextIOWrapper):  # The terminal may lack a name's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    for instance, found in zip(instances, solutions, strict=True):
        print(json.dumps(dataclasses.asdict(found)) if flags.json else _report(instance, found))


def _report(instance: Posed, found: Solution) -> str:
    unit = "pieces" if found.search == "reconstruct" else "candidates"
    among = f" of {found.candidates:,} {unit}" if found.candidates > 1 else ""
    among += "" if found.unpolished is None else f", polished from {found.unpolished},"
    if (found.problem, found.search) == ("knapsack", "reconstruct"):
        among += " from value-by-weight greedy"
    how = f"{found.search} search{among} in {found.seconds:.1f} s"
    if found.solution_names is None:
        listed = " ".join([", counted from 0 in file order:", *map(str, found.solution)])
    else:
        listed = f": {_spelt_out(found.solution_names)}"
    return f"{found.name}: {_describe(instance, found)}, {how}\n{_LISTED[found.problem]}{listed}"


def _spelt_out(names: list) -> str:
    def spelt(name: str | list) -> str:
        if isinstance(name, list):
            return f"[{_spelt_out(name)}]"
        return f'"{name}"' if "," in name else name

    return ", ".join(map(spelt, names))


def _write(path: Path, instances: Sequence[Posed], solutions: list[Solution], many: bool) -> None:
    problem = solutions[0].problem
    if path.suffix.lower() == ".json":
        objects = [dataclasses.asdict(found) for found in solutions]
        write_json(path, objects if many else objects[0])
    elif solutions[0].objective is None:
        raise InputError(f"{path}: not written, as the model gave {_FAULTS[problem]}")
    else:
        write_solutions(path, problem, instances, [found.solution for found in solutions])


def _plot(path: Path, instances: Sequence[Posed], solutions: list[Solution]) -> None:
    from jaxseq import plots  # Matplotlib is slow to import.

    problem, answers = solutions[0].problem, [found.solution for found in solutions]
    points = [instance.plane() for instance in instances]
    names = [instance.names for instance in instances]
    pairs = zip(instances, solutions, strict=True)
    titles = [f"{found.name}\n{_describe(instance, found)}" for instance, found in pairs]
    if problem in GEOMETRY_SOLVERS:
        truths = [GEOMETRY_SOLVERS[problem](xy) for xy in points]
        figure = plots.plot_answers(problem, points, answers, truths, titles, names)
    elif isinstance(customers := instances[0], Customers):
        figure = plots.plot_routes(points, [customers.stops(answers[0])], titles)  # type: ignore[arg-type]
    else:
        draw = plots.plot_tours if problem == "tsp" else plots.plot_packings
        figure = draw(points, answers, titles, names)
    plots.save_figure(figure, path)


def _describe(instance: Posed, found: Solution) -> str:
    if isinstance(instance, Inventory):
        weight, capacity = instance.packed_weight(found.solution), instance.stated_capacity
        return f"{found.size} items, value {found.objective}, weight {weight} of {capacity}"
    if isinstance(instance, Customers):
        return f"{found.size - 1} customers, {len(found.solution)} routes, length {found.objective}"
    if (found.problem, instance.rule) == ("tsp", "SPHERE") and found.objective is not None:
        return f"{found.size} cities, length {found.objective:.3f} km"
    if found.problem == "tsp":
        length = _FAULTS["tsp"] if found.objective is None else f"length {found.objective}"
        return f"{found.size} cities, {length} ({instance.rule})"
    area = _FAULTS[found.problem] if found.objective is None else f"area {found.objective:.6g}"
    return f"{found.size} points, {area}, {'exact' if found.exact else 'not exact'}"
