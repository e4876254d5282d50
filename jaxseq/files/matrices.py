"""Distances as a square table, as half of one, or as a list of pairs."""

import collections
import itertools
import logging
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.arrays import in_range
from jaxseq.files.cities import Cities, named_cities
from jaxseq.files.disk import MAX_MAGNITUDE, excerpt, listed, parse_numbers
from jaxseq.files.tables.cells import MAX_TITLE_LINES, Table, as_names, counts_up, is_word, trimmed
from jaxseq.files.tables.columns import UNIT, Columns, Roles, as_flag, remark_on_rows
from jaxseq.files.tables.numerals import Rows, count_numbers, is_number

_KEY = r"[\W_]?([a-z]+[\W_]?)?(id|name|city|node|stop|code|no)"  # As in from_site_id.
_FROM, _TO = "(from|origin|orig|source|src|start|input)", "(to|dest(ination)?|target|dst|end)"
_NO_PLACE = r"(?!.*(time|date|lat|lon|lng|[\W_][xy]$))"
PAIRS: Roles = {
    role: (
        word,
        word + _KEY,
        rf"{_NO_PLACE}({word}[\W_].*|.*[\W_]{word})",
        rf"{letter}|[a-z_ ]+{i}",
    )
    for role, word, letter, i in (("from", _FROM, "i", 1), ("to", _TO, "j", 2))
} | {
    "distance": (
        rf"dist(ance)?{UNIT}",
        r"(.*[\W_])?(dist(ance)?|length|km|kilomet(re|er)s|miles|met(re|er)s)([\W_].*)?",
        r"(.*[\W_])?(cost|weight|time|duration|min(ute)?s?|sec(ond)?s?|hours)([\W_].*)?",
    ),
}
_LARGE = 300  # Places.
_ZERO = re.compile(r"-?0[0.,]*([eE][-+]?0+)?")
_SPOILT_NUMBER = re.compile(r"\d|^#.|^(nan?|n/a|inf)$", re.IGNORECASE)
_ENDLESS, _EMPTY = "1e999", "-"  # Unlike inf and null, neither can be taken for a name.
_NO_ROAD = dict.fromkeys(("inf", "+inf", "infinity", "\u221e"), _ENDLESS)
_NO_ROAD |= dict.fromkeys(("null", "none"), _EMPTY)
_log = logging.getLogger(__name__)

Square = tuple[Rows, tuple[str, ...] | None]  # The cells that hold distances, and the names.


def find_square(table: Table) -> Square | None:
    """The distances between 3 places or more, or 2 with names; None if this is no such table.

    Names may stand above, and in one or two columns to the left. A place's distance to itself must
    be the same for all, or be left empty.
    """
    rows = _in_order(_unstaggered(_filled_out(_rows(table))))
    width = max((len(cells) for _, cells in rows[-2:]), default=0)
    # A lower half with names and no diagonal leaves its last column empty.
    for size, margin in ((width, 0), (width - 1, 1), (width, 1), (width - 2, 2)):
        if size < 2 or not 0 <= len(rows) - size <= MAX_TITLE_LINES + 1:
            continue
        above, body = [cells for _, cells in rows[:-size]], [cells for _, cells in rows[-size:]]
        diagonal = {"".join(cells[margin + i : margin + i + 1]) for i, cells in enumerate(body)}
        if len(diagonal) > 1 and not all(map(_ZERO.fullmatch, diagonal)):
            continue
        labels = _labels(body, margin)
        ids = _labels(body, 1) if above and count_numbers(above[-1]) >= size else labels
        if not (_is_margin(ids, above) if margin else _is_all_data(labels, above)):
            continue
        headers = [cells[-size:] for cells in above if len(set(cells[-size:]) - {""}) == size]
        if 2 in (size, margin) and not (is_word(labels[0]) and (size > 2 or labels in headers)):
            continue
        if all(len(cells) <= margin + size for cells in body):
            square = [(where, [*row[margin:], *[""] * size][:size]) for where, row in rows[-size:]]
            return square, as_names(labels if margin else [[], *headers][-1])
    return None


def read_square(name: str, table: Table, square: Square) -> Cities:
    """The places of what `find_square` has found."""
    rows, names = square
    matrix = np.empty((len(rows), len(rows)))
    for i, (_, cells) in enumerate(rows):
        cells[i] = "0"
    for row, (where, cells) in zip(matrix, table.plain(rows), strict=True):
        row[:] = parse_distances(cells, where)
    above = itertools.takewhile(lambda row: row[0] != rows[0][0], table.top)
    where, header = [("", []), *above][-1]
    remark_on_rows(table, rows, where if len(header) >= len(rows) else "")
    known = {"", *map(str.casefold, names or header)}
    others = listed(excerpt(x) for x in header[1:] if x.casefold() not in known)
    if others and len(header) > len(rows) + 1:
        _log.warning(f"{table.name}: ignored {others}")
    cities = read_matrix(name, [where for where, _ in rows], matrix, names)
    widths = {where: len(table.joined(_without_words(cells))) for where, cells in table.rows}
    for row, (where, cells) in zip(matrix, rows, strict=True):
        if not cells[-1] and np.isinf(row[-1]) and widths[where] < widths[rows[-1][0]]:
            raise InputError(f"{where}: a number is missing")  # Its row is short of a cell.
    return cities


def parse_distances(cells: Sequence[str], where: str) -> list[float]:
    """NaN stands for a cell that is empty or null. What is too large for a sum is infinite."""
    distances = []
    for cell in (_NO_ROAD.get(cell.lower(), cell) for cell in cells):
        try:
            distance = float(cell)
        except ValueError:
            distance = np.nan
        if distance > MAX_MAGNITUDE:
            distance = np.inf
        elif not abs(distance) <= MAX_MAGNITUDE and cell not in ("", _EMPTY):
            parse_numbers([cell], where)  # It names the fault.
        distances.append(distance)
    return distances


def large_square(name: str, table: Table) -> Cities | None:
    """A large, full square of plain numbers, which NumPy reads without a string for each cell."""
    width = len(trimmed(table.top[-1][1])) if table.top else 0
    for margin in range(3 if width > _LARGE else 0):
        start = len(table.lines) - (size := width - margin)
        body = [(where, cells[margin:width]) for where, cells in table.top[max(start, 0) :]]
        if start < 0 or len({"".join(row[i : i + 1]) for i, (_, row) in enumerate(body)}) != 1:
            continue
        mark, gap = "." if table.separator == "," else ",", table.separator.strip(" ") or None
        texts = (line.rstrip(gap).replace(mark, ".") for _, line in table.lines[start:])
        labels: list[list[str]] = [[] for _ in range(margin)]
        keepers: Any = {i: lambda x, to=to: to.append(x) or 0 for i, to in enumerate(labels)}
        try:
            matrix = np.loadtxt(texts, np.float64, None, gap, keepers, max_rows=size, quotechar='"')
            sample = np.array([cells for _, cells in table.plain(body)], float)
        except ValueError:
            return None
        matrix = matrix[:, margin:]
        if not np.array_equal(matrix[: len(body)], sample) or matrix.shape != (size, size):
            return None
        if in_range(matrix) and not np.ptp(matrix.diagonal()):
            header = trimmed(table.top[start - 1][1])[-size:] if start else []
            for where, _ in table.top[: start - (len(header) == size)]:
                _log.warning(f"{where}: skipped")
            names = _labels([*zip(*labels, strict=True)], margin) or header * (len(header) == size)
            rows = [f"{table.name}, line {number}" for number, _ in table.lines[start:]]
            return read_matrix(name, rows, matrix, as_names(names))
    return None


def read_matrix(
    name: str, rows: list[str], matrix: np.ndarray, names: Sequence[str] | None
) -> Cities:
    """Clears the diagonal, and mirrors a half that is empty (NaN) or zero.

    Any other empty entry is a forbidden road, and becomes infinite. `rows` are for messages.
    """
    np.fill_diagonal(matrix, 0)
    for half in (matrix, matrix.T):
        if not any(np.nan_to_num(row[i:]).any() for i, row in enumerate(half)):
            if half[0, -1] == 0:
                _log.warning(f"{name}: half the distances are zero, and are taken from the rest")
            for i, row in enumerate(half):
                row[i:] = half[i:, i]
            break
    for where, row in zip(rows, matrix, strict=True):
        row[~(row <= MAX_MAGNITUDE)] = np.inf
        if (least := row.min()) < 0:
            raise InputError(f"{where}: {least:g} is out of range for distances")
    return named_cities(name, "EXPLICIT", None, matrix, names)


def read_pair_list(name: str, found: Columns) -> Cities:
    """Rows of from, to and distance. A pair that is given only one way is the same both ways."""
    index: dict[str, int] = {}
    roads: dict[tuple[int, ...], float] = {}
    distances = found.table.plain(found.cells("distance"))
    for (where, ends), (_, cells) in zip(found.cells("from", "to"), distances, strict=True):
        if not all(ends):
            raise InputError(f"{where}: a place is missing")
        pair = tuple(index.setdefault(end, len(index)) for end in as_names(ends) or ())
        [distance] = parse_distances(cells, where) if ends[0] != ends[1] else [0.0]
        distance = np.inf if np.isnan(distance) else distance
        if roads.setdefault(pair, distance) != distance or distance < 0:
            raise InputError(f"{where}: the distance is negative, or differs from an earlier row's")
    for (a, i), (b, j) in itertools.combinations(index.items(), 2):
        if (i, j) not in roads and (j, i) not in roads:
            cause = f"{found.table.name}: no distance from {excerpt(a)} to {excerpt(b)}"
            raise InputError(cause, "list every pair, and write inf for a forbidden road")
    if not roads:
        raise InputError(f"{found.table.name}: there are no points")
    matrix, (starts, stops) = np.zeros((len(index), len(index))), np.array(list(roads)).T
    matrix[stops, starts] = list(roads.values())
    matrix[starts, stops] = list(roads.values())
    return named_cities(name, "EXPLICIT", None, matrix, tuple(index))


def check_not_pairs(table: Table) -> None:
    """Raises `InputError` if two columns name the same few places again and again, as roads do."""
    rows = [cells[:10] for _, cells in table.rows[1:1000]]
    named = {
        i: set(column)
        for i, column in enumerate(zip(*rows, strict=False))
        if all(map(is_word, column)) and 1 < len(set(column)) < len(column)
    }
    for i, j in itertools.combinations(named, 2):
        apart = all(cells[i] != cells[j] for cells in rows) or len(named[i]) ** 2 == len(rows)
        if apart and len(named[i] ^ named[j]) <= 2 and named[i] & named[j]:
            number = next((k for k, cell in enumerate(rows[0]) if is_number(cell)), j + 1)
            flag = as_flag({"from": i, "to": j, "distance": number})
            cause = f"{table.name}: this looks like a list of roads, under unknown headings"
            raise InputError(cause, f"say what each column holds, as in {flag}", "columns")


def check_not_distances(name: str, table: Table) -> None:
    """Raises `InputError` at what spoils a table whose shape is nearly that of distances."""
    rows = [(where, cells) for where, cells in _rows(table) if count_numbers(cells) > 2]
    widths = collections.Counter(len(cells) for _, cells in rows)
    width = max(widths, key=widths.__getitem__, default=0)
    if width < 4 or not max(3, width / 2) <= len(rows) <= width + 2 or "output" in rows[0][1]:
        return
    if count_numbers(rows[-1][1]) == 3 and counts_up([cells[0] for _, cells in rows]):
        return  # An id, a name, x and y.
    for where, cells in rows[1:]:
        if len(cells) != width:
            raise InputError(f"{where}: {len(cells)} cells, where the other rows have {width}")
    if 0 <= (margin := width - len(rows)) <= 1:
        diagonal = [cells[margin + i] for i, (_, cells) in enumerate(rows)]
        [(usual, count)] = collections.Counter(diagonal).most_common(1)
        for (where, _), cell in zip(rows, diagonal, strict=True):
            if cell != usual and 2 * count > len(rows):
                raise InputError(
                    f"{where}: {excerpt(cell)} is on the diagonal, where others have "
                    + excerpt(usual)
                )
    cause = f"{name}: {len(rows)} rows of {width} cells; a table of distances is square"
    raise InputError(
        f"{cause}, with one number all along its diagonal",
        "a table of points needs a header or --columns",
        "columns",
    )


def _rows(table: Table) -> Rows:
    """None of them if the table is far too long to be square."""
    widest = max((len(cells) for _, cells in table.rows[-3:]), default=0)
    if len(table.rows) > widest + 2 * MAX_TITLE_LINES:
        return []
    rows = table.data([(where, _without_words(cells)) for where, cells in table.rows])
    return [(where, trimmed(table.joined(cells))) for where, cells in rows]


def _without_words(cells: list[str]) -> list[str]:
    return [_NO_ROAD.get(cell.lower(), cell) for cell in cells]


def _labels(body: Sequence[Sequence[str]], margin: int) -> list[str]:
    """The first column; or of two in the margin, the one with more words."""
    columns = [["".join(cells[i : i + 1]) for cells in body] for i in range(max(margin, 1))]
    return max(columns, key=lambda column: sum(map(is_word, column)))


def _filled_out(rows: Rows) -> Rows:
    """Gives a bare triangle of numbers the diagonal and the empty cells that it leaves out."""
    bare = [(where, cells) for where, cells in rows if count_numbers(cells[:3]) == len(cells[:3])]
    lengths = [len(cells) for _, cells in bare]
    rising = list(range(1, len(bare) + 1))
    triangle = len(bare) > 2 and bare == rows[-len(bare) :] and lengths in (rising, rising[::-1])
    if not triangle or counts_up([cells[0] for _, cells in bare]):
        return rows
    above, lower = rows[: -len(bare)], lengths == rising
    if len({cells[-lower] for _, cells in bare}) > 1:  # There is no diagonal.
        bare.insert(0 if lower else len(bare), (bare[0][0], []))
        bare = [(where, [*cells, "0"] if lower else ["0", *cells]) for where, cells in bare]
    return above + [(at, x if lower else [""] * i + x) for i, (at, x) in enumerate(bare)]


def _unstaggered(rows: Rows) -> Rows:
    """As in a road atlas, a named half may leave out the row and the column that would be empty."""
    for start, (at, [corner, *header]) in enumerate(rows[: min(len(rows) - 2, MAX_TITLE_LINES)]):
        body = rows[start + 1 :]
        labels, first = [cells[0] for _, cells in body], len(body[0][1])
        if first == 2 and header[1:] in (labels, labels[:-1]) and all(map(is_word, labels)):
            return [(at, [corner, header[0], *labels]), (at, header[:1]), *body]
        if header[:-1] == labels[1:] and header[-1] not in labels and not any(body[-1][1][1:-1]):
            body = [(where, [label, "", *cells]) for where, [label, *cells] in body]
            return [(at, [corner, labels[0], *header]), *body, (at, header[-1:])]
    return rows


def _in_order(rows: Rows) -> Rows:
    """Where each row's name also heads a column, takes just those columns, in the rows' order."""
    for start, side in itertools.product(range(min(len(rows), MAX_TITLE_LINES + 1)), range(3)):
        (at, header), *body = rows[start:]
        column = {heading.casefold(): i for i, heading in enumerate(header) if i != side}
        labels = ["".join(cells[side : side + 1]) for _, cells in body]
        order = [side, *(column.get(label.casefold(), side) for label in labels)]
        named = len(set(order)) == len(order) > 2 and all(map(is_word, labels))
        if named and all(len(cells) <= len(header) for _, cells in body):
            picked = [(where, trimmed(["".join(x[i : i + 1]) for i in order])) for where, x in body]
            return [(at, ["", *labels]), *picked]
    return rows


def _is_all_data(first: list[str], above: list[list[str]]) -> bool:
    """Whether the first column holds distances too, and no distances are left above."""
    if all(map(is_word, first[1:])) or (not first[0] and counts_up(first[1:])):
        return False
    titles = above[:-1] if above and counts_up(above[-1]) else above
    return all(count_numbers(cells) < len(first) for cells in titles)


def _is_margin(first: list[str], above: list[list[str]]) -> bool:
    """Whether the first column names the rows, and is not what is left of a spoilt table."""
    size = len(first)
    numeric = [i for i, cells in enumerate(above) if count_numbers(cells) >= size]
    if not numeric:
        return count_numbers(first) < size or counts_up(first)
    corner, ids = "".join(above[-1][:-size]), above[-1][-size:]
    named = len(above) > 1 and len(above[-2]) == size + 1
    same = ids == first and all(map(str.isdigit, ids)) and not _SPOILT_NUMBER.search(corner)
    return numeric == [len(above) - 1] and (counts_up(ids) or (same and not named))
