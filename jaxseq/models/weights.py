"""Weights in a safetensors file, which holds their checksum too."""

import contextlib
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from flax import traverse_util

from jaxseq._support.errors import InputError
from jaxseq._support.trees import from_arrays, to_arrays
from jaxseq.files.disk import naming
from jaxseq.files.writing import write_file
from jaxseq.types import Params


def save_weights(path: Path, params: Params) -> None:
    """The checksum is in the same file, so no kill can come between the two."""
    arrays = to_arrays(params)
    write_file(path, safetensors.numpy.save(arrays, {"sha256": checksum(arrays)}))


def load_weights(path: Path, like: Params | None) -> Params:
    """Reads weights, whose names and shapes must be those of `like` if that is given."""
    arrays = read_arrays(path)
    like = traverse_util.unflatten_dict(arrays, sep=".") if like is None else like
    return from_arrays(arrays, like, str(path))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with naming(path):
            path.stat()  # The loader's own message for a missing file repeats the path.
            with safetensors.safe_open(path, "numpy") as file:
                yield file
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: the file is damaged: {error}") from None


def array_names(path: Path) -> list[str]:
    """Their dotted paths, without reading them."""
    with _opened(path) as file:
        return list(file.keys())


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Each array by its dotted path. A file of format 1 has no checksum to compare."""
    with _opened(path) as file:
        arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        stored = (file.metadata() or {}).get("sha256")
    if stored is not None and stored != checksum(arrays):
        raise InputError(f"{path}: the file is damaged: the weights do not match their checksum")
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise InputError(f"{path}: {name!r} holds values that are not finite")
    return arrays


def checksum(arrays: dict[str, np.ndarray]) -> str:
    """The SHA-256 of each array's name, type, shape and bytes, in order of name."""
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}".encode() + array.tobytes())
    return digest.hexdigest()
