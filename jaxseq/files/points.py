"""One set of points, from whichever kind of file holds it."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files import matrices, places
from jaxseq.files.arrays import as_floats, checked_floats
from jaxseq.files.cities import MAX_POINTS, Cities, check_city_count, with_distances
from jaxseq.files.disk import excerpt, listed, parse_numbers
from jaxseq.files.inputs import Input
from jaxseq.files.matrices import PAIRS
from jaxseq.files.tables.cells import as_names, is_word
from jaxseq.files.tables.columns import (
    GLOBE,
    PLANE,
    Columns,
    as_flag,
    find_header,
    named_columns,
    named_layouts,
)
from jaxseq.files.tables.numerals import is_number
from jaxseq.files.tsplib import is_tsplib, parse_tsplib

_SQUARE = "a square of the distances from each row to each column"


def read_points(
    path: str | Path,
    *,
    columns: str | Sequence[str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    distances: str | None = None,
) -> Cities:
    """Reads places or their distances: a table, TSPLIB, GeoJSON, GPX, or a data set of one line.

    Args:
        path: text, `.xlsx`, `.npy` or `.npz`, perhaps packed by gzip; or "-" for standard input.
        columns: what each column holds, such as "name,lon,lat", in place of the table's header.
        decimal: "point" or "comma", for a table whose numbers do not show it.
        encoding: of text that is not Unicode, such as "cp1251".
        distances: "rounded", "exact" or "truncated" to one decimal, in place of the file's rule.
    """
    return parse_points(Input(Path(path), columns, decimal, encoding=encoding, distances=distances))


def parse_points(source: Input) -> Cities:
    """`read_points` for an input that is open already, or is an array."""
    if is_tsplib(source):
        return parse_tsplib(source)
    check_only_places(source)
    if source.array is not None and not source.headings:
        cities, how = _from_array(source)
    elif len(source.head) == 1 and has_example_lines(source):
        [(number, line)] = source.lines
        cities, _ = parse_example(line, f"{source}, line {number}")
        cities, how = dataclasses.replace(cities, name=source.name), "x and y in turn on one line"
    else:
        cities, how = _from_table(source)
    cities = with_distances(cities, source.distances)
    source.report(f"{cities.size:,} places, {how}")
    return cities


def check_only_places(source: Input) -> None:
    """Refuses what would make places more than a tour, a hull or a triangulation."""
    source.check_no_speed("read as plain places")
    if others := listed(map(excerpt, source.other_arrays)):
        raise InputError(f"{source}: beside its places are {others}, which would be ignored")


def has_example_lines(source: Input) -> bool:
    """Whether the text starts as a data set does, with two points or a label on its first line."""
    *words, rest = source.head[0].lower().split(maxsplit=1000)
    if words[1:] and is_number(words[0]) and ("output" in words[2:] or "output" in rest):
        return True
    numbers = len(words) > 2 and all(is_number(word) and "," not in word for word in words)
    return numbers and source.columns is None and is_number(rest.split(maxsplit=1)[0])


def parse_example(line: str, where: str) -> tuple[Cities, np.ndarray | None]:
    """The points on a data set's line, and the numbers after `output`, unchecked."""
    points, labelled, label = line.lower().partition("output")
    if len(words := points.split(maxsplit=2 * MAX_POINTS)) > 2 * MAX_POINTS:
        raise InputError(f"{where}: the points are over the limit of {MAX_POINTS}")
    numbers = parse_numbers(words, where)
    if not numbers or len(numbers) % 2:
        raise InputError(f"{where}: expected pairs of coordinates, found {len(numbers)} numbers")
    cities = Cities(where, "EUCLIDEAN", np.reshape(numbers, (-1, 2)))
    return cities, np.array(parse_numbers(label.split(), where)) if labelled else None


def _from_array(source: Input) -> tuple[Cities, str]:
    assert source.array is not None
    table = as_floats(str(source), source.array, copy=source.given is not None or None)
    size, width = table.shape
    check_city_count(size, str(source))
    if width == 2:
        xy = checked_floats(str(source), table)
        return Cities(source.name, "EUCLIDEAN", xy), "x and y on each row"
    if size != width or len(np.unique(table.diagonal())) > 1:
        cause = (
            f"{source}: the shape {[size, width]} is not [n, 2], nor square with an even diagonal"
        )
        raise InputError(cause, "say what each column holds, as in --columns x,y", "columns")
    rows = [f"{source}, row {row}" for row in range(size)]
    return matrices.read_matrix(source.name, rows, table, None), _SQUARE


def _from_table(source: Input) -> tuple[Cities, str]:
    table, given = source.table, source.headings
    if table.square is not None:
        source.check_no_table_options("a table of distances")
        known = table.rows, as_names(table.square)
        return matrices.read_square(source.name, table, known), _SQUARE
    if not given and (cities := matrices.large_square(source.name, table)):
        return cities, _SQUARE
    square = None if given else matrices.find_square(table)
    # A header comes first, unless X and Y are among the places of a table of distances.
    lettered = square and square[1] and set(PLANE) <= {name.lower() for name in square[1]}
    placed = not lettered and find_header(table, [PLANE, GLOBE]) is not None
    if square and not placed:
        return matrices.read_square(source.name, table, square), _SQUARE
    if given is None and not placed and find_header(table, [PAIRS]) is None and table.rows[1:]:
        shapes = {tuple(map(is_word, cells)) for _, cells in table.top[1:]}
        if shapes == {(True, True, False)} and is_number(table.rows[-1][1][-1]):
            given, table.guess = list(PAIRS), f"the guess is --columns {','.join(PAIRS)}"
    paired = named_layouts(given, [PAIRS]) if given else not placed
    if paired and (found := named_columns(table, [PAIRS], given)):
        return matrices.read_pair_list(source.name, found), found.account()
    if found := places.named_places(source):
        cities = places.read_places(source, found)
        if degrees := places.in_degrees(source, found, cities):
            logging.getLogger(__name__).warning(
                f"{source}: if x and y are degrees, give {as_flag(degrees)} for kilometres"
            )
        return cities, found.account()
    matrices.check_not_pairs(table)
    matrices.check_not_distances(str(source), table)
    cities = places.read_places(source, found := places.guessed_places(source))
    _remark_on_guess(source, cities, found)
    return cities, f"{found.account()} (a guess, which --columns settles)"


def _remark_on_guess(source: Input, cities: Cities, found: Columns) -> None:
    """Bare pairs of numbers are points. Unknown headings and named places leave more doubt."""
    words = [i for i, cell in enumerate(found.rows[0][1]) if is_word(cell)]
    if "x" not in found.places or not (found.own[1] or words):
        return
    sizes, x, y = np.abs(cities.plane()).max(axis=0), found.places["x"], found.places["y"]
    degrees = 1 < sizes.max() <= 180 and sizes.min() <= 90 and np.any(cities.plane() % 1)
    axes = list(GLOBE)[:: 1 if sizes[0] <= 90 else -1] if degrees else PLANE
    flag = as_flag(dict(zip([*axes, "name"], [x, y, *words], strict=False)))
    if degrees or found.own[1]:
        logging.getLogger(__name__).warning(
            f"{source}: the guess is that {found.called(x)} and {found.called(y)} are x and y; "
            f"if they are{' degrees' if degrees else ''}, give {flag}"
        )
