"""`jaxseq export`."""

import argparse

from jaxseq.files.writing import check_output
from jaxseq.models.saving import load_model
from jaxseq.solver.export import export_model


def run(flags: argparse.Namespace) -> None:
    """Writes the program, and prints the arrays that it takes."""
    check_output(flags.output, [".jax"])
    arrays = export_model(flags.output, load_model(flags.model, code=flags.code), size=flags.size)
    print(f"{flags.output}: takes", ", ".join(f"{name} {kind}" for name, kind in arrays.items()))
