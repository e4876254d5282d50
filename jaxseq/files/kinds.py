"""The kinds of instance, and which of them an input poses."""

import re
import sys
from collections.abc import Sequence

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.columns import GLOBE, ITEMS, PLANE, find_header, named_pairs
from jaxseq.files.inputs import Input
from jaxseq.files.points import parse_points
from jaxseq.files.tsplib import is_tsplib
from jaxseq.tasks.knapsack.instance import Inventory
from jaxseq.tasks.knapsack.reading import has_blocks, numbered_rows, parse_knapsacks
from jaxseq.tasks.routes.instance import Customers
from jaxseq.tasks.routes.reading import parse_cvrplib

Posed = Cities | Inventory | Customers
_WHOLE = re.compile(r"-?[0-9]{1,100}")


def parse_posed(source: Input, problem: str, capacity: float | str | None) -> Sequence[Posed]:
    """The instances of this problem. Only knapsacks come more than one at a time."""
    if problem == "knapsack":
        return parse_knapsacks(source, capacity)
    return [parse_cvrplib(source) if problem == "cvrp" else parse_points(source)]


def posed_problem(source: Input) -> str:
    """It is "cvrp" or "knapsack" if the input has such a layout, and otherwise "tsp"."""
    if source.is_folder:
        if not (files := source.files()) or posed_problem(files[0]) != "knapsack":
            raise InputError(f"{source}: a folder must hold knapsacks; give one of its files")
        return "knapsack"
    if source.headings:
        return "knapsack" if named_pairs(source.headings, [ITEMS]) else "tsp"
    if source.array is not None:
        return "tsp"
    if source.suffix == ".vrp":
        return "cvrp"
    if is_tsplib(source):
        return "cvrp" if any("DEMAND_SECTION" in x.upper() for _, x in source.lines) else "tsp"
    if source.suffix == ".kp" or has_blocks(source):
        return "knapsack"
    if find_header(source.table, [PLANE, GLOBE]) is not None:
        return "tsp"
    if find_header(source.table, [ITEMS]) is not None or _is_counted_knapsack(source):
        return "knapsack"
    return "tsp"


def _is_counted_knapsack(source: Input) -> bool:
    """Of the layouts that start with the number of items, one is also a table of points."""
    rows = [cells for _, cells in numbered_rows(source)]
    if len(rows) < 2 or len(rows[0]) > 2 or not _WHOLE.fullmatch(rows[0][0]):
        return False
    if len(rows[0]) == 1:  # The capacity has a line of its own.
        return len(rows[1]) == 1 or (len(rows[1]), len(rows[-1])) == (3, 1)
    try:
        [found] = parse_knapsacks(source, None)
    except InputError as error:
        if _starts_with_capacity(rows):
            print(
                f"these are read as cities (--problem chooses), since as a knapsack: {error}",
                file=sys.stderr,
            )
        return False
    # The public collections use spaces. In a CSV file, a first x that fits may be mere chance.
    return source.table.separator in " \t" or found.capacity > max(found.weights)


def _starts_with_capacity(rows: list[list[str]]) -> bool:
    """Whether these are pairs of whole numbers, and the first ends in twice the others or more."""
    pairs = [row for row in rows if len(row) == 2 and all(map(_WHOLE.fullmatch, row))]
    if len(pairs) < 3 or pairs[0] is not rows[0]:
        return False
    return int(pairs[0][1]) >= 2 * max(int(weight) for _, weight in pairs[1:])
