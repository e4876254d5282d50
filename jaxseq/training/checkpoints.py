"""Checkpoints, through Orbax. They hold plain named arrays, so any devices can resume them."""

import logging
import shutil
import zlib
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq._support.paths import make_folder, sync, writing_to
from jaxseq._support.trees import from_arrays, to_arrays
from jaxseq.types import PyTree

FORMAT = 1
_KEEP = 2
_UNFINISHED = "unfinished-"
_CHECKSUM = "checksum"
_NONE_YET = "none-yet"  # Tells a run that was killed early from one whose checkpoints were removed.
_log = logging.getLogger(__name__)


def save_checkpoint(directory: Path, step: int, tree: PyTree, notes: dict[str, Any]) -> None:
    """Writes a tree of arrays and some JSON, whole or not at all, and then drops old checkpoints.

    Raises:
        OSError: if it cannot be written, as on a full disk.
    """
    import orbax.checkpoint as ocp  # It takes a second to import, and many programs never save.

    arrays = {name: x for name, x in to_arrays(tree).items() if x.size}  # Orbax takes no empty one.
    items = ocp.args.Composite(
        arrays=ocp.args.StandardSave(arrays),
        notes=ocp.args.JsonSave({"format": FORMAT, **notes}),
    )
    draft = directory / f"{_UNFINISHED}{step}"
    try:
        with _checkpointer() as checkpointer:
            checkpointer.save(draft.resolve(), items)
        (draft / _CHECKSUM).write_bytes(_checksum(draft))
        for path in (*draft.rglob("*"), draft):
            sync(path)
        draft.rename(directory / str(step))
        sync(directory)
    except (OSError, ValueError) as error:  # TensorStore raises the latter.
        _remove_unfinished(directory)
        causes = ("No space left on device", "Disk quota exceeded", "File too large")
        cause = next((c.lower() for c in causes if c in str(error)), str(error)[:200])
        raise OSError(f"{directory}: step {step} was not saved: {cause}") from error
    (directory / _NONE_YET).unlink(missing_ok=True)
    for old in _steps(directory)[_KEEP:]:
        # A kill must not leave half of it under a step's name.
        (directory / str(old)).rename(directory / f"{_UNFINISHED}{old}")
    _remove_unfinished(directory)


def resume_step(directory: Path, steps: int) -> int | None:
    """The step of the latest checkpoint, which must not be past `steps`; or None."""
    step = max(_steps(directory), default=None)
    if step is not None and step > steps:
        raise InputError(f"{directory}: the run is already at step {step}, past steps={steps}")
    return step


def refuse_kept_model(workdir: Path) -> None:
    """Refuses a folder with a trained model and no checkpoint, where a run would start over."""
    checkpoints = workdir / "checkpoints"
    if _steps(checkpoints) or (checkpoints / _NONE_YET).exists():
        return
    for pattern in ("model/*.safetensors", "seeds/*/*.safetensors"):
        for weights in sorted(workdir.glob(pattern)):
            raise InputError(
                f"{workdir}: holds a trained model and no checkpoint to resume from; to go on from "
                f"its weights, give --init-from {weights.parent} and another --workdir"
            )


def restore_checkpoint(directory: Path, like: PyTree) -> tuple[PyTree, dict[str, Any]]:
    """Reads the latest checkpoint that is whole: the tree, shaped like `like`, and the JSON."""
    damaged = []
    for step in _steps(directory):
        source = directory / str(step)
        if (found := _read(source)) is None:
            damaged.append(source)
            continue
        for path in damaged:
            _log.warning("warning: %s is damaged; resuming from step %d", path, step)
        empty = {name: x for name, x in to_arrays(like).items() if not x.size}
        return from_arrays(empty | found[0], like, str(source)), found[1]
    raise InputError(
        f"{directory}: every checkpoint is damaged and cannot be read; "
        "start again in another --workdir, with --init-from to keep a model's weights"
    )


def rewind_checkpoints(directory: Path, step: int) -> None:
    """Readies the folder: sets aside damaged ones after `step`, and removes what a kill left."""
    _remove_unfinished(directory)
    if _steps(directory):
        (directory / _NONE_YET).unlink(missing_ok=True)
    else:
        make_folder(directory)
        with writing_to(directory):
            (directory / _NONE_YET).touch()
            sync(directory)
    for later in filter(lambda found: found > step, _steps(directory)):
        aside = directory / f"damaged-{later}"
        shutil.rmtree(aside, ignore_errors=True)
        (directory / str(later)).rename(aside)


def _steps(directory: Path) -> list[int]:
    """The latest first. A folder gets its step's name only once it is complete."""
    names = (path.name for path in directory.glob("*"))
    return sorted((int(name) for name in names if name.isdecimal()), reverse=True)


def _remove_unfinished(directory: Path) -> None:
    for path in directory.glob(f"{_UNFINISHED}*"):
        shutil.rmtree(path, ignore_errors=True)


def _read(source: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]] | None:
    """The arrays and the notes, or None if they are damaged."""
    import orbax.checkpoint as ocp

    items = ocp.args.Composite(arrays=ocp.args.StandardRestore(), notes=ocp.args.JsonRestore())
    if not (source / _CHECKSUM).is_file() or (source / _CHECKSUM).read_bytes() != _checksum(source):
        return None
    with _checkpointer() as checkpointer:
        restored = checkpointer.restore(source.resolve(), items)
    if (found := restored["notes"].get("format")) != FORMAT:
        raise InputError(f"{source}: format {found!r} is unknown; this jaxseq reads {FORMAT}")
    return {name: np.asarray(x) for name, x in restored["arrays"].items()}, restored["notes"]


def _checksum(folder: Path) -> bytes:
    """The CRC-32 of Orbax's files, since it does not notice every changed byte.

    Hidden files, which file managers leave behind, do not count.
    """
    total = 0
    for path in sorted(folder.rglob("[!.]*")):
        if path.is_file() and path.name != _CHECKSUM:
            total = zlib.crc32(path.read_bytes(), total)
    return b"%08x" % total


def _checkpointer() -> Any:
    """One that works by itself, and waits for no other host."""
    import orbax.checkpoint as ocp

    host = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(host, {host}, f"host{host}")
    registry = ocp.handlers.create_default_handler_registry(
        arrays=ocp.StandardCheckpointHandler(multiprocessing_options=alone),
        notes=ocp.JsonCheckpointHandler(multiprocessing_options=alone),
    )
    options = ocp.CompositeOptions(multiprocessing_options=alone)
    handler = ocp.CompositeCheckpointHandler(composite_options=options, handler_registry=registry)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)
