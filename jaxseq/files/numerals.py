"""Numbers as people write them in tables: with a decimal point or comma, and grouped digits."""

import itertools
import math
import re
from collections.abc import Sequence

from jaxseq._support.errors import InputError
from jaxseq.files.disk import excerpt

Rows = list[tuple[str, list[str]]]  # Each row's file and line, for a message, and its cells.

_SIGN, _EXPONENT = "[-+\u2212]?", r"([eE][-+]?\d+)?"
_GAPS = " '\u2019\xa0\u202f"  # These only ever group digits.
_GROUPED = {mark: rf"[1-9]\d{{0,2}}([{mark}{_GAPS}]\d{{3}})+" for mark in ".,"}
_FORMS = {
    "point": re.compile(rf"{_SIGN}((\d+|{_GROUPED[',']})(\.\d*)?|\.\d+){_EXPONENT}"),
    "comma": re.compile(rf"{_SIGN}(\d+|{_GROUPED['.']})(,\d+)?{_EXPONENT}"),
}
_TO_PLAIN = {
    "point": str.maketrans("\u2212", "-", f",{_GAPS}"),
    "comma": str.maketrans("\u2212,", "-.", f".{_GAPS}"),
}
_MARKS = {"point": ".", "comma": ","}
_PLAIN = re.compile(r"[-+.\deE]*")
_WHOLE = re.compile(rf"{_SIGN}[1-9]\d*")


def is_number(cell: str) -> bool:
    """Whether this is a number with either decimal mark."""
    return bool(_FORMS["point"].fullmatch(cell) or _FORMS["comma"].fullmatch(cell))


def count_numbers(cells: Sequence[str]) -> int:
    """How many of the cells are numbers."""
    return sum(map(is_number, cells))


def is_sum(total: str, cells: Sequence[str]) -> bool:
    """Whether, with either decimal mark, two numbers or more add up to `total` but for rounding."""
    for name, form in _FORMS.items():
        fitting = filter(form.fullmatch, [total, *cells])
        numbers = [float(cell.translate(_TO_PLAIN[name])) for cell in fitting]
        readable = form.fullmatch(total) and len(numbers) > 2
        if readable and math.isclose(numbers[0], sum(numbers[1:]), rel_tol=0.01):
            return True
    return False


def plain_numbers(rows: Rows, decimal: str | None, separator: str, small: bool = False) -> Rows:
    """Rewrites numbers as Python reads them, and leaves any other cell as it is.

    Args:
        rows: of cells that should all be numbers.
        decimal: "point" or "comma". By default the cells must show which it is.
        separator: of the cells. Semicolons and tabs are usual where commas are decimal.
        small: whether every number is under 1000, so that a mark can only be decimal.
    """
    pointed = (cell for _, cells in rows for cell in cells if "." in cell)
    shown = separator in " ," or not all(map(_FORMS["comma"].fullmatch, pointed))
    if (decimal == "point" or (shown and not decimal)) and all(
        _PLAIN.fullmatch("".join(cells)) for _, cells in rows
    ):
        return rows
    forms = {
        cell: [name for name, form in _FORMS.items() if form.fullmatch(cell)]
        for _, cells in rows
        for cell in cells
    }
    unclear = {c for c, fits in forms.items() if len(fits) == 2 and ("." in c or "," in c)}
    chosen = decimal or _shown_decimal(rows, forms, unclear, separator)

    def plain(cell: str, where: str) -> str:
        if not (fits := forms[cell]):
            return cell
        if decimal and decimal not in fits:
            raise InputError(f"{where}: {excerpt(cell)} is no number with a decimal {decimal}")
        form = fits[0]
        if cell in unclear and small and not decimal:
            form = "comma" if "," in cell else "point"
        elif cell in unclear and chosen:
            form = chosen
        elif cell in unclear:
            readings = " or ".join(cell.translate(table) for table in _TO_PLAIN.values())
            raise InputError(
                f"{where}: {excerpt(cell)} is unclear, as it may be {readings}; "
                "give --decimal point or --decimal comma"
            )
        return cell.translate(_TO_PLAIN[form])

    return [(where, [plain(cell, where) for cell in cells]) for where, cells in rows]


def _shown_decimal(
    rows: Rows, forms: dict[str, list[str]], unclear: set[str], separator: str
) -> str | None:
    """The decimal mark for the `unclear` cells, such as 1,234, if the other cells settle it."""
    marks = {name for name, mark in _MARKS.items() if any(mark in cell for cell in unclear)}
    clear = {cell: fits[0] for cell, fits in forms.items() if len(fits) == 1}
    if shown := set(clear.values()):
        # In a table typed by hand, 1.530 beside 2,5 need not be in the thousands.
        grouped = any(cell.count(".") + cell.count(",") > 1 for cell in clear)
        return shown.pop() if len(shown) == 1 and (marks == shown or grouped) else None
    if separator == ";":  # 950 beside 1.200 looks like thousands.
        return marks.pop() if len(marks) == 1 and not any(map(_WHOLE.fullmatch, forms)) else None
    # What writes 1.200 for 1.2 would not write a bare 950 in the same column.
    columns = itertools.zip_longest(*(cells for _, cells in rows), fillvalue="")
    padded = {cell for cell in unclear if cell.endswith("0") and separator == "\t"}
    mixed = padded and any(padded & set(x) and any(map(_WHOLE.fullmatch, x)) for x in columns)
    return None if "comma" in marks or mixed else "point"
