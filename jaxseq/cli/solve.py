"""`jaxseq solve`."""

import argparse
import dataclasses
import json
from pathlib import Path

from jaxseq.errors import InputError
from jaxseq.files import Cities, read_points, write_dataset, write_tour
from jaxseq.files.disk import PICTURE_SUFFIXES, check_output
from jaxseq.solving import Solution, solve, true_answer

_LISTED = {"tsp": "tour", "convex_hull": "corners", "delaunay": "triangles"}
_FAULTS = {"tsp": "no tour", "convex_hull": "no simple polygon", "delaunay": "ill-formed triangles"}


def run(flags: argparse.Namespace) -> None:
    """Solves the file, writes what was asked for and prints the result."""
    if flags.output:
        check_output(flags.output, [".tour", ".txt"], [flags.file])
    if flags.plot:
        check_output(flags.plot, PICTURE_SUFFIXES, [flags.file])
    cities = read_points(flags.file)
    found = solve(
        cities,
        model=flags.model,
        problem=flags.problem,
        search=flags.search,
        beam=flags.beam,
        constrained=flags.constrained,
        seed=flags.seed,
    )
    headline = f"{cities.name}: {_describe(cities, found)}"
    if flags.output:
        _write(flags.output, cities, found)
    if flags.plot:
        from jaxseq.plots import plot_answers, plot_tours, save_figure

        xy, answers, truth = [cities.plane()], [found.solution], true_answer(found.problem, cities)
        if truth is None:
            save_figure(plot_tours(xy, answers, [headline]), flags.plot)
        else:
            save_figure(plot_answers(found.problem, xy, answers, [truth], [headline]), flags.plot)
    if flags.json:
        print(json.dumps(dataclasses.asdict(found)))
    else:
        print(f"{headline}, {found.search} search in {found.seconds:.1f} s")
        print(f"{_LISTED[found.problem]}, counted from 0 in file order:", *found.solution)


def _write(path: Path, cities: Cities, found: Solution) -> None:
    if found.objective is None:
        raise InputError(f"{path}: not written, as the model gave {_FAULTS[found.problem]}")
    if path.suffix.lower() == ".txt":
        write_dataset(path, [cities], [found.solution], found.problem)
    elif found.problem == "tsp":
        write_tour(path, cities, found.solution)
    else:
        raise InputError(f"{path}: a .tour file is for tours; end the name in .txt")


def _describe(cities: Cities, found: Solution) -> str:
    if found.problem == "tsp":
        length = _FAULTS["tsp"] if found.objective is None else f"length {found.objective}"
        return f"{found.size} cities, {length} ({cities.rule})"
    area = _FAULTS[found.problem] if found.objective is None else f"area {found.objective:.6g}"
    return f"{found.size} points, {area}, {'exact' if found.exact else 'not exact'}"
