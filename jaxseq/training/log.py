"""`metrics.jsonl`: one JSON object a line, each with its step."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from jax.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq._support.paths import sync

Row = dict[str, Any]
_NAME = "metrics.jsonl"


def as_row(metrics: Mapping[str, ArrayLike]) -> Row:
    """Plain numbers. A sweep's figures [k] become their mean, and a list under `NAME_each`."""
    arrays = {name: np.asarray(value, np.float64) for name, value in metrics.items()}
    each = {f"{name}_each": array.tolist() for name, array in arrays.items() if array.size > 1}
    return {name: float(array.mean()) for name, array in arrays.items()} | each


def read_metrics(workdir: str | Path) -> list[Row]:
    """The rows that a run has logged, in order of step."""
    return [row for row, _ in _rows(Path(workdir) / _NAME)]


def append_metrics(workdir: Path, row: Row) -> None:
    """Adds one row."""
    try:
        with (workdir / _NAME).open("a") as file:
            file.write(json.dumps(row) + "\n")
    except OSError as error:
        raise OSError(f"{workdir / _NAME}: {str(error.strerror).lower()}") from error


def sync_metrics(workdir: Path) -> None:
    """Puts the rows on the disk, so that a power cut keeps those that a checkpoint covers."""
    with contextlib.suppress(FileNotFoundError):
        sync(workdir / _NAME)


def rewind_metrics(workdir: Path, step: int) -> None:
    """Drops the rows after `step`, which a resumed run is about to write again."""
    kept = sum(size for row, size in _rows(workdir / _NAME) if row["step"] <= step)
    with (workdir / _NAME).open("ab") as file:
        file.truncate(kept)


def _rows(path: Path) -> list[tuple[Row, int]]:
    """Each row with its size in bytes."""
    rows = []
    for number, line in enumerate(path.read_bytes().splitlines(True) if path.exists() else [], 1):
        if not line.endswith(b"\n"):
            break  # A run that was killed may have left half a line at the end.
        try:
            row = json.loads(line)
            row["step"] = int(row["step"])
        except (ValueError, TypeError, KeyError):
            raise InputError(f"{path}, line {number}: not a row of metrics; remove it") from None
        rows.append((row, len(line)))
    return rows
