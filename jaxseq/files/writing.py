"""Writing files, whole or not at all. A bad path is an `InputError`; a full disk, an `OSError`."""

import contextlib
import csv
import io
import itertools
import json
import logging
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxseq._support.errors import InputError
from jaxseq._support.paths import local_path, sync, writing_to
from jaxseq.files.disk import FORMULA_STARTS, STANDARD_INPUT

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


def check_output(path: Path, suffixes: Sequence[str], inputs: Sequence[Path] = ()) -> None:
    """Refuses, before any work is done, a file that cannot or must not be written.

    `inputs` may hold folders, whose files count too, and standard input.
    """
    if local_path(path).suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    with writing_to(path):
        if path.is_dir():
            raise InputError(f"{path}: this is a folder")
        folder = (_linked(path) if path.is_symlink() else path).parent
        if not _is_stream(path):
            if not folder.is_dir():
                raise InputError(f"{path}: the folder {folder} does not exist")
            if not os.access(folder, os.W_OK):
                raise InputError(f"{path}: the folder {folder} cannot be written to")
        if path.exists() and any(os.path.samestat(path.stat(), x) for x in _statuses(inputs)):
            raise InputError(f"{path}: this is an input, and will not be overwritten")


def _statuses(inputs: Sequence[Path]) -> Iterator[os.stat_result]:
    for source in inputs:
        if source == STANDARD_INPUT:
            with contextlib.suppress(OSError):  # It may be no file at all.
                yield os.fstat(sys.stdin.fileno())
        else:
            files = source.glob("*") if source.is_dir() else [source]
            yield from (file.stat() for file in files if file.exists())


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file() and not path.is_dir()


def _linked(path: Path) -> Path:
    """The file that a path leads to, which need not exist yet. Links in a loop are an error."""
    with contextlib.suppress(FileNotFoundError):
        path.stat()
    return path.resolve()


def write_file(path: Path, content: str | bytes) -> None:
    """Writes a whole file, or leaves what was there, even if the power fails.

    A symbolic link is written through, and a file keeps its permissions. A device or a pipe is
    written in place.
    """
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with writing_to(local_path(path)):
        if _is_stream(path):
            path.write_bytes(data)
            return
        target = _linked(path)
        partial = target.with_name(f".{target.name[:40]}.{uuid.uuid4().hex[:8]}.partial")
        try:
            with partial.open("wb") as file:
                with contextlib.suppress(OSError):  # It is new, or its disk has no permissions.
                    shutil.copymode(target, partial)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        sync(target.parent)


def keep_published(path: Path, source: Path, ending: str | None) -> None:
    """Copies the answer that lies beside an input, such as its `.sol`, before it is replaced.

    The first copy ends in `.orig`, and later ones in `.orig.2` and so on. None is overwritten.
    """
    beside = source.parent / f"{Path(source.name.removesuffix('.gz')).stem}{ending}"
    if not (ending and path.is_file() and path.resolve() == beside.resolve()):
        return
    with writing_to(path):
        held = path.read_bytes()
        for number in itertools.count(1):
            copy = path.with_name(f"{path.name}.orig" + f".{number}" * (number > 1))
            if not copy.exists():
                write_file(copy, held)
                break
            if copy.is_file() and copy.read_bytes() == held:
                break
    logging.getLogger(__name__).warning(f"{path}: replaced; what it held is in {copy.name}")


def remove_partial_files(folder: Path) -> None:
    """Removes what `write_file` left in a folder and those inside it, if it was killed."""
    for path in folder.rglob(f".*.{'[0-9a-f]' * 8}.partial"):
        path.unlink(missing_ok=True)


def write_json(path: Path, content: dict[str, Any] | list[dict[str, Any]]) -> None:
    """Writes one JSON object or a list of them, laid out for reading."""
    write_file(path, json.dumps(content, indent=2) + "\n")


def write_csv(path: Path, rows: Sequence[dict[str, Any]], header: Sequence[str] = ()) -> None:
    """Writes a table from rows that all have the same keys. `header` is needed if there are none.

    Text that a spreadsheet would run as a formula gets an apostrophe before it.
    """
    table = io.StringIO()
    writer = csv.DictWriter(table, header or list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _as_text(cell) for key, cell in row.items()} for row in rows)
    write_file(path, table.getvalue())


def _as_text(cell: Any) -> Any:
    formula = isinstance(cell, str) and cell.startswith(FORMULA_STARTS)
    return f"'{cell}" if formula and not re.fullmatch(r"-?\d+", cell) else cell
