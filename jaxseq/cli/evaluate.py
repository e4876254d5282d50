"""`jaxseq evaluate`."""

import argparse
import json
from typing import Any

from jaxseq.answers import choose_decoding
from jaxseq.console import use_all_cores
from jaxseq.errors import InputError
from jaxseq.evaluation import Evaluation, evaluate
from jaxseq.files.disk import PICTURE_SUFFIXES, check_output, write_csv
from jaxseq.files.models import load_model

_LABELS = {
    "valid_percent": "tours, %",
    "length": "mean length",
    "reference": "reference",
    "gap_percent": "gap, %",
    "accuracy_percent": "accuracy, %",
    "simple_percent": "simple, %",
    "area_percent": "area, %",
    "coverage_percent": "coverage, %",
}


def run(flags: argparse.Namespace) -> None:
    """Measures the model, writes what was asked for, and prints the summary."""
    inputs = [flags.data] if flags.data else []
    if flags.output:
        check_output(flags.output, [".csv"], inputs)
    if flags.plot:
        check_output(flags.plot, PICTURE_SUFFIXES, inputs)
    result = measure(flags)
    if flags.output:
        write_csv(flags.output, result.rows)
    if flags.plot:
        from jaxseq.plots import save_figure

        save_figure(result.plot(), flags.plot)
    print(json.dumps(result.summary) if flags.json else _report(result.summary))


def measure(flags: argparse.Namespace) -> Evaluation:
    """The evaluation that the flags ask for."""
    if flags.data and flags.size is not None:
        raise InputError("--size chooses a standard test set, so it cannot go with --data")
    use_all_cores()
    model = load_model(flags.model)
    return evaluate(
        model,
        flags.data,
        flags.size,
        instances=flags.instances,
        decoding=choose_decoding(model.problem, flags.search, flags.beam, flags.constrained),
        reference=flags.reference,
    )


def _report(summary: dict[str, Any]) -> str:
    search = "greedy search" if summary["search"] == "greedy" else f"beam of {summary['beam']}"
    search += ", constrained," if summary["constrained"] else ", nothing masked,"
    lines = ["{data}: {instances} instances, {} in {seconds:.1f} s".format(search, **summary)]
    for name, label in _LABELS.items():
        if name in summary:
            mean, error = summary[name], summary[f"{name}_standard_error"]
            figure = "FAIL" if mean is None else f"{mean:.4f}"
            lines.append(f"{label:<13}{figure}" + ("" if error is None else f" ± {error:.4f}"))
    return "\n".join(lines)
