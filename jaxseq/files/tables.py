"""Tables as spreadsheets save them."""

import collections
import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from jaxseq.errors import InputError
from jaxseq.files.disk import excerpt

Lines = Sequence[tuple[int, str]]
Rows = list[tuple[str, list[str]]]  # Each row's file and line, for a message, and its cells.

_MAX_TITLE_LINES = 20
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_ZERO = re.compile(r"-?0[0.,]*([eE][-+]?0+)?")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def named_columns(path: Path, lines: Lines, names: Mapping[str, str]) -> Rows | None:
    """The rows under a header, cut down to some columns of numbers; None if no header has them.

    Title lines above the header are skipped, and so is a last row that is labelled as the total.

    Args:
        path: for messages.
        lines: from `read_lines`.
        names: each column's name, and a pattern for its heading.
    """
    for start in range(min(len(lines), _MAX_TITLE_LINES)):
        for where, header in _split(path, lines[start : start + 1]):
            found = {
                name: [i for i, cell in enumerate(header) if re.fullmatch(pattern, cell, re.I)]
                for name, pattern in names.items()
            }
            if all(found.values()):
                if twice := [name for name in names if len(found[name]) > 1]:
                    raise InputError(f"{where}: more than one column is named {twice[0]}")
                rows, columns = _split(path, lines[start:])[1:], [i for [i] in found.values()]
                if rows and any(map(_TOTAL.fullmatch, rows[-1][1])):
                    rows.pop()
                return _numbers(rows, columns, len(header), list(names), lines[start][1])
    return None


def all_columns(path: Path, lines: Lines, names: Sequence[str], labelled: bool = False) -> Rows:
    """The rows of a table that has these columns of numbers, no others and no header.

    If `labelled`, a column of words or of row numbers may come first, and a total last.
    """
    first, rows = lines[0][1] if lines else "", _split(path, lines)
    wider = labelled and len(rows) > 1 and len(rows[0][1]) == len(names) + 1
    if wider and _TOTAL.fullmatch(rows[-1][1][0]):
        rows.pop()
    skipped = int(bool(wider and any(_labels(["".join(cells[:1]) for _, cells in rows]))))
    width = skipped + len(names)
    return _numbers(rows, range(skipped, width), width, names, first)


def square_table(path: Path, lines: Lines) -> Rows | None:
    """The cells of a table of distances between 3 places or more; None if it is not one.

    Names may stand above and to the left, under up to 19 other lines. A place's distance to itself
    must be the same for all, or be left empty, and comes back as 0.
    """
    lines = [(number, line) for number, line in lines if line.strip(",; \t")]
    width = len(_split(path, lines[-2:])[0][1]) if len(lines) > 2 else 0
    for size in (width, width - 1):
        if size < 3 or not 0 <= len(lines) - size <= _MAX_TITLE_LINES:
            continue
        rows = [(where, cells[width - size :]) for where, cells in _split(path, lines[-size:])]
        diagonal = {"".join(cells[i : i + 1]) for i, (_, cells) in enumerate(rows)}
        alike = len(diagonal) == 1 or all(map(_ZERO.fullmatch, diagonal))
        if alike and not (size == width and _starts_with_names(rows)):
            rows = [(where, [*row[:i], "0", *row[i + 1 :]]) for i, (where, row) in enumerate(rows)]
            return _numbers(rows, range(size), size, [f"{size} distances"], lines[-size][1])
    return None


def check_not_distances(path: Path, lines: Lines) -> None:
    """Raises `InputError` at what spoils a table whose shape is nearly that of distances."""
    rows = _split(path, lines)
    widths = collections.Counter(len(cells) for _, cells in rows)
    width = max(widths, key=widths.__getitem__, default=0)
    if width < 4 or not max(3, width / 2) <= len(rows) <= width + 2 or "output" in rows[0][1]:
        return
    for where, cells in rows[1:]:
        if len(cells) != width:
            raise InputError(f"{where}: {len(cells)} cells, where the other rows have {width}")
    raise InputError(
        f"{path}: {len(rows)} rows of {width} cells; a table of distances is square, with one "
        "number all along its diagonal, and a table of points names its columns x and y"
    )


def _starts_with_names(rows: Rows) -> bool:
    """Whether the first column is words, or under an empty corner, the places' numbers."""
    corner, *column = ("".join(cells[:1]) for _, cells in rows)
    words, counted = _labels(column)
    return words or (not corner and counted)


def _labels(column: list[str]) -> tuple[bool, bool]:
    """Whether the cells are all words, and whether they count up from 0 or 1."""
    counts = [[str(start + i) for i in range(len(column))] for start in (0, 1)]
    return all(re.search(r"[^-+.,\deE]", cell) for cell in column), column in counts


def _delimiter(line: str) -> str | None:
    return next((mark for mark in ";\t," if mark in line.strip()), None)


def _split(path: Path, lines: Lines) -> Rows:
    """The first line decides between semicolons, tabs, commas and spaces."""
    lines = [(number, line) for number, line in lines if line.strip(",; \t")]
    delimiter = _delimiter(lines[0][1]) if lines else None
    if delimiter is None:
        return [(f"{path}, line {number}", line.split()) for number, line in lines]
    texts = (line.rstrip(delimiter) for _, line in lines)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=len(lines) > 1)
    try:
        rows = [(lines[reader.line_num - 1][0], cells) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {lines[reader.line_num - 1][0]}: {error}") from None
    return [(f"{path}, line {n}", [cell.strip() for cell in cells]) for n, cells in rows]


def _numbers(
    rows: Rows, columns: Sequence[int], width: int, names: Sequence[str], first_line: str
) -> Rows:
    """Picks the columns. Between semicolons, a comma in a number is its decimal point."""
    for where, cells in rows:
        # Between spaces, nothing shows which cell is the missing one.
        if not (max(columns) if _delimiter(first_line) else width - 1) < len(cells) <= width:
            hint = "; a data set is for 'jaxseq evaluate --data'" if "output" in cells else ""
            wanted = " and ".join(names)
            raise InputError(f"{where}: expected {wanted}, found {len(cells)} values{hint}")
    rows = [(where, [cells[i] for i in columns]) for where, cells in rows]
    every = [(where, cell) for where, cells in rows for cell in cells]
    if _delimiter(first_line) != ";" or not any(
        _DECIMAL_COMMA.fullmatch(cell) for _, cell in every
    ):
        return rows
    if any("." in cell for _, cell in every):
        for where, cell in every:
            if _THOUSANDS.fullmatch(cell):
                raise InputError(
                    f"{where}: {excerpt(cell)} is unclear in a table with both commas and points "
                    "in its numbers; save it without thousands separators"
                )
    return [
        (where, [c.replace(",", ".") if _DECIMAL_COMMA.fullmatch(c) else c for c in cells])
        for where, cells in rows
    ]
