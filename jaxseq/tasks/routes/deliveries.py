"""A delivery list: a table of places with a demand, and perhaps a window and a service time."""

import itertools
import re

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files import columns, places
from jaxseq.files.cities import with_distances
from jaxseq.files.columns import GLOBE, PLANE, UNIT, Columns, Roles
from jaxseq.files.disk import parse_numbers
from jaxseq.files.inputs import Input
from jaxseq.files.numerals import parse_amount
from jaxseq.tasks.routes.instance import NO_TIMES, Customers

_WINDOW, _TIME = r"(tw|(time[ _]?)?window)[ _]?", rf"([ _]?(time|date|duration|minutes))?{UNIT}"
_LOAD = r"(.*[\W_])?(demand|load|quantity|qty|parcel|package|pallet|weight|volume)s?"
_DEMAND: Roles = {"demand": (f"demands?{UNIT}", _LOAD + UNIT)}
_TIMES: Roles = {
    "ready": (f"({_WINDOW})?(ready|earl(y|iest)|open(s|ing)?|start|from){_TIME}",),
    "due": (f"({_WINDOW})?(due|late(st)?|clos(es?|ing)|end|to|until|deadline){_TIME}",),
    "service": (f"service{_TIME}", f"duration{UNIT}"),
    "window": (_WINDOW + UNIT,),
}
_UNITS = (
    "give x and y in the units of the times, or a .vrp file with a matrix of travel times; "
    "or leave the times out with --columns"
)
_DEPOT = re.compile(r"\b(depot|dépôt|warehouse)\b", re.IGNORECASE)


def has_demands(source: Input) -> bool:
    """Whether a table names places and demands. A weight beside a value is no demand."""
    header = source.headings or []
    if not header and source.array is None:
        start = columns.find_header(table := places.place_table(source), [PLANE, GLOBE])
        header = [] if start is None else table.top[start][1]
    worth = columns.headed(header, [f"(item[_ ])?(v|value|profit)s?{UNIT}"])
    demand = columns.headed(header, _DEMAND["demand"][: 1 if worth else 2])
    return bool(demand and columns.named_layouts(header, [PLANE, GLOBE]))


def read_deliveries(source: Input) -> tuple[Customers, str]:
    """The instance, and how it was read, in words."""
    advice = "say what each column holds, as in --columns name,x,y,demand,ready,due,service"
    if found := places.named_places(source):
        found.add(_DEMAND)
        found.add(_TIMES)
    if not found or "demand" not in found.places:
        raise InputError(f"{source}: routes need places and their demands", advice, "columns")
    cities = with_distances(places.read_places(source, found), source.distances)
    rows = found.table.plain(found.cells("demand"), hints := found.cells(*found.places))
    demands = [parse_amount(cell or "0", "demand", where) for where, [cell] in rows]
    idle = [row for row, demand in enumerate(demands) if not demand]
    called = [row for row, (_, cells) in enumerate(found.rows) if any(map(_DEPOT.search, cells))]
    depots = [row for row in idle if row in called] or called[: len(called) == 1 and not idle]
    depots = depots or (idle[:1] if 0 in idle else idle)
    if len(depots) != 1:
        cause = f"{source}: one row must be the depot, and {len(depots)} could be"
        raise InputError(cause, "call it depot, and give it no demand")
    for row, (where, [cell]) in enumerate(rows):
        if not cell and row != depots[0]:
            raise InputError(f"{where}: the demand is missing")
    if cities.rule == "SPHERE":
        found.places.pop("service", None)  # Without windows it changes nothing.
    times = _times(found)
    if cities.rule == "SPHERE" and np.any(times != NO_TIMES):
        raise InputError(f"{source}: time windows need travel times, and degrees give none", _UNITS)
    capacity = source.capacity_or(None, hints)
    customers = Customers.from_numbers(cities, demands, capacity, depots[0], times)
    return customers, f"{found.account()}, {rows[depots[0]][0].rpartition(', ')[2]} as the depot"


def _times(found: Columns) -> np.ndarray:
    """Each row's ready, due and service times [n, 3]. An empty cell sets no limit."""
    rows = []
    for where, cells in found.rows:
        times = [cells[found.places[role]] if role in found.places else "" for role in _TIMES]
        ready, due, service, span = times
        if ":" in "".join(times):
            raise InputError(f"{where}: a time of day needs travel times, not distances", _UNITS)
        if len(ends := re.split(r"\s*(?:[-\u2013]|to)\s*", span) if span else [ready, due]) != 2:
            raise InputError(f"{where}: a window must be two numbers, as in 10-25")
        rows.append((where, [*ends, service]))
    plain = found.table.plain(rows, found.cells(*found.places))
    table = np.tile(NO_TIMES, (len(rows), 1))
    for numbers, (where, cells) in zip(table, plain, strict=True):
        filled = [cell.lower() not in ("", "inf") for cell in cells]
        numbers[filled] = parse_numbers([*itertools.compress(cells, filled)], where)
    return table
