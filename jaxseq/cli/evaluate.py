"""`jaxseq evaluate`."""

import argparse
import json

from jaxseq.console import use_all_cores
from jaxseq.errors import InputError
from jaxseq.evaluation import evaluate
from jaxseq.files.disk import check_output, write_csv
from jaxseq.files.models import load_model


def run(flags: argparse.Namespace) -> None:
    """Measures the model, writes the rows if asked, and prints the summary."""
    if flags.data and flags.size is not None:
        raise InputError("--size chooses a standard test set, so it cannot go with --data")
    if flags.output:
        check_output(flags.output, [".csv"], [flags.data] if flags.data else [])
    use_all_cores()
    result = evaluate(load_model(flags.model), flags.data, flags.size)
    summary = result.summary
    if flags.output:
        write_csv(flags.output, result.rows)
    if flags.json:
        print(json.dumps(summary))
        return
    print("{data}: {instances} instances, {search} search in {seconds:.1f} s".format(**summary))
    labels = {"length": "mean length", "reference": "file's tours", "gap_percent": "gap, %"}
    for name, label in labels.items():
        if name in summary:
            error = summary[f"{name}_standard_error"]
            print(f"{label:<13}{summary[name]:.4f}" + ("" if error is None else f" ± {error:.4f}"))
