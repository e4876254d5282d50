"""Checkpoints, through Orbax. They hold plain named arrays, so any devices can resume them."""

from pathlib import Path
from typing import Any

import numpy as np

from jaxseq.errors import InputError
from jaxseq.trees import from_arrays, to_arrays
from jaxseq.types import PyTree

FORMAT = 1
_KEEP = 2


def save_checkpoint(directory: Path, step: int, tree: PyTree, notes: dict[str, Any]) -> None:
    """Writes a tree of arrays and some JSON, whole or not at all, and drops old checkpoints."""
    import orbax.checkpoint as ocp  # It takes a second to import, and many programs never save.

    options = ocp.CheckpointManagerOptions(max_to_keep=_KEEP, enable_async_checkpointing=False)
    items = ocp.args.Composite(
        arrays=ocp.args.StandardSave(to_arrays(tree)),
        notes=ocp.args.JsonSave({"format": FORMAT, **notes}),
    )
    with ocp.CheckpointManager(directory.resolve(), options=options) as manager:
        if not manager.save(step, args=items):
            raise FileExistsError(f"{directory} already holds step {step} or a later one")


def resume_step(directory: Path, steps: int) -> int | None:
    """The step of the latest whole checkpoint, which must not be past `steps`; or None."""
    if not directory.is_dir():
        return None
    import orbax.checkpoint as ocp

    with ocp.CheckpointManager(directory.resolve()) as manager:
        step = manager.latest_step()
    if step is not None and step > steps:
        raise InputError(f"{directory}: the run is already at step {step}, past steps={steps}")
    return step


def restore_checkpoint(directory: Path, step: int, like: PyTree) -> tuple[PyTree, dict[str, Any]]:
    """Reads back the tree, in the structure of `like`, and the JSON."""
    import orbax.checkpoint as ocp

    source = directory / str(step)
    items = ocp.args.Composite(arrays=ocp.args.StandardRestore(), notes=ocp.args.JsonRestore())
    try:
        with ocp.CheckpointManager(directory.resolve()) as manager:
            restored = manager.restore(step, args=items)
    except Exception as error:  # Orbax and TensorStore raise many kinds for a damaged file.
        raise InputError(
            f"{source}: the checkpoint cannot be read ({type(error).__name__}); "
            "remove that folder to resume from the one before"
        ) from error
    notes = dict(restored["notes"])
    if (found := notes.pop("format", None)) != FORMAT:
        raise InputError(f"{source}: format {found!r} is unknown; this jaxseq reads {FORMAT}")
    arrays = {name: np.asarray(array) for name, array in restored["arrays"].items()}
    return from_arrays(arrays, like, str(source)), notes
