"""`jaxseq evaluate`."""

import argparse
import json
from collections.abc import Sequence
from typing import Any

from jaxseq._support.console import use_all_cores
from jaxseq._support.errors import InputError
from jaxseq.cli import search_options
from jaxseq.evaluation import Evaluation, evaluate, load_test_set
from jaxseq.files.writing import PICTURE_SUFFIXES, check_output, write_csv
from jaxseq.models.saving import Model, load_models
from jaxseq.problems import Text
from jaxseq.settings import DEFAULT_BEAM, choose_decoding

_LABELS = {
    "valid_percent": "tours, %",
    "length": "mean length",
    "value": "mean value",
    "reference": "reference",
    "gap_percent": "gap, %",
    "accuracy_percent": "accuracy, %",
    "simple_percent": "simple, %",
    "area_percent": "area, %",
    "coverage_percent": "coverage, %",
    "cer_percent": "CER, %",
    "input_cer_percent": "of the input",
    "bleu": "BLEU",
    "length_ratio": "length ratio",
}
_TEXT_FLAGS = (
    "command", "model", "data", "split", "instances", "search", "beam", "length_bonus", "json",
    "output",
)  # fmt: skip


def run(flags: argparse.Namespace) -> None:
    """Measures the model, writes what was asked for, and prints the summary."""
    inputs = [flags.data] if flags.data else []
    if flags.output:
        check_output(flags.output, [".csv"], inputs)
    if flags.plot:
        check_output(flags.plot, PICTURE_SUFFIXES, inputs)
    use_all_cores()
    _, models = load_models(flags.model)
    if isinstance(models[0].problem, Text):
        _run_text(flags, len(models))
        return
    result = measure(flags, models)
    if flags.output:
        write_csv(flags.output, result.rows)
    if flags.plot:
        from jaxseq.plots import save_figure

        save_figure(result.plot(), flags.plot)
    print(json.dumps(result.summary) if flags.json else _report(result.summary))


def _run_text(flags: argparse.Namespace, models: int) -> None:
    from jaxseq.tasks.text.evaluation import evaluate_text  # Only this needs sacrebleu.
    from jaxseq.tasks.text.writer import Writer

    for name, value in vars(flags).items():
        if name not in _TEXT_FLAGS and value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} cannot go with a text model")
    if models > 1 or flags.search not in (None, "greedy", "beam"):
        raise InputError("the score of text reads the answer: use greedy or beam, with one model")
    if (flags.search == "greedy" and flags.beam) or (flags.data and flags.split):
        raise InputError("--beam cannot go with greedy search, nor --split with --data")
    usual = DEFAULT_BEAM if flags.search == "beam" else 1
    beam = usual if flags.beam is None else flags.beam
    writer = Writer.load(flags.model[0], beam, flags.length_bonus or 0.0)
    summary, rows = evaluate_text(writer, flags.data, flags.split or "test", flags.instances)
    if flags.output:
        write_csv(flags.output, rows)
    heading = "{data}: {instances} lines, {search} search in {seconds:.1f} s".format(**summary)
    print(json.dumps(summary) if flags.json else "\n".join([heading, *_figures(summary)]))


def measure(flags: argparse.Namespace, models: Sequence[Model]) -> Evaluation:
    """The evaluation that the flags ask for, of any model but one for text."""
    if flags.split or flags.length_bonus is not None:
        raise InputError("--split and --length-bonus are for text models")
    if flags.data and flags.size is not None:
        raise InputError("--size chooses a standard test set, so it cannot go with --data")
    if not flags.data and (flags.columns is not None or flags.decimal):
        raise InputError("--columns and --decimal are for a table given as --data")
    decoding = choose_decoding(models, **search_options(flags))
    name, tests = load_test_set(
        models[0], flags.data, flags.size, flags.instances, flags.capacity,
        flags.columns, flags.decimal,
    )  # fmt: skip
    return evaluate(models, tests, name, decoding, flags.reference, flags.baseline or ())


def _report(summary: dict[str, Any]) -> str:
    search = {
        "greedy": "greedy search" if summary["models"] == 1 else "greedy@{models}",
        "beam": "beam of {candidates:.4g}",
        "sample": "best of {candidates:,.0f} samples",
        "reconstruct": "reconstruction of {candidates:,.0f} pieces",
        "active": "active search with {candidates:,.0f} samples",
    }[summary["search"]]
    search += ", constrained," if summary["constrained"] else ", nothing masked,"
    lines = [f"{{data}}: {{instances}} instances, {search} in {{seconds:.1f}} s".format(**summary)]
    lines += _figures(summary)
    if "gap_percent" in summary:
        solver, count = summary["reference_solver"], summary["gap_instances"]
        lines[-1] += "  to the files' solutions" if solver == "file" else f"  to {solver}"
        if count < summary["instances"]:
            lines[-1] += f", on the first {count}; --reference {solver} takes all"
    for solver, baseline in summary["baselines"].items():
        keys = [key for key in ("length", "value", "gap_percent") if key in baseline]
        figures = [f"{_LABELS[key]} {_figure(baseline, key)}" for key in keys]
        lines.append(f"{solver:<12} {'  '.join(figures)}  in {baseline['seconds']:.1f} s")
    return "\n".join(lines)


def _figures(summary: dict[str, Any]) -> list[str]:
    return [f"{_LABELS[key]:<13}{_figure(summary, key)}" for key in _LABELS if key in summary]


def _figure(summary: dict[str, Any], key: str) -> str:
    mean, error = summary[key], summary.get(f"{key}_standard_error")
    return ("FAIL" if mean is None else f"{mean:z.4f}") + (
        "" if error is None else f" ± {error:.4f}"
    )
