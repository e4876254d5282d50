"""CVRPLIB's instances and solutions: TSPLIB with demands, a capacity and a depot."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files import tsplib
from jaxseq.files.disk import excerpt, parse_numbers
from jaxseq.files.inputs import Input
from jaxseq.files.writing import write_file
from jaxseq.tasks.routes.instance import Customers

_OTHER_LIMITS = re.compile("DISTANCE|TIME|DURATION")
_SECTIONS = re.compile("(NODE_COORD|EDGE_WEIGHT|DISPLAY_DATA|DEMAND|DEPOT)_SECTION")


def recognises(source: Input) -> bool:
    """Whether an input poses routes, if no problem is named."""
    if source.is_folder:
        return any(file.suffix == ".vrp" for file in source.files())
    if source.array is not None or source.headings:
        return False
    demands = (line for _, line in source.lines if "DEMAND_SECTION" in line.upper())
    return source.suffix == ".vrp" or (tsplib.is_tsplib(source) and any(demands))


def parse(source: Input) -> list[Customers]:
    """The instance in a file, or those in a folder."""
    if source.is_folder:
        return read_routings(source.path)
    return [parse_cvrplib(source)]


def read_cvrplib(path: str | Path) -> Customers:
    """Reads a `.vrp` file. Places are counted from 0 in file order, whatever their numbers."""
    return parse_cvrplib(Input(Path(path)))


def parse_cvrplib(source: Input) -> Customers:
    """As `read_cvrplib`."""
    document, path = tsplib.parse(source), str(source)
    if (kind := document.word("TYPE", "CVRP")) != "CVRP":
        raise InputError(f"{path}: TYPE is {excerpt(kind)}, not CVRP")
    limits = [key for key in document.fields if _OTHER_LIMITS.search(key)]
    if limits := limits + [key for key in document.sections if not _SECTIONS.fullmatch(key)]:
        raise InputError(f"{path}: {limits[0]} cannot be kept to; only a capacity can")
    cities = document.cities()
    [capacity] = parse_numbers([document.word("CAPACITY")], f"{path}, CAPACITY")
    index, demands = tsplib.indices(cities.ids, cities.size), {}
    for number, row in document.rows("DEMAND_SECTION"):
        where = f"{path}, line {number}"
        if len(row) != 2 or row[0] not in index or index[row[0]] in demands:
            raise InputError(f"{where}: expected a place that has no demand yet, and its demand")
        if not (row[1].is_integer() and 0 <= row[1] <= capacity):
            raise InputError(f"{where}: a demand must be whole, and 0 to the capacity {capacity:g}")
        demands[index[row[0]]] = row[1]
    if len(demands) != cities.size:
        raise InputError(f"{path}: DIMENSION is {cities.size}, but {len(demands)} have a demand")
    depots = document.city_list("DEPOT_SECTION", cities.ids, cities.size)
    if len(depots) != 1:
        raise InputError(f"{path}: DEPOT_SECTION must name one depot, not {len(depots)}")
    loads = np.array([min(demands[place], 2**62) for place in range(cities.size)], np.int64)
    loads[depots] = 0
    return Customers(cities, loads, int(capacity), depots[0])


def read_routings(path: str | Path) -> list[Customers]:
    """Reads a `.vrp` file or a folder of them, with `best_stops` from a `.sol` beside each."""
    source, found = Input(Path(path)), []
    files = [x for x in source.files() if x.suffix == ".vrp"] if source.is_folder else [source]
    if not files:
        raise InputError(f"{path}: the folder holds no .vrp file")
    for file in (x.path for x in files):
        customers = read_cvrplib(file)
        solution = file.with_name(file.name.removesuffix(".gz")).with_suffix(".sol")
        stops = _read_routes(solution, customers) if solution.is_file() else None
        found.append(dataclasses.replace(customers, best_stops=stops))
    return found


def _read_routes(path: Path, customers: Customers) -> np.ndarray:
    """Reads a `.sol` file as stops, and checks them."""
    routes = []
    for number, line in Input(path).lines:
        if match := re.fullmatch(r"route[^:]*:(.*)", line.strip(), re.IGNORECASE):
            route = parse_numbers(match[1].split(), where := f"{path}, line {number}")
            if odd := [x for x in route if not (x.is_integer() and 0 <= x < customers.size)]:
                raise InputError(f"{where}: there is no customer {odd[0]:g}")
            routes.append([int(x) for x in route])
    try:
        customers.tour_length(stops := customers.stops(routes).astype(int))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    return stops


def write_routes(path: str | Path, customers: Customers, routes: Sequence[Sequence[int]]) -> None:
    """Writes a `.sol` file. As in CVRPLIB, places are counted from 0 and the depot is left out."""
    lines = [f"Route #{i}: {' '.join(map(str, route))}" for i, route in enumerate(routes, 1)]
    cost = customers.tour_length(customers.stops(routes))
    write_file(Path(path), "".join(f"{line}\n" for line in [*lines, f"Cost {cost}"]))
