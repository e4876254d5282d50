"""Labels kept on disk under the hash of what they were made from. Deleting them loses only time."""

import contextlib
import hashlib
from pathlib import Path

import numpy as np
import safetensors.numpy

from jaxseq._support.errors import InputError
from jaxseq._support.machine import cache_folder
from jaxseq._support.paths import make_folder
from jaxseq.files.writing import write_file


def cache_path(name: str, x: np.ndarray) -> Path:
    """Where a function's result for `x` is kept. Its `name` must change when its results do."""
    digest = hashlib.sha256(f"{x.dtype}{x.shape}".encode() + x.tobytes()).hexdigest()[:32]
    return cache_folder() / name / f"{digest}.safetensors"


def recall(path: Path) -> np.ndarray | None:
    """The result, unless it is missing or damaged."""
    with contextlib.suppress(OSError, KeyError, safetensors.SafetensorError):
        return safetensors.numpy.load_file(path)["result"]
    return None


def keep(path: Path, result: np.ndarray) -> None:
    """Stores the result if it can: a read-only home must not stop a run."""
    with contextlib.suppress(OSError, InputError):
        make_folder(path.parent)
        write_file(path, safetensors.numpy.save({"result": np.ascontiguousarray(result)}))
