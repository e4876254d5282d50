"""What a user gives as an instance: a file, standard input, a folder or an array."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq._support.reading_flags import READING_OPTIONS
from jaxseq.files.arrays import parse_npy
from jaxseq.files.disk import STANDARD_INPUT, Lines, naming, read_bytes, shown
from jaxseq.files.tables import Table, split_table
from jaxseq.files.workbooks import workbook_lines

MAX_INSTANCE_BYTES = 2**28
MAX_LINES = 10_000_000
MAX_LINE = 30_000_000  # Characters: the most cities, with their tour, on a data set's one line.


@dataclasses.dataclass(frozen=True, eq=False)
class Input:
    """It is read when first needed and only once, so that it may be a pipe.

    Attributes:
        path: a file or a folder, or "-" for standard input.
        columns: what each column of a table holds, in place of its header. Text is split at commas.
        decimal: "point" or "comma", for a table whose numbers do not show it.
        limit: the most bytes, packed or unpacked.
        given: an array that stands for the file's content. `path` then only names it.
        capacity: of a knapsack or a vehicle, in place of the file's.
        encoding: of the text, as Python names it.
        distances: "rounded", "exact" or "truncated" to one decimal, in place of the file's rule.
        problem: its name, for the line that says what was read.
    """

    path: Path
    columns: str | Sequence[str] | None = None
    decimal: str | None = None
    limit: int = MAX_INSTANCE_BYTES
    given: ArrayLike | None = None
    capacity: float | str | None = None
    encoding: str | None = None
    distances: str | None = None
    problem: str | None = None

    def __post_init__(self) -> None:
        for name, option in READING_OPTIONS.items():
            choices, chosen = option.get("choices"), getattr(self, name)
            if choices and chosen not in (None, *choices):
                raise InputError(f"{name} must be {' or '.join(choices)}, not {chosen!r}")

    def __str__(self) -> str:
        return shown(self.path)

    @property
    def name(self) -> str:
        """For the instance in it."""
        return Path(str(self)).name

    @property
    def suffix(self) -> str:
        """In lower case, and under any `.gz`."""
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
        return [dataclasses.replace(self, path=path) for path in paths]

    @property
    def array(self) -> ArrayLike | None:
        """The given one or a `.npy` file's, unchecked; None for any other file."""
        return self._content[1]

    @property
    def lines(self) -> Lines:
        """Those that are not blank, as they stand. A workbook's have tabs between the cells."""
        if self.array is not None:
            raise InputError(f"{self}: expected text, not an array")
        return self._content[0]

    @functools.cached_property
    def table(self) -> Table:
        """The lines split into cells."""
        return split_table(str(self), self.lines, self.decimal)

    def check_no_table_options(self, kind: str) -> None:
        """Refuses options that would have no effect on this kind of input."""
        if self.columns is not None or self.decimal is not None:
            flag = "--decimal" if self.columns is None else "--columns"
            raise InputError(f"{self}: {flag} is for a table, and this is {kind}")

    @functools.cached_property
    def _content(self) -> tuple[Lines, ArrayLike | None]:
        if self.given is not None:
            return [], self.given
        data = read_bytes(self.path, self.limit)
        if data.startswith(b"\x93NUMPY"):
            return [], parse_npy(str(self), data)
        workbook = data.startswith(b"PK\x03\x04")
        lines = workbook_lines(str(self), data, self.limit) if workbook else _lines(str(self), data)
        if not lines:
            raise InputError(f"{self}: the file is empty")
        return lines, None


def _lines(name: str, data: bytes) -> Lines:
    """Text that is not Unicode is taken for Latin-1, as Windows extends it."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = data.removeprefix(b"\xef\xbb\xbf").decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError(f"{name}: this is a binary file, not text, .npy or .xlsx")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{name}: the file is over the limit of {MAX_LINES:,} lines")
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    for number, line in lines:
        if len(line) > MAX_LINE:
            raise InputError(f"{name}, line {number}: over the limit of {MAX_LINE:,} characters")
    return lines
