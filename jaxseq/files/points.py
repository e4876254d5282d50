"""One set of points, from whichever kind of file holds it."""

import dataclasses
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.arrays import checked_floats
from jaxseq.files.cities import Cities, check_city_count
from jaxseq.files.columns import GLOBE, PLANE, given_pair, named_columns, unnamed_columns
from jaxseq.files.disk import excerpt, parse_numbers
from jaxseq.files.inputs import Input
from jaxseq.files.matrices import check_not_distances, square_table
from jaxseq.files.numerals import Rows, is_number
from jaxseq.files.tables import is_word
from jaxseq.files.tsplib import is_tsplib, parse_tsplib

Names = tuple[str, ...] | None


def read_points(
    path: str | Path, *, columns: str | Sequence[str] | None = None, decimal: str | None = None
) -> Cities:
    """Reads a TSPLIB file, a table of points or of distances, or a data set of one line.

    A table has a point on each row. It has two columns of numbers, or a header that names x and y,
    or latitude and longitude. A square table of three columns or more holds the distances from each
    row's place. A column of names or ids gives `names`.

    Args:
        path: text, `.xlsx` or `.npy`, perhaps packed by gzip; or "-" for standard input.
        columns: what each column holds, such as "name,lon,lat", in place of the table's header.
        decimal: "point" or "comma", for a table whose numbers do not show it.
    """
    return parse_points(Input(Path(path), columns, decimal))


def parse_points(source: Input) -> Cities:
    """As `read_points`."""
    if source.array is not None:
        return _from_array(source)
    if is_tsplib(source):
        return parse_tsplib(source)
    if len(source.lines) == 1 and has_example_lines(source):
        [(number, line)] = source.lines
        cities, _ = parse_example(line, f"{source}, line {number}")
        return dataclasses.replace(cities, name=source.name)

    table, guess = source.table, None
    square = None if source.headings else square_table(table)
    # A header comes first, unless X and Y are among the places of a table of distances.
    lettered = square and square[1] and set(PLANE) <= {name.lower() for name in square[1]}
    found = None if lettered else named_columns(table, [PLANE, GLOBE], source.headings)
    if found is None and square:
        return _distances(source, *_floats(square[0]), square[1])
    if found is None:
        check_not_distances(str(source), table)
        found, *guess = unnamed_columns(table)
    check_city_count(len(found.rows), str(source))
    cities = _places(source, *_floats(found.rows), found.pair == GLOBE, found.names)
    if guess:
        _remark_on_guess(source, cities, *guess)
    return cities


def has_example_lines(source: Input) -> bool:
    """Whether the text starts as a data set does, with two points or a label on its first line."""
    words = source.lines[0][1].lower().split()
    if "output" in words[2:] and is_number(words[0]):
        return True
    numbers = len(words) > 3 and all(is_number(word) and "," not in word for word in words)
    return numbers and source.columns is None


def parse_example(line: str, where: str) -> tuple[Cities, np.ndarray | None]:
    """The points on a data set's line, and the numbers after `output`, unchecked."""
    points, labelled, label = line.lower().partition("output")
    numbers = parse_numbers(points.split(), where)
    if not numbers or len(numbers) % 2:
        raise InputError(f"{where}: expected pairs of coordinates, found {len(numbers)} numbers")
    check_city_count(len(numbers) // 2, where)
    cities = Cities(where, "EUCLIDEAN", np.reshape(numbers, (-1, 2)))
    return cities, np.array(parse_numbers(label.split(), where)) if labelled else None


def _from_array(source: Input) -> Cities:
    assert source.array is not None
    table = checked_floats(str(source), source.array)
    (size, width), pair, places = table.shape, PLANE, [0, 1]
    check_city_count(size, str(source))
    rows = [f"{source}, row {row}" for row in range(size)]
    if source.headings:
        pair, places = given_pair(source.headings, [PLANE, GLOBE])
    elif size == width > 2 and np.ptp(table.diagonal()) == 0:
        np.fill_diagonal(table, 0)
        return _distances(source, rows, table, None)
    if max(places) >= width or (width > 2 and not source.headings):
        raise InputError(
            f"{source}: the shape {[size, width]} is not [n, 2], nor square with an even diagonal; "
            "say what each column holds, as in --columns x,y"
        )
    return _places(source, rows, table[:, places], pair == GLOBE, None)


def _floats(rows: Rows) -> tuple[list[str], np.ndarray]:
    table = np.empty((len(rows), len(rows[0][1])))
    for row, (where, cells) in enumerate(rows):
        table[row] = parse_numbers(cells, where)
    return [where for where, _ in rows], table


def _places(source: Input, rows: list[str], xy: np.ndarray, globe: bool, names: Names) -> Cities:
    for row, column in np.argwhere(globe & (np.abs(xy) > [90, 360]))[:1]:
        raise InputError(
            f"{rows[row]}: {xy[row, column]:g} is out of range for degrees of "
            f"{('latitude', 'longitude')[column]}; --columns says what each column holds"
        )
    return Cities(source.name, "SPHERE" if globe else "EUCLIDEAN", xy, None, _ids(names), (), names)


def _distances(source: Input, rows: list[str], matrix: np.ndarray, names: Names) -> Cities:
    for row, column in np.argwhere(matrix < 0)[:1]:
        raise InputError(f"{rows[row]}: {matrix[row, column]:g} is out of range for distances")
    return Cities(source.name, "EXPLICIT", None, matrix, _ids(names), (), names)


def _ids(names: Names) -> np.ndarray | None:
    """Names that are different whole numbers also serve in a TSPLIB tour."""
    if names is None or not all(re.fullmatch("[0-9]{1,15}", name) for name in names):
        return None
    ids = np.array([int(name) for name in names])
    return ids if len(np.unique(ids)) == len(ids) else None


def _remark_on_guess(source: Input, cities: Cities, header: list[str], roles: list[str]) -> None:
    """Says so if the points were put in a plane, though they may be degrees."""
    sizes = np.abs(cities.plane()).max(axis=0)
    if not (1 < sizes.max() <= 180 and sizes.min() <= 90) or not np.any(cities.plane() % 1):
        return
    if not header and not any(map(is_word, cities.names or ())):
        return
    degrees = dict(zip(PLANE, GLOBE if sizes[0] <= 90 else GLOBE[::-1], strict=True))
    example = ",".join(degrees.get(role, role) for role in roles)
    cause = f"under {excerpt(','.join(header))}" if header else "with no header"
    print(
        f"{source}: {cause}, the numbers are read as x and y in a plane; "
        f"if they are degrees, say so as in --columns {example}",
        file=sys.stderr,
    )
