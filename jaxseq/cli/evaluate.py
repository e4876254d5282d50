"""`jaxseq evaluate`."""

import argparse
import json
from typing import Any

from jaxseq.cli.finishing import check_plot, deliver, stop_signals
from jaxseq.cli.flags import shared_options, test_options
from jaxseq.files.writing import check_output, write_csv
from jaxseq.solver.evaluate import BEST_KNOWN, Trial, measure, prepare
from jaxseq.solver.searches import SEARCHES
from jaxseq.tasks.task import Task


def run(flags: argparse.Namespace) -> None:
    """Measures the model, prints the summary, and writes what was asked for."""
    inputs = [path for path in (flags.data, flags.best) if path]
    if flags.output:
        check_output(flags.output, [".csv"], inputs)

    def plot() -> None:
        from jaxseq.plots import save_figure  # Matplotlib is slow to import.

        save_figure(result.plot(), flags.plot)

    check_plot(flags.plot, inputs, (trial := trial_of(flags)).task)
    result, column = measure(trial, stop_signals()), trial.task.measure.name
    signed = {k: x for k, x in result.summary.items() if k == f"{column}_signature"}
    rows = [row | signed for row in result.rows]
    writers = [(flags.output, lambda: write_csv(flags.output, rows)), (flags.plot, plot)]
    text = json.dumps(result.summary) if flags.json else _report(result.summary, trial.task)
    deliver(text, [write for path, write in writers if path])


def trial_of(flags: argparse.Namespace) -> Trial:
    """The evaluation that the flags ask for."""
    options = test_options(flags) | shared_options(flags)
    return prepare(flags.model, flags.data, progress=True, **options)


def _report(summary: dict[str, Any], task: Task) -> str:
    labels = {"valid_percent": "feasible, %", **task.measure.labels()}
    labels |= {"reference": "reference", "gap_percent": "gap, %", "lead": "the model's lead"}
    search = SEARCHES[summary["search"]].phrase.format(f"{summary['candidates']:,.0f}")
    if summary["models"] > 1:
        search = (
            f"greedy@{summary['models']}, the best of {summary['models']} models on each instance"
        )
    search += ", constrained," if summary["constrained"] else ", nothing masked,"
    lines = [f"{{data}}: {{instances}} instances, {search} in {{seconds:.1f}} s".format(**summary)]
    lines += [
        f"{label:<12} {_figure(summary, key)}" for key, label in labels.items() if key in summary
    ]
    if "gap_percent" in summary:
        solver, count = summary["reference_solver"], summary["gap_instances"]
        lines[-1] += "  to the files' solutions" if solver == "file" else f"  to {solver}"
        if count < summary["instances"]:
            first = f", on the first {count}; --reference {solver} takes all"
            lines[-1] += (
                f", on the {count} that have one" if solver in ("file", BEST_KNOWN) else first
            )
    for solver, baseline in summary["baselines"].items():
        keys = [key for key in labels if key in baseline and key != "reference"]
        figures = [f"{labels[key]} {_figure(baseline, key)}" for key in keys]
        lines.append(f"{solver:<12} {'  '.join(figures)}  in {baseline['seconds']:.1f} s")
    return "\n".join(lines)


def _figure(summary: dict[str, Any], key: str) -> str:
    mean, error = summary[key], summary.get(f"{key}_standard_error")
    text = "FAIL" if mean is None else f"{mean:z.4f}"
    if error is not None:
        text += f" ± {error:.4f}"
    return f"{text}  {summary.get(f'{key}_signature', '')}".rstrip()
