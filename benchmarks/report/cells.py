"""Finds figures in records, and words them as cells of a table.

A table is a generator. It yields its header, with ` | ` between the columns, and then its rows.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from benchmarks.records import Record, load
from jaxseq.tasks.statistics import mean_and_error

NOT_RUN = "not run"
Table = Iterator[Sequence[object]]


def markdown(table: Table) -> str:
    header = str(next(table))
    lines = [f"| {header} |", "|---" * len(header.split(" | ")) + "|"]
    return "\n".join(lines + [f"| {' | '.join(map(str, row))} |" for row in table])


def find_test(record: Record, data: int | str, constrained: bool | None = None) -> Record:
    """The record's test on a named file, or on the standard set of a size; empty if not run."""
    name = f"standard test set, n = {data}" if isinstance(data, int) else data
    tests = (test for test in record.get("tests", []) if test["data"] == name)
    return next((test for test in tests if constrained in (None, test.get("constrained"))), {})


def curve(record: Record, split: str = "validation") -> list[np.ndarray]:
    """The steps of a run, and its scores on a split without their sign."""
    keys = "step", f"{split}_score"
    return [abs(np.array(record["curve"][key].split(), float)) for key in keys]


def figure(test: Record, key: str, digits: int = 2) -> str:
    """A mean with its standard error."""
    if key not in test:
        return NOT_RUN
    if test[key] is None:
        return "FAIL"
    error = test.get(f"{key}_standard_error")
    return f"{test[key]:,.{digits}f}" + ("" if error is None else f" ± {error:.{digits}f}")


def mean_of(values: Iterable[float]) -> str:
    """Likewise, of these values."""
    return figure(mean_and_error("mean", list(values)), "mean")


def instances(test: Record) -> str:
    """The size of a test set."""
    return f"{test['instances']:,}" if test else NOT_RUN


def duration(record: Record) -> str:
    """The time in training steps."""
    seconds = record["budget"]["training_seconds"]
    return f"{seconds} s" if seconds < 300 else f"{seconds / 60:.0f} min"


def cores(record: Record) -> str:
    """How many a run had, with the noun."""
    count = len(record["hardware"]["devices"])
    return f"{count} core{'s' * (count > 1)}"


def short_command(record: Record) -> str:
    """A run's `jaxseq train` command, with a bare `key=value` for each `--config.key=value`."""
    return f"`{record['command'].removeprefix('jaxseq train ').replace('--config.', '')}`"


def gaps_of(test: Record, column: str = "length") -> np.ndarray:
    """Each instance's gap, for the model or for a baseline."""
    return np.array(test["gaps"][column].split(), float)


def seconds_each(test: Record) -> str:
    return f"{test['seconds'] / test['instances']:.2g}"


def budgets(names: Iterable[str]) -> Table:
    """A row for each piece of these runs. A piece that two runs share is listed with the first."""
    yield "record | sequences seen | time | cores | `jaxseq train`"
    rows: dict[str, list] = {}
    for name, record in ((name, load(name)) for name in names):
        for run in [*record.get("earlier", []), record] if record else []:
            spent = f"{run['budget']['episodes']:,}", duration(run), len(run["hardware"]["devices"])
            rows.setdefault(run["command"], [f"`{name}`", *spent, short_command(run)])
    yield from rows.values()
