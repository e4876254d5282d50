"""Reading bytes and numbers, with failures as one-line errors."""

import contextlib
import gzip
import io
import json
import math
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from jaxseq._support.errors import InputError

MAX_FILE_BYTES = 2**31
MAX_MAGNITUDE = 1e100  # Squares of such numbers still fit a float64.
STANDARD_INPUT = Path("-")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # A spreadsheet runs a cell that starts so.

Lines = list[tuple[int, str]]  # Each with its number.


def shown(path: Path) -> str:
    """What messages call this file."""
    return "standard input" if path == STANDARD_INPUT else str(path)


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turns an error of the operating system into an `InputError` about `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{shown(path)}: {(error.strerror or str(error)).lower()}") from None


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """Reads a file or standard input, unpacked if it is gzip's, up to `limit` bytes either way."""
    name = shown(path)
    with naming(path):
        if path == STANDARD_INPUT:
            data = _read_within(name, sys.stdin.buffer, limit, "file")
        else:
            check_size(name, path.stat().st_size, limit, "file")
            with path.open("rb") as file:
                data = _read_within(name, file, limit, "file")
    if data.startswith(b"\x1f\x8b"):
        try:
            data = _read_within(name, gzip.GzipFile(fileobj=io.BytesIO(data)), limit, "unpacked")
        except (OSError, EOFError, zlib.error):
            raise InputError(f"{name}: the gzip file is damaged or cut off") from None
    if not data or data.isspace():
        raise InputError(f"{name}: the file is empty")
    return data


def check_size(name: str, size: int, limit: int, kind: str) -> None:
    """Raises `InputError` if the "file" or its "unpacked" content has over `limit` bytes."""
    if size > limit:
        what = "the file" if kind == "file" else "unpacked, the file"
        raise InputError(f"{name}: {what} is over the limit of {limit >> 20:,} MiB")


def _read_within(name: str, file: IO[bytes] | gzip.GzipFile, limit: int, kind: str) -> bytes:
    """A pipe or a packed file does not say how much will come."""
    data = io.BytesIO()
    while chunk := file.read(2**20):
        check_size(name, data.tell() + len(chunk), limit, kind)
        data.write(chunk)
    return data.getvalue()


def read_json(path: Path) -> dict[str, Any]:
    """Reads a file that holds one JSON object."""
    data = read_bytes(path)
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a JSON object")
    return content


def parse_numbers(words: Sequence[str], where: str) -> list[float]:
    """Converts words to finite numbers. `where` names their file and line."""
    numbers = []
    for word in words:
        try:
            number = float(word)
        except ValueError:
            number = math.nan
        if not word:
            raise InputError(f"{where}: a number is missing")
        if not math.isfinite(number):
            raise InputError(f"{where}: {excerpt(word)} is not a finite number")
        if abs(number) > MAX_MAGNITUDE:
            raise InputError(f"{where}: {excerpt(word)} is over the limit of {MAX_MAGNITUDE:g}")
        numbers.append(number)
    return numbers


def excerpt(text: str) -> str:
    """Quotes the start of a user's text, on one line."""
    return repr(text if len(text) <= 40 else text[:40] + "...")
