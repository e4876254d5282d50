"""Tables as spreadsheets save them."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from jaxseq.errors import InputError

Rows = list[tuple[str, list[str]]]
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")


def split_rows(path: Path, lines: Sequence[tuple[int, str]]) -> Rows:
    """Each line's name in a message, and its cells. Lines of empty cells are left out.

    The first line decides between semicolons, tabs, commas and spaces. Between semicolons, a comma
    in a number is its decimal point.
    """
    named = [(f"{path}, line {number}", line) for number, line in lines if line.strip(",; \t")]
    delimiter = next((mark for mark in ";\t," if named and mark in named[0][1]), None)
    return [(where, _cells(line, delimiter, where)) for where, line in named]


def _cells(line: str, delimiter: str | None, where: str) -> list[str]:
    if delimiter is None:
        return line.split()
    try:
        [cells] = csv.reader([line.rstrip(delimiter)], delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"{where}: {error}") from None
    cells = [cell.strip() for cell in cells]
    if delimiter != ";":
        return cells
    return [cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell for cell in cells]
