"""An answer that `solve` has written, read back to start from."""

import re
from pathlib import Path

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.disk import excerpt, read_json
from jaxseq.files.inputs import Input
from jaxseq.files.tables.columns import named_columns
from jaxseq.files.tsplib import is_tsplib, read_tour


def read_start(path: str | Path, cities: Cities) -> np.ndarray:
    """A tour [n] from a `.tour`, `.csv`, `.json` or `.txt` file, checked against the cities."""
    if is_tsplib(source := Input(Path(path))):
        return read_tour(path, cities)
    tour = [place for part in read_parts(source, cities.size) for place in part]
    if sorted(tour) != list(range(cities.size)):
        raise InputError(f"{path}: the tour does not visit each of the {cities.size} cities once")
    return np.array(tour)


def read_parts(source: Input, size: int) -> list[list[int]]:
    """The lists of places, counted from 0, in an answer: its routes, or its one tour."""
    parts: dict[object, list[object]] = {}
    if source.suffix == ".json":
        if not isinstance(found := read_json(source.path).get("solution"), list):
            raise InputError(f"{source}: expected a list under the key 'solution'")
        parts = dict(enumerate(found if all(isinstance(x, list) for x in found) else [found]))
    elif routes := [x for _, line in source.lines if (x := re.match(r"(?i)\s*route[^:]*:", line))]:
        parts = {index: [*x.string[x.end() :].split()] for index, x in enumerate(routes)}
    elif label := source.head[0].partition(" output ")[2].split():
        parts = {0: [int(x) - 1 if x.isdecimal() and len(x) < 10 else x for x in label[:size]]}
    elif table := named_columns(source.table, [{"point": ("point",)}], None):
        table.add({"route": ("route",)})
        for _, [point, *route] in table.cells(*table.places):
            parts.setdefault(tuple(route), []).append(point)
    else:
        raise InputError(f"{source}: expected 'Route #1: ...' lines, or what solve --output writes")
    for place in (str(place) for part in parts.values() for place in part):
        if not re.fullmatch("[0-9]{1,9}", place) or int(place) >= size:
            raise InputError(f"{source}: there is no place {excerpt(place)}, counting from 0")
    return [[int(str(place)) for place in part] for part in parts.values()]
