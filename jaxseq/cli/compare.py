"""`jaxseq compare`."""

import argparse
import functools
import json
from pathlib import Path

from jaxseq.cli.finishing import deliver
from jaxseq.cli.flags import shared_options, test_options
from jaxseq.files.typesetting import as_latex, as_markdown
from jaxseq.files.writing import PICTURE_SUFFIXES, check_output, write_csv, write_file
from jaxseq.solver.compare import Comparison, compare
from jaxseq.tasks.statistics import Row

_TYPESETTERS = {".md": as_markdown, ".tex": as_latex}


def run(flags: argparse.Namespace) -> None:
    """Prints the table, and writes what was asked for."""
    inputs, writers = [path for path in (flags.data, flags.best) if path], {}
    if flags.output:
        check_output(flags.output, [".csv", *_TYPESETTERS], inputs)
        writers[_write] = flags.output
    if flags.plot:
        check_output(flags.plot, PICTURE_SUFFIXES, inputs)
        writers[_plot] = flags.plot
    found = compare(flags.model, flags.data, **test_options(flags), **shared_options(flags))
    text = json.dumps(found.rows) if flags.json else _report(found)
    deliver(text, [functools.partial(write, path, found) for write, path in writers.items()])


def _cells(found: Comparison) -> list[list[str]]:
    """Without the columns that say nothing."""
    rows, titles = found.rows, {"mean": f"mean {found.measure}"}
    if any(row["gap_percent"] is not None for row in rows):
        titles["gap_percent"] = "gap, %"
    if any(row["feasible_percent"] < 100 for row in rows):
        titles["feasible_percent"] = "feasible, %"
    if any(row["seeds"] > 1 for row in rows):
        titles["seeds"] = "seeds"
    titles |= {"seconds": "seconds", "behind": "behind the first"}
    if "signature" in rows[0]:
        titles["signature"] = "signature"
    return [
        ["name", *titles.values()],
        *([x["name"], *(_cell(x, k) for k in titles)] for x in rows),
    ]


def _cell(row: Row, key: str) -> str:
    if row[key] is None:
        return "none"
    if isinstance(row[key], str):
        return row[key]
    digits = {"seeds": 0, "seconds": 1, "feasible_percent": 1, "gap_percent": 2}.get(key, 4)
    error = row.get(f"{key}_standard_error")
    return f"{row[key]:z.{digits}f}" + (f" ± {error:.{digits}f}" if error else "")


def _report(found: Comparison) -> str:
    cells = _cells(found)
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ("  ".join([name.ljust(first), *map(str.rjust, row, others)]) for name, *row in cells)
    return "\n".join([found.data, *lines])


def _write(path: Path, found: Comparison) -> None:
    if typeset := _TYPESETTERS.get(path.suffix.lower()):
        write_file(path, typeset(_cells(found)))
    else:
        write_csv(path, found.rows)


def _plot(path: Path, found: Comparison) -> None:
    from jaxseq.plots import save_figure  # Matplotlib is slow to import.

    save_figure(found.plot(), path)
