"""What a user gives as an instance: a file, standard input, a folder or an array."""

import contextlib
import dataclasses
import io
import itertools
import logging
import math
import numbers
import re
import zipfile
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq._support.reading_flags import READING_OPTIONS
from jaxseq.files.arrays import checked_floats, parse_npy
from jaxseq.files.disk import STANDARD_INPUT, Lines, naming, read_chunks, shown
from jaxseq.files.npz import parse_npz, split_places
from jaxseq.files.tables.cells import MAX_ROWS, Table, as_line, find_separator
from jaxseq.files.tables.nested import nested_table
from jaxseq.files.tables.numerals import Rows, parse_capacity
from jaxseq.files.tables.workbooks import workbook_lines
from jaxseq.files.text import read_lines

MAX_INSTANCE_BYTES = 2**29
MAX_LINES = 10_000_000
MAX_LINE = 30_000_000  # Characters: the most cities, with their tour, on a data set's one line.


@dataclasses.dataclass(frozen=True, eq=False)
class Input:
    """It is read only once, so that it may be a pipe.

    Attributes:
        path: a file or a folder, or "-" for standard input.
        columns: what each column of a table holds, in place of its header. Text is split at commas.
        decimal: "point" or "comma", for a table whose numbers do not show it.
        limit: the most bytes, packed or unpacked.
        given: an array that stands for the file's content. `path` then only names it.
        capacity: of a knapsack or a vehicle, in place of the file's.
        encoding: of the text, as Python names it.
        distances: "rounded", "exact" or "truncated" to one decimal, in place of the file's rule.
        speed: of the vehicles in km/h, which turns distances into minutes.
        problem: its name, for the line that says what was read.
        quiet: whether that line is left to the set that this input is part of.
        opened: what has been read so far, which copies by `dataclasses.replace` share.
    """

    path: Path
    columns: str | Sequence[str] | None = None
    decimal: str | None = None
    limit: int = MAX_INSTANCE_BYTES
    given: ArrayLike | None = None
    capacity: float | str | None = None
    encoding: str | None = None
    distances: str | None = None
    speed: float | None = None
    problem: str | None = None
    quiet: bool = False
    opened: "dict[Path, _Content]" = dataclasses.field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        for name, option in READING_OPTIONS.items():
            choices, chosen = option.get("choices"), getattr(self, name)
            if choices and chosen not in (None, *choices):
                raise InputError(f"{name} must be {' or '.join(choices)}, not {chosen!r}")
        speed = self.speed
        if speed is not None and not (isinstance(speed, numbers.Real) and 0 < speed < math.inf):
            raise InputError(f"the speed must be a number of km/h above 0, not {speed!r}")

    def __str__(self) -> str:
        return shown(self.path)

    @property
    def name(self) -> str:
        """The file's name without its folder, which its instance takes."""
        return Path(str(self)).name

    @property
    def suffix(self) -> str:
        """The file's suffix in lower case, under any `.gz`."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def headings(self) -> list[str] | None:
        """`columns`, one for each. Those of the columns to ignore are "_"."""
        if self.columns is None:
            return None
        columns = self.columns.split(",") if isinstance(self.columns, str) else self.columns
        return [str(column).strip() or "_" for column in columns]

    @property
    def is_folder(self) -> bool:
        """Whether to read `files` in its place."""
        with naming(self.path):
            return self.given is None and self.path != STANDARD_INPUT and self.path.is_dir()

    def files(self) -> list["Input"]:
        """A folder's files in order of name, without the hidden ones."""
        with naming(self.path):
            paths = [path for path in sorted(self.path.glob("[!.]*")) if path.is_file()]
        return [dataclasses.replace(self, path=path, quiet=True, opened={}) for path in paths]

    @property
    def array(self) -> ArrayLike | None:
        """The given one, a `.npy` file's or a `.npz` file's places, unchecked; or else None."""
        return self._content.array if self.given is None else self.given

    @property
    def other_arrays(self) -> dict[str, np.ndarray]:
        """The arrays that a `.npz` file holds beside its places."""
        return self._content.others if self.given is None else {}

    @property
    def head(self) -> list[str]:
        """The first lines that are not blank, which show the format. An array has none."""
        return [] if self.array is not None else [line for _, line in self._first(50)]

    @property
    def lines(self) -> Lines:
        """The lines that are not blank, as they stand. A workbook's are those of a CSV file."""
        return self._first(MAX_LINES)

    def take_lines(self) -> Iterator[tuple[int, str]]:
        """`lines`, without keeping them. After this, only a file can be read again."""
        self._first(1)
        content = self.opened.pop(self.path)
        return itertools.chain(content.lines, content.rest)

    @property
    def table(self) -> Table:
        """The content as cells. An array's numbers are as they print, so none is rounded."""
        name = str(self)
        if self.array is not None:
            checked_floats(name, self.array)
            rows = np.asarray(self.array, object if isinstance(self.array, list | tuple) else None)
            return Table(name, list(enumerate(map(as_line, rows))), ",", None, "row")
        if (content := self._content).table is None:
            if len(lines := self._first(MAX_ROWS + 1)) > MAX_ROWS:
                raise InputError(f"{name}: the table is over the limit of {MAX_ROWS:,} lines")
            content.table = nested_table(name, lines, self.decimal) or Table(
                name, lines, content.separator or find_separator(lines), self.decimal
            )
        return content.table

    def capacity_or(self, stated: Fraction | None, rows: Rows) -> Fraction:
        """The user's capacity, whose mark the table's `rows` may explain; or else the file's."""
        if self.capacity is not None:
            return parse_capacity(self.capacity, rows, self.decimal)
        if stated is None:
            raise InputError(
                f"{self}: the capacity is missing", "give it with --capacity", "capacity"
            )
        return stated

    def chosen_options(self) -> list[str]:
        """The names of the reading options that were given."""
        return [name for name in READING_OPTIONS if getattr(self, name) is not None]

    def report(self, found: str) -> None:
        """Logs the one line that says what was read."""
        if not self.quiet:
            problem = f" as {self.problem}" if self.problem else ""
            logging.getLogger(__name__).info(f"read {self}{problem}: {found}")

    def check_no_table_options(self, kind: str) -> None:
        """Refuses options that would have no effect on this kind of input."""
        if self.columns is not None or (self.decimal is not None and self.capacity is None):
            flag = "--decimal" if self.columns is None else "--columns"
            raise InputError(f"{self}: {flag} is for a table, and this is {kind}")
        self.check_no_speed(kind)

    def check_no_speed(self, kind: str) -> None:
        """Refuses a speed, which would have no effect on this kind of input."""
        if self.speed is not None:
            raise InputError(f"{self}: --speed is for a table of deliveries, and this is {kind}")

    def _first(self, count: int) -> Lines:
        if self.array is not None:
            raise InputError(f"{self}: expected text, not an array")
        lines = self._content.lines
        lines += itertools.islice(self._content.rest, max(0, count - len(lines)))
        if not lines:
            raise InputError(f"{self}: the file is empty")
        return lines[:count] if count < len(lines) else lines

    @property
    def _content(self) -> "_Content":
        if self.path not in self.opened:
            self.opened[self.path] = _open(self)
        return self.opened[self.path]


@dataclasses.dataclass
class _Content:
    """An array; or the `lines` that have been read, and the `rest`."""

    rest: Iterator[tuple[int, str]]
    array: np.ndarray | None = None
    separator: str | None = None
    lines: Lines = dataclasses.field(default_factory=list)
    table: Table | None = None
    others: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)


def _open(source: Input) -> _Content:
    name, chunks = str(source), read_chunks(source.path, source.limit)
    first = next(chunks, b"")
    chunks = filter(None, itertools.chain([first], chunks))
    if first.startswith(b"\x93NUMPY"):
        return _Content(iter([]), parse_npy(name, chunks))
    if first.startswith(b"PK\x03\x04"):
        return _open_zip(name, b"".join(chunks), source.limit)
    if re.match(rb"\x80[\x02-\x05]", first) or source.suffix in (".pkl", ".pickle"):
        raise _pickle_refusal(name)
    return _Content(_numbered(name, read_lines(name, chunks, source.encoding, MAX_LINE)))


def _open_zip(name: str, data: bytes, limit: int) -> _Content:
    parts = []
    with contextlib.suppress(Exception):  # The workbook's reader names the damage.
        parts = zipfile.ZipFile(io.BytesIO(data)).namelist()
    if any(part.endswith(".pkl") for part in parts):  # As PyTorch saves.
        raise _pickle_refusal(name)
    if parts and all(part.endswith(".npy") for part in parts):
        places, others = split_places(name, parse_npz(name, data, limit))
        return _Content(iter([]), places, others=others)
    return _Content(iter(workbook_lines(name, data, limit)), separator=",")


def _pickle_refusal(name: str) -> InputError:
    return InputError(
        f"{name}: this is a Python pickle, which is never loaded, since it can run any code",
        "save the numbers with numpy.savez, or as a table",
    )


def _numbered(name: str, blocks: Iterator[list[str]]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(itertools.chain.from_iterable(blocks), 1):
        if number >= MAX_LINES:
            raise InputError(f"{name}: the file is over the limit of {MAX_LINES:,} lines")
        if line and not line.isspace() and not line.startswith("```"):  # Markdown's code fence.
            yield number, line
