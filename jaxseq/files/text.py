"""The one place where bytes become text."""

import codecs
import contextlib
import io
import itertools
import logging
import sys
from collections.abc import Iterator

from jaxseq._support.errors import InputError

# A few names cannot tell one Latin code page from another, so the rest need `--encoding`.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_USUAL = (*_UNICODE, "cp1252", "cp1251")
_CONTROLS = set(range(32)) - set(b"\t\n\r")
_ADVICE = "save it as UTF-8, or name its own with --encoding"


def read_lines(
    name: str, chunks: Iterator[bytes], encoding: str | None, longest: int, mixed_ends: bool = True
) -> Iterator[list[str]]:
    """Yields blocks of lines as they are decoded, empty lines too.

    Args:
        name: of the file.
        chunks: its bytes.
        encoding: by default, the one that suits all the bytes, which it waits for.
        longest: the most characters in a line.
        mixed_ends: whether a CR ends a line even in a text that has LFs.
    """
    ends, end, rest, count = io.IncrementalNewlineDecoder(None, mixed_ends), "", "", 0
    try:
        for piece in itertools.chain(_decoded(name, chunks, encoding), [""]):
            if "\0" in piece:
                raise InputError(f"{name}: this is a binary file, not text")
            text = rest + ends.decode(piece, final=not piece)
            end = end or ("\n" if "\n" in text else "\r" * (not piece or len(text) > longest))
            *lines, rest = text.split(end or "\n")
            for number, line in enumerate([*lines, rest], count + 1):
                if len(line) > longest:
                    raise InputError(
                        f"{name}, line {number}: over the limit of {longest:,} characters"
                    )
            count += len(lines)
            yield [*lines, rest] if rest and not piece else lines
    except UnicodeError as error:
        count += getattr(error, "object", b"")[: getattr(error, "start", 0)].count(b"\n")
        cause = f"{name}, line {count + 1}: this is not {getattr(error, 'encoding', encoding)} text"
        raise InputError(cause, _ADVICE) from None


def _decoded(name: str, chunks: Iterator[bytes], encoding: str | None) -> Iterator[str]:
    if encoding is None:
        chunks, whole = itertools.tee(chunks)
        encoding = _detected(name, b"".join(whole))
    try:
        " ".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"--encoding: {encoding!r} is no encoding of text") from None
    return codecs.iterdecode(chunks, encoding)


def _detected(name: str, content: bytes) -> str:
    if not any(byte in content for byte in _CONTROLS):
        with contextlib.suppress(UnicodeError):
            content.decode()
            return "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet  # It is slow to start.

    found = chardet.detect(content, max_bytes=sys.maxsize, include_encodings=_USUAL)
    if (encoding := found["encoding"]) is None:
        raise InputError(f"{name}: this is a binary file, not text")
    if encoding.lower() not in _UNICODE:
        logging.getLogger(__name__).warning(
            f"{name}: the encoding is a guess, {encoding}; if it is wrong, {_ADVICE}"
        )
    return encoding
