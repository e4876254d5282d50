"""Numbers as people write them: with a decimal point or comma, grouped digits, and units."""

import itertools
import logging
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from jaxseq._support.errors import InputError
from jaxseq.files.disk import excerpt, parse_numbers

Rows = list[tuple[str, list[str]]]  # Each row's file and line, for a message, and its cells.

_MAX_DECIMALS = 100
_MONEY = "$\xa2-\xa5\u20a0-\u20bf"  # The signs of currencies.
_SIGN, _UNIT = rf"[-+\u2212]?([{_MONEY}]\s?)?", rf"([eE][-+]?\d+)?(\s?[{_MONEY}])?"
_GAPS = " '\u2019\xa0\u202f"  # These only ever group digits.
_GROUPED = {mark: rf"[1-9]\d{{0,2}}([{mark}{_GAPS}]\d{{3}})+" for mark in ".,"}
_FORMS = {
    "point": re.compile(rf"{_SIGN}((\d+|{_GROUPED[',']})(\.\d*)?|\.\d+){_UNIT}"),
    "comma": re.compile(rf"{_SIGN}(\d+|{_GROUPED['.']})(,\d+)?{_UNIT}"),
}
_MARKS = {"point": ".", "comma": ","}
_PLAIN = re.compile(r"[-+.\deE]*")
_WHOLE = re.compile(rf"{_SIGN}[1-9]\d*{_UNIT}")
_PART = r"(\d+(?:[.,]\d*)?(?:E[-+]\d\d?)?)\s?"
_ANGLE = re.compile(  # As in -4.6°, 4.6 W, W4.6 and 4°36'0"W.
    rf"([NSEW]?)\s?([-+\u2212]?){_PART}"
    rf"(?:[°º˚]\s?(?:{_PART}['\u2019\u2032]\s?(?:{_PART}(?:''|[\"\u201d\u2033]))?)?)?\s?([NSEW]?)",
    re.IGNORECASE,
)
DEGREES = re.compile(r".*[°º˚].*|.*[.,]\d+\s?[NSEW]|[NSEW]\s\d+[.,].*")  # Unlike a name, as S1.


def is_number(cell: str) -> bool:
    """Whether this is a number with either decimal mark, or plainly an angle."""
    number = _FORMS["point"].fullmatch(cell) or _FORMS["comma"].fullmatch(cell)
    return bool(number or (_ANGLE.fullmatch(cell) and DEGREES.fullmatch(cell)))


def count_numbers(cells: Sequence[str]) -> int:
    """How many of the cells are numbers."""
    return sum(map(is_number, cells))


def readings(cells: Sequence[str]) -> list[list[float]]:
    """For each decimal mark, the cells as numbers; 0 for one that is none."""
    return [
        [float(_plain(cell, name)) if form.fullmatch(cell) else 0.0 for cell in cells]
        for name, form in _FORMS.items()
    ]


def parse_amount(word: str, kind: str, where: str) -> Fraction:
    """Reads a plain number exactly. `kind` and `where` are for a message."""
    parse_numbers([word], where)
    try:
        number = Decimal(word)
    except ArithmeticError:
        number = None  # The exponent is too long for a decimal.
    if number is None or abs(int(number.as_tuple().exponent)) > _MAX_DECIMALS:
        raise InputError(f"{where}: {excerpt(word)} is over the limit of {_MAX_DECIMALS} decimals")
    if number < 0:
        raise InputError(f"{where}: the {kind} {excerpt(word)} is negative")
    return Fraction(number)


def parse_degrees(cell: str, letters: str, where: str) -> float:
    """An angle, whose `letters` are "NS" or "EW". It is too small for a mark to group digits."""
    if not (match := _ANGLE.fullmatch(cell)):
        return parse_numbers([cell], where)[0]
    before, sign, *parts, after = match.groups("0")
    whole, minutes, seconds = (float(part.replace(",", ".")) for part in parts)
    letter, negative = (before + after).upper(), sign not in "+"
    if (
        letter not in ("", *letters)
        or (negative and letter == letters[0])
        or max(minutes, seconds) > 60
    ):
        raise InputError(f"{where}: {excerpt(cell)} is no angle to the {' or '.join(letters)}")
    angle = whole + minutes / 60 + seconds / 3600
    return -angle if negative or letter == letters[1] else angle


def plain_numbers(
    rows: Rows, decimal: str | None, separator: str, hints: Rows | None = None
) -> Rows:
    """Rewrites numbers as Python reads them, and leaves any other cell as it is.

    Args:
        rows: of cells that should all be numbers.
        decimal: "point" or "comma". By default the cells must show which it is.
        separator: of the cells. Semicolons and tabs are usual where commas are decimal.
        hints: other cells of the table, which may show the mark if these do not.
    """
    pointed = (cell for _, cells in rows for cell in cells if "." in cell)
    shown = decimal == "point" or (not decimal and separator == ",")
    shown |= not decimal and not all(map(_FORMS["comma"].fullmatch, pointed))
    if shown and all(_PLAIN.fullmatch("".join(cells)) for _, cells in rows):
        return rows
    places = {cell: where for where, cells in reversed(rows) for cell in cells}
    forms = {cell: _fits(cell) for cell in places}
    for column in _columns(rows):
        signs = set(re.findall(f"[{_MONEY}]", "".join(column)))
        if len(signs) > 1:
            raise InputError(f"{rows[0][0]}: this column mixes {' and '.join(sorted(signs))}")
    unclear = [
        c for _, cells in rows for c in cells if len(forms[c]) == 2 and ("." in c or "," in c)
    ]
    chosen = decimal
    if unclear and not decimal:
        if all(len(fits) != 1 for fits in forms.values()):
            forms |= {cell: _fits(cell) for _, cells in (hints or [])[:1000] for cell in cells}
        chosen, guessed = _decimal(rows, forms, set(unclear), separator)
        either = " or ".join(_plain(unclear[0], name) for name in _FORMS)
        doubt = f"{places[unclear[0]]}: {excerpt(unclear[0])} is unclear, as it may be {either}"
        if chosen is None:
            raise InputError(doubt, "give --decimal point or --decimal comma", "decimal")
        if guessed:
            logging.getLogger(__name__).warning(f"{doubt}; the guess is --decimal {chosen}")

    def plain(cell: str, where: str) -> str:
        if (fits := forms[cell]) and decimal and decimal not in fits:
            raise InputError(f"{where}: {excerpt(cell)} is no number with a decimal {decimal}")
        return _plain(cell, chosen if chosen in fits else fits[0]) if fits else cell

    return [(where, [plain(cell, where) for cell in cells]) for where, cells in rows]


def parse_capacity(value: float | str, rows: Rows, decimal: str | None) -> Fraction:
    """`--capacity`, by the rules for cells. The table's `rows` may show what its mark means."""
    text = str(value).strip()
    if isinstance(value, str) and len(fits := _fits(text)) == 1:
        text = _plain(text, fits[0])
    elif isinstance(value, str):
        [(_, [text])] = plain_numbers([("--capacity", [text])], decimal, " ", rows)
    return parse_amount(text, "capacity", "--capacity")


def _fits(cell: str) -> list[str]:
    return [name for name, form in _FORMS.items() if form.fullmatch(cell)]


def _plain(cell: str, decimal: str) -> str:
    mark = _MARKS[decimal]
    return re.sub(rf"[^-+\deE{mark}]", "", cell.replace("\u2212", "-")).replace(mark, ".")


def _columns(rows: Rows) -> list[tuple[str, ...]]:
    return list(itertools.zip_longest(*(cells for _, cells in rows), fillvalue=""))


def _decimal(
    rows: Rows, forms: dict[str, list[str]], unclear: set[str], separator: str
) -> tuple[str | None, bool]:
    """The decimal mark in `unclear` cells such as 1,234, or None; and whether it is a guess."""
    marks = {name for name, mark in _MARKS.items() if any(mark in cell for cell in unclear)}
    clear = {cell: fits[0] for cell, fits in forms.items() if len(fits) == 1}
    if shown := set(clear.values()):
        # In a table typed by hand, 1.530 beside 2,5 need not be in the thousands.
        grouped = any(cell.count(".") + cell.count(",") > 1 for cell in clear)
        return shown.pop() if len(shown) == 1 and (marks == shown or grouped) else None, False
    whole = set(filter(_WHOLE.fullmatch, forms))
    if separator == ";":  # 950 beside 1.200 looks like thousands.
        return marks.pop() if len(marks) == 1 and not whole else None, True
    # So it does in one column between tabs, where 1.200 for 1.2 would not stand by a bare 9.
    for column in map(set, _columns(rows) if separator == "\t" else []):
        padded = any(cell.endswith("0") for cell in unclear & column)
        if unclear & column and any(padded or len(cell) > 2 for cell in whole & column):
            return None, True
    return None if "comma" in marks else "point", bool(whole) and separator != ","
