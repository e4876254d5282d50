"""Splits a table, as a spreadsheet or a person saves it, into cells."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxseq._support.errors import InputError
from jaxseq.files.disk import FORMULA_STARTS, Lines
from jaxseq.files.numerals import Rows, count_numbers, is_number, is_sum, plain_numbers

MAX_TITLE_LINES = 20

_SEPARATORS = "\t; ,"  # In order of preference: a later one may well stand inside a cell.
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 50, 2000
_SUMMED_COLUMNS = 10  # The most that are added up to recognise a row of totals.
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+(?: [(\[]\S*[)\]](?!\S))?)')  # "a b" and x (km) are one.
_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_TOTAL = re.compile(r"\b((grand |sub)?totals?|sum)\b:?", re.IGNORECASE)


class Table(NamedTuple):
    """The rows that hold something. A space as `separator` stands for any white space."""

    rows: Rows
    separator: str
    decimal: str | None

    def joined(self, cells: list[str]) -> list[str]:
        """Between spaces, takes words that follow one another for one cell, as in New York."""
        if self.separator != " " or not any(map(is_number, cells)):
            return cells
        runs = itertools.groupby(cells, is_word)
        return [cell for words, run in runs for cell in ([" ".join(run)] if words else run)]

    def plain(self, rows: Rows, small: bool = False) -> Rows:
        """`plain_numbers`, for some of this table's cells."""
        return plain_numbers(rows, self.decimal, self.separator, small)

    def without_extras(self, rows: Rows) -> Rows:
        """Leaves out comments and a last row of totals."""
        rows = [row for row in rows if not self._is_comment(row[1])]
        return rows[:-1] if rows and self._ends_in_totals(rows) else rows

    def _is_comment(self, cells: list[str]) -> bool:
        """A row such as `#1,0,0` is data."""
        if not cells[0].startswith("#"):
            return False
        spaced = cells[0].startswith("# ") or (cells[0] == "#" and self.separator == " ")
        return spaced or not count_numbers(cells)

    def _ends_in_totals(self, rows: Rows) -> bool:
        """A row that starts with "Total" alone is taken at its word; any other must add up."""
        last = rows[-1][1]
        if _TOTAL.fullmatch(next(filter(None, last), "")):
            return True
        labelled = any(map(_TOTAL.search, last))
        unnamed = not last[0] and not any(map(is_word, last)) and is_word(rows[-2:][0][1][0])
        if not labelled and not unnamed:
            return False
        order = -1 if self.separator == " " else 1  # Between spaces, a name may be several cells.
        totals, *above = (cells[::order] for _, cells in reversed(rows))
        places = [i for i, cell in enumerate(totals) if is_number(cell)][:_SUMMED_COLUMNS]
        sums = sum(is_sum(totals[i], [row[i] for row in above if i < len(row)]) for i in places)
        return sums >= min(2, len(places))


def split_table(name: str, lines: Lines, decimal: str | None) -> Table:
    """Finds the separator and splits at it. Empty rows, and empty columns on the left, go."""
    sample = [line[:_SAMPLE_CHARACTERS] for _, line in lines[-_SAMPLE_LINES:]]
    separator = _separator(sample)
    records = _records(name, lines, separator)
    rows = [(f"{name}, line {number}", cells) for number, cells in records if any(cells)]
    if separator == "\t" and _is_aligned([cells for _, cells in rows[-_SAMPLE_LINES:]]):
        rows = [(where, [cell for cell in cells if cell]) for where, cells in rows]
    if rows and not rows[-1][1][0]:
        wide = (cells for _, cells in rows if len(cells) - cells.count("") > 1)
        margin = min((next(i for i, c in enumerate(cells) if c) for cells in wide), default=0)
        rows = [(where, cells[margin:] or cells) for where, cells in rows]
    return Table(rows, separator, decimal)


def is_word(cell: str) -> bool:
    """Whether a cell has a letter, and is not a number with an exponent."""
    return any(map(str.isalpha, cell)) and not is_number(cell)


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells at the end."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def counts_up(cells: Sequence[str]) -> bool:
    """Whether these are 0, 1, 2... or 1, 2, 3..."""
    return any(all(cell == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1))


def as_names(cells: Sequence[str]) -> tuple[str, ...] | None:
    """Each cell as a line that is safe to print, or its row's index if it is empty."""
    names = [unicodedata.normalize("NFC", _CONTROLS.sub(" ", cell)).strip() for cell in cells]
    guarded = tuple(f"'{start}" for start in FORMULA_STARTS)  # As `write_csv` leaves them.
    names = [name[1:] if name.startswith(guarded) else name for name in names]
    return tuple(name or str(i) for i, name in enumerate(names)) if any(names) else None


def _separator(sample: list[str]) -> str:
    """The first that gives about as many rows with two numbers as any; failing that, two cells."""
    split = {
        mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in sample]
        for mark in "\t;,"
    }
    split[" "] = [
        words
        for line, words in zip(sample, map(_words, sample), strict=True)
        if all(not re.search("[,;]", x) or is_number(x) or f'"{x}"' in line for x in words)
    ]
    for measure in (lambda cells: count_numbers([cell.strip() for cell in cells]), len):
        scores = [sum(measure(cells) > 1 for cells in split[mark]) for mark in _SEPARATORS]
        for mark, score in zip(_SEPARATORS, scores, strict=True):
            if 2 * score > max(scores):
                return mark
    return " "


def _words(line: str) -> list[str]:
    if '"' in line or "(" in line or "[" in line:
        return [quoted or bare for quoted, bare in _WORD.findall(line)]
    return line.split()


def _records(name: str, lines: Lines, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells. A quoted cell may go on over several lines."""
    if separator == " ":
        yield from ((number, _words(line)) for number, line in lines)
        return
    texts = (f"{line}\n" for _, line in lines)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
    while (start := reader.line_num) < len(lines):
        number, line = lines[start]
        try:
            cells = next(reader)
        except csv.Error as error:
            if reader.line_num > start + 1 or line.count('"') % 2:
                raise InputError(f"{name}, line {number}: a quote is not closed") from None
            if len(line) > csv.field_size_limit():
                raise InputError(f"{name}, line {number}: {error}") from None
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if separator == "\t" and len(cells) == 1 and all(map(is_number, line.split())):
            cells = line.split()
        yield number, [cell.strip() for cell in cells]


def _is_aligned(rows: list[list[str]]) -> bool:
    """Whether several tabs only line the columns up, and do not stand for empty cells."""
    rows = [cells for cells in rows if count_numbers(cells) > 1]
    if len(set(map(len, rows))) < 2:  # A spreadsheet writes as many tabs on every line.
        return False
    filled = {len(cells) - cells.count("") for cells in rows}
    places = {tuple(i for i, cell in enumerate(cells) if is_number(cell)) for cells in rows}
    # A table of distances with an empty diagonal has its gap in another place on every row.
    diagonal = len(places) == len(rows) > 2 and all(cells.count("") <= 1 for cells in rows)
    return len(filled) == 1 and len(places) > 1 and not diagonal
