"""Reads the records, and words their figures as cells of a Markdown table."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxseq.files.disk import read_json

NOT_RUN = "not run"
Record = dict[str, Any]


def load(name: str) -> Record:
    """A record beside this file; empty if that run was not made."""
    path = Path(__file__).parent / f"{name}.json"
    return read_json(path) if path.exists() else {}


def find_test(record: Record, data: int | str, constrained: bool | None = None) -> Record:
    """The record's test on a named file, or on the standard set of a size; empty if not run."""
    name = f"standard test set, n = {data}" if isinstance(data, int) else data
    tests = (test for test in record.get("tests", []) if test["data"] == name)
    return next((test for test in tests if constrained in (None, test.get("constrained"))), {})


def curve(record: Record, split: str = "validation") -> list[np.ndarray]:
    """The steps of a run, and its scores on a split without their sign."""
    keys = "step", f"{split}_score"
    return [abs(np.array(record["curve"][key].split(), float)) for key in keys]


def figure(test: Record, key: str, digits: int = 1) -> str:
    """A mean with its standard error."""
    if key not in test:
        return NOT_RUN
    if test[key] is None:
        return "FAIL"
    error = test.get(f"{key}_standard_error")
    return f"{test[key]:,.{digits}f}" + ("" if error is None else f" ± {error:.{digits}f}")


def instances(test: Record) -> str:
    """The size of a test set."""
    return f"{test['instances']:,}" if test else NOT_RUN


def duration(record: Record) -> str:
    """The time in training steps."""
    if not record:
        return NOT_RUN
    seconds = record["budget"]["training_seconds"]
    return f"{seconds} s" if seconds < 300 else f"{seconds / 60:.0f} min"


def table(header: str, rows: Iterable[Sequence[object]]) -> str:
    """Lays out rows under a header whose columns are separated by ` | `."""
    lines = [f"| {header} |", "|---" * len(header.split(" | ")) + "|"]
    return "\n".join(lines + [f"| {' | '.join(map(str, row))} |" for row in rows])


def short_command(record: Record) -> str:
    """A run's `jaxseq train` command, with a bare `key=value` for each `--config.key=value`."""
    return f"`{record['command'].removeprefix('jaxseq train ').replace('--config.', '')}`"


def budgets(names: Iterable[str]) -> str:
    """A row for each piece of these runs. A piece that two runs share is listed with the first."""
    rows: dict[str, list] = {}
    for name, record in ((name, load(name)) for name in names):
        for run in [*record.get("earlier", []), record] if record else []:
            spent = f"{run['budget']['episodes']:,}", duration(run), len(run["hardware"]["devices"])
            rows.setdefault(run["command"], [f"`{name}`", *spent, short_command(run)])
    return table("record | sequences seen | time | cores | `jaxseq train`", list(rows.values()))


def cores(record: Record) -> str:
    """How many a run had, with the noun."""
    count = len(record["hardware"]["devices"])
    return f"{count} core{'s' * (count > 1)}"
