"""One set of points, from whichever kind of file holds it."""

import dataclasses
import re
from pathlib import Path

import numpy as np

from jaxseq.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.datasets import parse_example
from jaxseq.files.disk import parse_numbers, read_lines
from jaxseq.files.tsplib import read_tsplib

_TSPLIB_KEYWORD = re.compile(r"(NAME|TYPE|DIMENSION)\s*:|[A-Z_]+_SECTION", re.IGNORECASE)
_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")


def read_points(path: str | Path) -> Cities:
    """Reads a TSPLIB file, a table of x and y, or a data set of one line.

    A table has a point on each row, with commas, semicolons, tabs or spaces between the two
    numbers, and may have the header `x,y` or `y,x`.
    """
    path = Path(path)
    lines = read_lines(path)
    if path.suffix.lower() == ".tsp" or any(_TSPLIB_KEYWORD.match(line) for _, line in lines[:50]):
        return read_tsplib(path)
    bare = ((number, line.replace('"', "").rstrip(",; \t")) for number, line in lines)
    rows = [(number, _SEPARATOR.split(line)) for number, line in bare if line]
    header = [cell.lower() for cell in rows[0][1]] if rows else []
    if sorted(header) == ["x", "y"]:
        rows = rows[1:]
    if not rows:
        raise InputError(f"{path}: the file holds no points")
    if len(lines) == 1 and len(header) > 2 and "," not in lines[0][1]:
        cities, _ = parse_example(lines[0][1], f"{path}, line {lines[0][0]}")
        return dataclasses.replace(cities, name=path.name)
    for number, cells in rows:
        if len(cells) != 2:
            hint = "; a data set is for 'jaxseq evaluate --data'" if "output" in cells else ""
            raise InputError(
                f"{path}, line {number}: expected x and y, found {len(cells)} values{hint}"
            )
    xy = np.array([parse_numbers(cells, f"{path}, line {number}") for number, cells in rows])
    return Cities(path.name, "EUCLIDEAN", xy[:, ::-1] if header == ["y", "x"] else xy)
