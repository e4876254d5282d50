"""Reading bytes and numbers, with failures as one-line errors."""

import contextlib
import gzip
import io
import itertools
import json
import math
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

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


def read_chunks(path: Path, limit: int = MAX_FILE_BYTES) -> Iterator[bytes]:
    """A file or standard input as it arrives, unpacked if it is gzip's, up to `limit` bytes."""
    name = shown(path)
    with naming(path), contextlib.ExitStack() as stack:
        file = sys.stdin.buffer
        if path != STANDARD_INPUT:
            check_size(name, path.stat().st_size, limit, "file")
            file = stack.enter_context(path.open("rb"))
        chunks = _chunks(name, file, limit, "file")
        if not (first := next(chunks, b"")).startswith(b"\x1f\x8b"):
            yield from filter(None, itertools.chain([first], chunks))
            return
        packed = gzip.GzipFile(fileobj=io.BytesIO(b"".join([first, *chunks])))
        try:
            yield from _chunks(name, packed, limit, "unpacked")
        except (OSError, EOFError, zlib.error):
            raise InputError(f"{name}: the gzip file is damaged or cut off") from None


def check_size(name: str, size: int, limit: int, kind: str) -> None:
    """Raises `InputError` if the "file" or its "unpacked" content has over `limit` bytes."""
    if size > limit:
        what = "the file" if kind == "file" else "unpacked, the file"
        raise InputError(f"{name}: {what} is over the limit of {limit >> 20:,} MiB")


def _chunks(name: str, file: Any, limit: int, kind: str) -> Iterator[bytes]:
    """Each ends where a line does, if one is near. A pipe does not say how much will come."""
    size = 0
    while chunk := file.read1(2**20):
        chunk += b"" if chunk.endswith(b"\n") else file.readline(2**20)
        check_size(name, size := size + len(chunk), limit, kind)
        yield chunk


def read_json(path: Path) -> dict[str, Any]:
    """Reads a file that holds one JSON object."""
    if not (data := b"".join(read_chunks(path))).strip():
        raise InputError(f"{path}: the file is empty")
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


def listed(parts: Iterable[str]) -> str:
    """Names the first 20 for a message, and counts the rest."""
    parts = list(parts)
    return ", ".join(parts[:20]) + f" and {len(parts) - 20:,} more" * (len(parts) > 20)
