"""Routing instances, in CVRPLIB's format, two layouts of text, a table or arrays; and solutions."""

import contextlib
import dataclasses
import logging
import math
import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq._support.reading_flags import DISTANCES
from jaxseq.files import tsplib
from jaxseq.files.cities import Cities, check_city_count, with_distances
from jaxseq.files.disk import excerpt, parse_numbers
from jaxseq.files.inputs import Input
from jaxseq.files.starts import read_parts
from jaxseq.files.tables.numerals import count_numbers, parse_amount
from jaxseq.files.writing import write_file
from jaxseq.tasks.routes.arrays import read_arrays
from jaxseq.tasks.routes.deliveries import has_demands, poses_routes, read_deliveries
from jaxseq.tasks.routes.demands import countable
from jaxseq.tasks.routes.instance import NO_TIMES, Customers

_OBEYED = re.compile(
    "CAPACITY|DISTANCE|SERVICE_TIME|(DEMAND|DEPOT|TIME_WINDOW|SERVICE_TIME)_SECTION|"
    + tsplib.VEHICLE_FIELD.pattern
)
_VRP_LINE = re.compile(r"(?im)^\s*(TYPE\s*:.*VRP|CAPACITY\s*:|DEMAND_SECTION|NUMBER\s+CAPACITY)")
_TSP_LINE = re.compile(r"(?im)^\s*TYPE\s*:\s*A?TSP")
_ONE_DEPOT = ", and routes start from one depot"
_log = logging.getLogger(__name__)


def read_cvrplib(path: str | Path, *, distances: str | None = None) -> Customers:
    """Reads a `.vrp` file, or Solomon's layout. Places are counted from 0 in file order.

    `distances` is "rounded", "exact" or "truncated" to one decimal, in place of the file's rule.
    """
    return _read_file(Input(Path(path), distances=distances))


def read_routings(path: str | Path, *, distances: str | None = None) -> list[Customers]:
    """Reads such a file, a folder of them or a `.npz` set. A `.sol` beside gives `best_stops`.

    If the cost that the `.sol` states is not that of its routes, a message names the `distances`
    that make them agree, such as "truncated" for Solomon's instances. `solve` reads these layouts:

    - CVRPLIB's has `CAPACITY`, `DEMAND_SECTION` and `DEPOT_SECTION`, and perhaps `VEHICLES` (or
      `SALESMEN`, `NUM_VEHICLES`), `TIME_WINDOW_SECTION`, `SERVICE_TIME` and `DISTANCE`, which is a
      route's greatest length with its service times. Other limits are refused.
    - Solomon's has the vehicles and their capacity, then `number x y demand ready due service`.
    - A counted list has `n vehicles capacity`, then n lines of `demand x y`, the depot first.
    - RL4CO's has `locs`, `depot`, `demand` and `capacity`, and perhaps `time_windows` and
      `durations`.
    - A table may say `load`, `quantity` or `weight` for `demand`, and `deadline` for `due`. Shares
      such as 0.13333333 of a capacity of 1 count as the fractions that they stand for. A column
      with another limit, such as `pickup`, is refused until `--columns` leaves it out.

    In a table, a time may be `08:30`, `8:30 am`, `8h30`, a date with a time, or a Unix time, and a
    service may be `0:10` or `10 min`. Arrivals after midnight are given as `24:10`. `easting` is
    in metres. If x and y look like degrees, a table with times needs `--columns`.
    """
    return parse(Input(Path(path), distances=distances), strict=True)


def recognises(source: Input) -> bool:
    """Whether an input poses routes, if no problem is named."""
    if source.is_folder:
        return bool(_files(source))
    if _is_benchmark(source) or tsplib.is_tsplib(source):
        return _is_benchmark(source)
    if source.other_arrays:
        return True
    if poses_routes(source) or _is_counted(source) or _cordeau_depots(source):
        return True
    if has_demands(source) and source.capacity is None:
        _log.warning(f"{source}: with --capacity, its demands would pose routes and not one tour")
    return False


def parse(source: Input, strict: bool = False) -> list[Customers]:
    """The instance in a file, or those in a folder. A bad `.sol` is a remark, unless `strict`."""
    if not source.is_folder and source.other_arrays:
        found = read_arrays(source)
        source.report(f"{len(found):,} instance{'s' * (len(found) > 1)}, in RL4CO's arrays")
        return found
    if not source.is_folder:
        return [_with_solution(source, _read_file(source), strict)]
    if not (files := _files(source)):
        raise InputError(f"{source}: the folder holds no .vrp file")
    found = [_with_solution(file, _read_file(file), strict) for file in files]
    source.report(f"{len(found):,} instances, from the folder's files")
    return found


def read_start(path: str | Path, customers: Customers) -> list[list[int]]:
    """Routes from a `.sol`, `.csv` or `.json` file, which must keep to every limit."""
    routes = _read_routes(Input(Path(path)), customers)
    if fault := customers.fault(routes):
        raise InputError(f"{path}: not a solution: {fault}")
    return routes


def write_routes(path: str | Path, customers: Customers, routes: Sequence[Sequence[int]]) -> None:
    """Writes a `.sol` file. As in CVRPLIB, places are counted from 0 and the depot is left out."""
    lines = [f"Route #{i}: {' '.join(map(str, route))}" for i, route in enumerate(routes, 1)]
    cost = customers.tour_length(customers.stops(routes))
    write_file(Path(path), "".join(f"{line}\n" for line in [*lines, f"Cost {cost}"]))


def _files(folder: Input) -> list[Input]:
    """The `.vrp` files; or if there are none, the `.txt` files in a layout for routes."""
    if files := [file for file in folder.files() if file.suffix == ".vrp"]:
        return files
    for file in (file for file in folder.files() if file.suffix == ".txt"):
        with contextlib.suppress(InputError):
            files += [dataclasses.replace(file, opened={})] * _is_benchmark(file)
    return files


def _is_benchmark(source: Input) -> bool:
    """Whether its name or its first lines are CVRPLIB's or Solomon's."""
    head = "\n".join(line[:200] for line in source.head)
    return source.suffix == ".vrp" or bool(_VRP_LINE.search(head) and not _TSP_LINE.search(head))


def _is_counted(source: Input) -> bool:
    """`n vehicles capacity`, and then n lines of `demand x y`. The first is the depot."""
    if source.headings or source.array is not None:
        return False
    top = [cells for _, cells in source.table.top if len(cells) == 3 or count_numbers(cells[:3])][
        :2
    ]
    if list(map(len, top)) != [3, 3] or top[1][0] != "0" or not "".join(top[0]).isdigit():
        return False
    count = sum(count_numbers(cells) > 0 for _, cells in source.table.rows) - 1
    if source.problem and top[0][0] != str(count):
        raise InputError(f"{source}: the count is {top[0][0]}, but {count} places follow")
    return top[0][0] == str(count)


def _cordeau_depots(source: Input) -> int:
    """How many the file has, if it is `type vehicles n t`, t lines of limits, and then places."""
    rows = [line[:200].split() for line in source.head]
    if not rows or len(rows[0]) != 4 or not re.fullmatch("[26][0-9]{3,15}", "".join(rows[0])):
        return 0
    depots = int(rows[0][3])
    widths = [len(row) for row in rows[1 : depots + 2]]
    return depots if set(widths[:depots]) == {2} and min(widths[depots:], default=5) > 4 else 0


def _read_file(source: Input) -> Customers:
    if tsplib.is_tsplib(source):
        customers, how = _read_vrp(source), "in CVRPLIB's format"
    elif depots := _cordeau_depots(source):
        raise InputError(f"{source}: this is Cordeau's layout with {depots} depots{_ONE_DEPOT}")
    elif _is_counted(source):
        customers, how = _read_rows(source, 3, 3), "as demand, x and y under a count"
    elif _is_benchmark(source):
        customers, how = _read_rows(source, 2, 7), "in Solomon's layout"
    else:
        customers, how = read_deliveries(source)
    limits = {
        f"capacity {customers.capacity / customers.demand_unit:.15g}": True,
        f"{customers.vehicles} vehicles": customers.vehicles is not None,
        "time windows": customers.windows is not None,
        f"routes up to {customers.max_length} long": customers.max_length is not None,
        f"{source.speed} km/h": source.speed is not None,
        f"{customers.cities.rule} distances": True,
    }
    kept = ", ".join(filter(limits.get, limits))
    source.report(f"{customers.size - 1:,} customers, {how}; {kept}")
    return customers


def _read_vrp(source: Input) -> Customers:
    document, path = tsplib.parse(source), str(source)
    if (kind := document.word("TYPE", "CVRP")).startswith("MD"):
        raise InputError(f"{path}: TYPE is {excerpt(kind)}, with several depots{_ONE_DEPOT}")
    if not re.fullmatch("[AD]{0,2}C?VRP(TW)?", kind):
        raise InputError(f"{path}: TYPE is {excerpt(kind)}, not CVRP, ACVRP or VRPTW")
    for key in (key for key in document.limits() if not _OBEYED.fullmatch(key)):
        raise document.refusal(key)

    def field(key: str) -> Fraction:
        return parse_amount(document.word(key, "0"), "number", f"{path}, {key}")

    def section(name: str, width: int) -> np.ndarray:
        index, found = tsplib.indices(cities), {}
        for where, [label, *numbers] in document.rows(name):
            if len(numbers) != width or label not in index or index[label] in found:
                raise InputError(f"{where}: expected a new place and {width} more in the {name}")
            found[index[label]] = numbers
        if len(found) != cities.size:
            raise InputError(f"{path}: DIMENSION is {cities.size}, but {name} has {len(found)}")
        return np.array([found[place] for place in range(cities.size)])

    cities = with_distances(document.cities(), source.distances)
    times = np.tile(NO_TIMES, (cities.size, 1))
    times[:, 2] = field("SERVICE_TIME")
    if "SERVICE_TIME_SECTION" in document.sections:
        times[:, 2:] = section("SERVICE_TIME_SECTION", 1)
    if "TIME_WINDOW_SECTION" in document.sections or kind.endswith("TW"):
        times[:, :2] = section("TIME_WINDOW_SECTION", 2)
    stated = section("DEMAND_SECTION", 1)[:, 0]
    if len(depots := document.city_list("DEPOT_SECTION", cities)) != 1:
        raise InputError(f"{path}: DEPOT_SECTION names {len(depots)} depots{_ONE_DEPOT}")
    demands, capacity = countable(stated, source.capacity_or(field("CAPACITY") or None, []))
    fleets = [int(field(key)) for key in document.fields if tsplib.VEHICLE_FIELD.fullmatch(key)]
    vehicles, longest = min(filter(None, fleets), default=None), float(field("DISTANCE")) or None
    return Customers.from_numbers(cities, demands, capacity, depots[0], times, vehicles, longest)


def _read_rows(source: Input, first: int, width: int) -> Customers:
    """A line that ends in vehicles and capacity, and then a line for each place.

    That is `demand x y`, or Solomon's `number x y demand ready due service`.
    """
    source.check_no_table_options("a layout with columns of its own")
    rows: list[list[float]] = []
    for where, cells in source.table.rows:
        if len(rows) < 2 and count_numbers(cells) < 2:
            continue  # The name and the headings.
        if len(cells) != (expected := width if rows else first):
            raise InputError(f"{where}: expected {expected} numbers, found {len(cells)}")
        rows.append(parse_numbers(cells, where))
    check_city_count(len(rows[1:]), str(source))
    (*_, vehicles, stated), table = rows[0], np.array(rows[1:])
    demands, times = table[:, 0], np.tile(NO_TIMES, (len(table), 1))
    if width == 7:
        demands, times = table[:, 3], table[:, 4:]
    cities = Cities(source.name, "EXACT_2D", table[:, 1:3], ids=np.arange(len(table)))
    cities = with_distances(cities, source.distances)
    loads = countable(demands, source.capacity_or(Fraction(str(stated)), []))
    return Customers.from_numbers(cities, *loads, 0, times, int(vehicles) or None)


def _read_routes(source: Input, customers: Customers) -> list[list[int]]:
    return customers.routes(customers.stops(read_parts(source, customers.size)))


def _with_solution(source: Input, customers: Customers, strict: bool) -> Customers:
    """Adds the `.sol` that lies beside a file, and remarks if it does not agree with the file."""
    path = source.path.parent / f"{Path(source.path.name.removesuffix('.gz')).stem}.sol"
    if source.given is not None or path == source.path or not path.is_file():
        return customers
    try:
        routes = _read_routes(solution := Input(path), customers)
        costs = (re.match(r"(?i)\s*cost[\s:=]+(\S+)", line) for _, line in solution.lines)
        cost = next((parse_numbers([x[1]], str(path))[0] for x in costs if x), None)
        if doubt := _doubt(customers, routes, cost):
            how = _fitting_rule(customers, routes, cost)
            if not how and customers.fault(routes):
                raise InputError(f"{path}: {doubt}")
            advice = f"it agrees with --distances {how}" if how else "--distances sets the rule"
            _log.warning(f"{path}: {doubt}; {advice}")
    except InputError as error:
        if strict:
            raise
        _log.warning(f"{error}; it is not used")
        return customers
    stops = None if customers.fault(routes) else customers.stops(routes)
    return dataclasses.replace(customers, best_stops=stops, best_cost=cost)


def _doubt(customers: Customers, routes: list[list[int]], cost: float | None) -> str | None:
    if fault := customers.fault(routes):
        return f"not a solution: {fault}"
    length = customers.cities.closed_length(customers.stops(routes))
    if cost is None or math.isclose(length, cost, rel_tol=1e-5, abs_tol=0.01):
        return None
    return f"it states a cost of {cost:.10g}, and its routes measure {length:.10g}"


def _fitting_rule(customers: Customers, routes: list[list[int]], cost: float | None) -> str | None:
    for how in DISTANCES:
        with contextlib.suppress(InputError):
            cities = with_distances(customers.cities, how)
            if not _doubt(dataclasses.replace(customers, cities=cities), routes, cost):
                return how
    return None
