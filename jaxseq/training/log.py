"""`metrics.jsonl`: one JSON object a line, each with its step."""

import json
from pathlib import Path

_NAME = "metrics.jsonl"


def read_metrics(workdir: str | Path) -> list[dict[str, float]]:
    """The rows that a run has logged, in order of step."""
    return [json.loads(line) for line in _whole_lines(Path(workdir))]


def append_metrics(workdir: Path, row: dict[str, float]) -> None:
    """Adds one row."""
    with (workdir / _NAME).open("a") as file:
        file.write(json.dumps(row) + "\n")


def rewind_metrics(workdir: Path, step: int) -> None:
    """Drops the rows after `step`, which a resumed run is about to write again."""
    kept = sum(len(line) for line in _whole_lines(workdir) if json.loads(line)["step"] <= step)
    with (workdir / _NAME).open("ab") as file:
        file.truncate(kept)


def _whole_lines(workdir: Path) -> list[bytes]:
    """A run that was killed may have left half a line at the end."""
    path = workdir / _NAME
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    return [line for line in lines if line.endswith(b"\n")]
