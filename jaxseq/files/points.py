"""One set of points, from whichever kind of file holds it."""

import dataclasses
import re
from pathlib import Path

import numpy as np

from jaxseq.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.datasets import parse_example
from jaxseq.files.disk import parse_numbers, read_lines
from jaxseq.files.tables import all_columns, named_columns
from jaxseq.files.tsplib import read_tsplib

_TSPLIB_KEYWORD = re.compile(r"(NAME|TYPE|DIMENSION)\s*:|[A-Z_]+_SECTION", re.IGNORECASE)


def read_points(path: str | Path) -> Cities:
    """Reads a TSPLIB file, a table of x and y, or a data set of one line.

    A table has a point on each row, with commas, semicolons, tabs or spaces between its cells. It
    has two columns, or a header that names the columns x and y among others.
    """
    path = Path(path)
    lines = read_lines(path, keep_tabs=True)
    if path.suffix.lower() == ".tsp" or any(
        _TSPLIB_KEYWORD.match(line.lstrip()) for _, line in lines[:50]
    ):
        return read_tsplib(path)
    rows = named_columns(path, lines, {"x": "x", "y": "y"})
    if rows is None and len(lines) == 1 and re.fullmatch(r"[^\s,;]+( +[^\s,;]+){2,}", lines[0][1]):
        cities, _ = parse_example(lines[0][1], f"{path}, line {lines[0][0]}")
        return dataclasses.replace(cities, name=path.name)
    if not (rows := all_columns(path, lines, ["x", "y"]) if rows is None else rows):
        raise InputError(f"{path}: the file holds no points")
    xy = [parse_numbers(cells, where) for where, cells in rows]
    return Cities(path.name, "EUCLIDEAN", np.array(xy))
