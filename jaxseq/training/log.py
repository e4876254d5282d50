"""`metrics.jsonl`: one JSON object a line, each with its step."""

import json
from pathlib import Path

from jaxseq.errors import InputError

_NAME = "metrics.jsonl"


def read_metrics(workdir: str | Path) -> list[dict[str, float]]:
    """The rows that a run has logged, in order of step."""
    return [row for row, _ in _rows(Path(workdir) / _NAME)]


def append_metrics(workdir: Path, row: dict[str, float]) -> None:
    """Adds one row."""
    with (workdir / _NAME).open("a") as file:
        file.write(json.dumps(row) + "\n")


def rewind_metrics(workdir: Path, step: int) -> None:
    """Drops the rows after `step`, which a resumed run is about to write again."""
    kept = sum(size for row, size in _rows(workdir / _NAME) if row["step"] <= step)
    with (workdir / _NAME).open("ab") as file:
        file.truncate(kept)


def _rows(path: Path) -> list[tuple[dict[str, float], int]]:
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
