"""`jaxseq export`."""

import argparse

from jaxseq._support.errors import InputError
from jaxseq.files.writing import check_output
from jaxseq.models.published import save_published
from jaxseq.models.saving import load_model
from jaxseq.networks import LanguageModel
from jaxseq.solver.export import export_model


def run(flags: argparse.Namespace) -> None:
    """Writes the program and prints the arrays that it takes; or a pretrained model's folder."""
    model = load_model(flags.model, code=flags.code)
    if isinstance(model.policy, LanguageModel):
        if flags.size or flags.output.suffix == ".jax":
            raise InputError(f"{flags.model}: a pretrained model goes to a folder, with no --size")
        save_published(flags.output, model.policy, model.params)
        prefix = getattr(model.problem, "prefix", "")
        print(f"{flags.output}: written", *[f"(put {prefix!r} before a prompt)"] * bool(prefix))
        return
    check_output(flags.output, [".jax"])
    arrays = export_model(flags.output, model, size=flags.size)
    print(f"{flags.output}: takes", ", ".join(f"{name} {kind}" for name, kind in arrays.items()))
