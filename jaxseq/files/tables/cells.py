"""Splits a table, as a spreadsheet or a person saves it, into cells."""

import csv
import dataclasses
import functools
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from jaxseq._support.errors import InputError
from jaxseq.files.cities import MAX_POINTS
from jaxseq.files.disk import FORMULA_STARTS, Lines
from jaxseq.files.tables.numerals import Rows, count_numbers, is_number, plain_numbers, readings

MAX_TITLE_LINES = 20
MAX_ROWS = MAX_POINTS + 1000
TOTAL = re.compile(r"\b((grand |sub[- ]?)?totals?|sum|(zwischen)?summe|gesamt)\b:?", re.IGNORECASE)

_SEPARATORS = "\t; ,"  # In order of preference: a later one may well stand inside a cell.
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 50, 2000
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+(?: [(\[]\S*[)\]](?!\S))?)')  # "a b" and x (km) are one.
_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_SUBTOTAL = re.compile(r"(grand |sub[- ]?)totals?\b.*|zwischensumme.*", re.IGNORECASE)


@dataclasses.dataclass(eq=False)
class Table:
    """Lines that are split when they are needed. A space as `separator` is any white space."""

    name: str
    lines: Lines
    separator: str
    decimal: str | None
    noun: str = "line"  # What a message calls one of them.
    square: Sequence[str] | None = None  # If it is known to hold just distances: any names.
    guess: str = ""  # A remark to make if this table is used.

    @functools.cached_property
    def top(self) -> Rows:
        """The first rows, among which the header is. A data set's endless line is cut short."""
        lines = [(number, line[: 2**19]) for number, line in self.lines[:10_000]]
        return list(itertools.islice(self.split(lines), MAX_TITLE_LINES + 1))

    @functools.cached_property
    def rows(self) -> Rows:
        """Those that hold something, without empty columns on the left."""
        rows = list(self.split(self.lines))
        if self.separator == "\t" and _is_aligned([cells for _, cells in rows[-_SAMPLE_LINES:]]):
            rows = [(where, [cell for cell in cells if cell]) for where, cells in rows]
        if rows and not rows[-1][1][0]:
            wide = (cells for _, cells in rows if len(cells) - cells.count("") > 1)
            margin = min((next(i for i, c in enumerate(cells) if c) for cells in wide), default=0)
            rows = [(where, x[margin:] if any(x[margin:]) else x) for where, x in rows]
        return rows

    def split(self, lines: Lines) -> Iterator[tuple[str, list[str]]]:
        """The rows in some of the lines."""
        for number, cells in _records(self.name, lines, self.separator):
            if any(cells):
                yield f"{self.name}, {self.noun} {number}", cells

    def joined(self, cells: list[str]) -> list[str]:
        """Between spaces, takes words that follow one another for one cell, as in New York."""
        if self.separator != " " or not any(map(is_number, cells)):
            return cells
        runs = itertools.groupby(cells, is_word)
        return [cell for words, run in runs for cell in ([" ".join(run)] if words else run)]

    def plain(self, rows: Rows, hints: Rows | None = None) -> Rows:
        """`plain_numbers`, for some of this table's cells."""
        return plain_numbers(rows, self.decimal, self.separator, hints)

    def data(self, rows: Rows, amounts: bool = False) -> Rows:
        """Leaves out comments and totals.

        A row with a word such as "total", or with no name, is one if it adds up the rows since the
        last total, or all of them. Among `amounts`, a "Total" need only be larger than each.
        """
        rows = [row for row in rows if not self._is_comment(row[1])]
        order = -1 if self.separator == " " else 1  # Between spaces, a name may be several cells.
        kept: Rows = []
        start, named = 0, any(is_word(cells[0]) for _, cells in rows[:3])
        for index, (where, cells) in enumerate(rows):
            unnamed = named and not cells[0] and not any(map(is_word, cells))
            if unnamed or TOTAL.search(" ".join(cells)):
                label, outer = next(filter(None, cells)), index == 0 or index >= len(rows) - 3
                groups = [kept[start:]] if len(kept) < start + 1000 else []
                groups += [kept or rows[1:]] if outer else []
                parts = ([x[::order] for _, x in group] for group in groups if len(group) > unnamed)
                plain = bool(TOTAL.fullmatch(label))
                sums = (_adds_up(cells[::order], x, amounts and plain and outer) for x in parts)
                empty = plain and sum(any(map(str.isalnum, cell)) for cell in cells) == 1
                if _SUBTOTAL.fullmatch(label) or empty or any(sums):
                    start = len(kept)
                    continue
            kept.append((where, cells))
        return kept

    def _is_comment(self, cells: list[str]) -> bool:
        """A row such as `#1,0,0` or `# 1 Main St,0,0` is data."""
        if not cells[0].startswith("#"):
            return False
        lone = cells[0] == "#" and self.separator == " "
        return lone or count_numbers(cells) < 1 + cells[0].startswith("# ")


def find_separator(lines: Lines) -> str:
    """The first that gives about as many rows with two numbers as any; failing that, two cells."""
    sample = [line[:_SAMPLE_CHARACTERS] for _, line in lines[-_SAMPLE_LINES:]]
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


def as_line(cells: Iterable[object]) -> str:
    """Cells as one line of a CSV file, quoted where they need it."""
    texts = (" ".join(str(cell).split()).replace('"', '""') for cell in cells)
    return ",".join(f'"{text}"' if "," in text or '"' in text else text for text in texts)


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


def _adds_up(total: list[str], parts: list[list[str]], roughly: bool) -> bool:
    """Whether most of its first ten numbers are their columns' sums; or all, of a single part."""
    sums = []
    for i in [i for i, cell in enumerate(total) if is_number(cell)][:10]:
        either = readings([total[i], *(cells[i] for cells in parts if i < len(cells))])
        fits = (math.isclose(x, sum(rest), rel_tol=0.01) for x, *rest in either if x or any(rest))
        sums.append(any(fits) or (roughly and any(x > max(rest, default=0) for x, *rest in either)))
    return 2 * sum(sums) > len(sums) and (all(sums) or (len(parts) > 1))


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
