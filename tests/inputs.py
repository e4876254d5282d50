"""Reads a file as `solve` does, with no model."""

import dataclasses
from pathlib import Path

from jaxseq.files.inputs import Input
from jaxseq.files.points import parse_points
from jaxseq.tasks.knapsack import reading as knapsack
from jaxseq.tasks.routes import reading as routes


def posed_problem(source):
    if routes.recognises(source):
        return "cvrp"
    return "knapsack" if knapsack.recognises(source) else "tsp"


def read(path, problem=None, **options):
    source = Input(Path(path), **options)
    source = dataclasses.replace(source, problem=problem or posed_problem(source))
    if source.problem == "tsp":
        return parse_points(source)
    [found] = (routes if source.problem == "cvrp" else knapsack).parse(source)
    return found
