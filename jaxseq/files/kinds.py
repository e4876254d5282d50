"""The kinds of instance, and which of them an input poses."""

import dataclasses
from collections.abc import Sequence

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.inputs import Input
from jaxseq.files.points import parse_points
from jaxseq.tasks.knapsack import reading as knapsack
from jaxseq.tasks.knapsack.instance import Inventory
from jaxseq.tasks.routes import reading as routes
from jaxseq.tasks.routes.instance import Customers

Posed = Cities | Inventory | Customers


def parse_posed(source: Input, problem: str, capacity: float | str | None) -> Sequence[Posed]:
    """The instances of this problem. Only knapsacks come more than one at a time."""
    if problem == "knapsack":
        return knapsack.parse(dataclasses.replace(source, capacity=capacity))
    return routes.parse(source) if problem == "cvrp" else [parse_points(source)]


def posed_problem(source: Input) -> str:
    """It is "cvrp" or "knapsack" if the input has such a layout, and otherwise "tsp"."""
    if routes.recognises(source):
        return "cvrp"
    if knapsack.recognises(source):
        return "knapsack"
    if source.is_folder:
        raise InputError(f"{source}: a folder must hold knapsacks; give one of its files")
    return "tsp"
