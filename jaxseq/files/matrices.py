"""Square tables of distances."""

import collections
import re

from jaxseq._support.errors import InputError
from jaxseq.files.disk import excerpt
from jaxseq.files.numerals import Rows, count_numbers
from jaxseq.files.tables import (
    MAX_TITLE_LINES,
    Table,
    as_names,
    counts_up,
    is_word,
    trimmed,
)

_ZERO = re.compile(r"-?0[0.,]*([eE][-+]?0+)?")
_SPOILT_NUMBER = re.compile(r"\d|^#.|^(nan?|n/a|inf)$", re.IGNORECASE)


def square_table(table: Table) -> tuple[Rows, tuple[str, ...] | None] | None:
    """The distances between 3 places or more, and their names; None if this is no such table.

    Names may stand above and to the left, under titles. A place's distance to itself must be the
    same for all, or be left empty, and comes back as 0. An empty half mirrors the other.
    """
    rows = _in_order(_rows(table))
    width = max((len(cells) for _, cells in rows[-2:]), default=0)
    # The last shape is a lower half with names, which leaves its last column empty.
    for size, margin in ((width, 0), (width - 1, 1), (width, 1)):
        if size < 3 or not 0 <= len(rows) - size <= MAX_TITLE_LINES + 1:
            continue
        above, body = [cells for _, cells in rows[:-size]], [cells for _, cells in rows[-size:]]
        diagonal = {"".join(cells[margin + i : margin + i + 1]) for i, cells in enumerate(body)}
        if len(diagonal) > 1 and not all(map(_ZERO.fullmatch, diagonal)):
            continue
        labels = ["".join(cells[:1]) for cells in body]
        if not (_is_margin(labels, above) if margin else _is_all_data(labels, above)):
            continue
        if any(len(cells) > margin + size for cells in body):
            continue
        square = _completed([[*cells[margin:], *[""] * size][:size] for cells in body])
        numbers = [(where, cells) for (where, _), cells in zip(rows[-size:], square, strict=True)]
        headers = [cells for cells in above if len(set(cells)) == len(cells) == size]
        return table.plain(numbers), as_names(labels if margin else [[], *headers][-1])
    return None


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
    raise InputError(
        f"{name}: {len(rows)} rows of {width} cells; a table of distances is square, with one "
        "number all along its diagonal, and a table of points needs a header or --columns"
    )


def _rows(table: Table) -> Rows:
    """None of them if the table is far too long to be square."""
    widest = max((len(cells) for _, cells in table.rows[-3:]), default=0)
    if len(table.rows) > widest + 2 * MAX_TITLE_LINES:
        return []
    rows = table.without_extras(table.rows)
    return [(where, trimmed(table.joined(cells))) for where, cells in rows]


def _in_order(rows: Rows) -> Rows:
    """Where each row's name also heads a column, takes those columns in the rows' order."""
    for start, (where, header) in enumerate(rows[: MAX_TITLE_LINES + 1]):
        body, column = rows[start + 1 :], {cell: i for i, cell in enumerate(header) if i}
        labels = ["".join(cells[:1]) for _, cells in body]
        if len(set(labels)) == len(labels) > 2 and all(x in column and is_word(x) for x in labels):
            order = [0, *(column[label] for label in labels)]
            if all(len(cells) <= len(header) for _, cells in body):
                return [
                    (at, trimmed(["".join(cells[i : i + 1]) for i in order]))
                    for at, cells in [(where, header), *body]
                ]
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


def _completed(square: list[list[str]]) -> list[list[str]]:
    """Fills in the diagonal, and a half that is empty or all zeros."""
    size = len(square)
    for upper in (True, False):
        halves = [range(i + 1, size) if upper else range(i) for i in range(size)]
        cells = (square[i][j] for i, half in enumerate(halves) for j in half)
        if all(not cell or _ZERO.fullmatch(cell) for cell in cells):
            for i, half in enumerate(halves):
                for j in half:
                    square[i][j] = square[j][i]
            break
    for i in range(size):
        square[i][i] = "0"
    return square
