"""One set of points, from whichever kind of file holds it."""

import dataclasses
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxseq.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.datasets import parse_example
from jaxseq.files.disk import parse_numbers, read_lines
from jaxseq.files.tables import Rows, all_columns, check_not_distances, named_columns, square_table
from jaxseq.files.tsplib import read_tsplib

_TSPLIB_KEYWORD = re.compile(r"(NAME|TYPE|DIMENSION)\s*:|[A-Z_]+_SECTION", re.IGNORECASE)
_GLOBE = {
    "latitude": r"(.*[_ ])?lat(itude)?([\W_].*)?",
    "longitude": r"(.*[_ ])?(lng|lon(g|gitude)?)([\W_].*)?",
}


def read_points(path: str | Path) -> Cities:
    """Reads a TSPLIB file, a table of points or of distances, or a data set of one line.

    A table has a point on each row, with commas, semicolons, tabs or spaces between its cells. It
    has two columns, perhaps after one of labels, or a header that names x and y, or latitude and
    longitude. A square table of three columns or more holds the distances from each row's place.
    """
    path = Path(path)
    lines = read_lines(path, keep_tabs=True)
    if path.suffix.lower() == ".tsp" or any(
        _TSPLIB_KEYWORD.match(line.lstrip()) for _, line in lines[:50]
    ):
        return read_tsplib(path)
    rows = named_columns(path, lines, {"x": "x", "y": "y"})
    if rows is None and (places := named_columns(path, lines, _GLOBE)):
        return Cities(path.name, "SPHERE", _checked(places, [-90, -360], [90, 360], "degrees"))
    if rows is None and (distances := square_table(path, lines)):
        return Cities(path.name, "EXPLICIT", None, _checked(distances, 0, np.inf, "distances"))
    if rows is None and len(lines) == 1 and re.fullmatch(r"[^\s,;]+( +[^\s,;]+){2,}", lines[0][1]):
        cities, _ = parse_example(lines[0][1], f"{path}, line {lines[0][0]}")
        return dataclasses.replace(cities, name=path.name)
    if rows is None:
        check_not_distances(path, lines)
        rows = all_columns(path, lines, ["x", "y"], labelled=True)
    if not rows:
        raise InputError(f"{path}: the file holds no points")
    xy = [parse_numbers(cells, where) for where, cells in rows]
    return Cities(path.name, "EUCLIDEAN", np.array(xy))


def _checked(rows: Rows, least: ArrayLike, most: ArrayLike, kind: str) -> np.ndarray:
    table = np.array([parse_numbers(cells, where) for where, cells in rows])
    for row, column in np.argwhere((table < least) | (table > most))[:1]:
        raise InputError(f"{rows[row][0]}: {table[row, column]:g} is out of range for {kind}")
    return table
