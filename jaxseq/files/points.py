"""One set of points, from whichever kind of file holds it."""

import dataclasses
import re
from pathlib import Path

import numpy as np

from jaxseq.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.datasets import parse_example
from jaxseq.files.disk import parse_numbers, read_lines
from jaxseq.files.tables import split_rows
from jaxseq.files.tsplib import read_tsplib

_TSPLIB_KEYWORD = re.compile(r"(NAME|TYPE|DIMENSION)\s*:|[A-Z_]+_SECTION", re.IGNORECASE)


def read_points(path: str | Path) -> Cities:
    """Reads a TSPLIB file, a table of x and y, or a data set of one line.

    A table has a point on each row, with commas, semicolons, tabs or spaces between its cells. It
    has two columns, or a header that names the columns x and y among others.
    """
    path = Path(path)
    lines = read_lines(path)
    if path.suffix.lower() == ".tsp" or any(_TSPLIB_KEYWORD.match(line) for _, line in lines[:50]):
        return read_tsplib(path)
    rows = split_rows(path, lines)
    header = [cell.lower() for cell in rows[0][1]] if rows else []
    if "x" in header and "y" in header:
        columns, width, rows = [header.index("x"), header.index("y")], len(header), rows[1:]
    elif len(rows) == 1 and len(header) > 2 and rows[0][1] == lines[0][1].split():
        return dataclasses.replace(parse_example(lines[0][1], rows[0][0])[0], name=path.name)
    else:
        columns, width = [0, 1], 2
    if not rows:
        raise InputError(f"{path}: the file holds no points")
    for where, cells in rows:
        if not max(columns) < len(cells) <= width:
            hint = "; a data set is for 'jaxseq evaluate --data'" if "output" in cells else ""
            raise InputError(f"{where}: expected x and y, found {len(cells)} values{hint}")
    xy = [parse_numbers([cells[i] for i in columns], where) for where, cells in rows]
    return Cities(path.name, "EUCLIDEAN", np.array(xy))
