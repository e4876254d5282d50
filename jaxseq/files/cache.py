"""Labels kept on disk under the hash of what they were made from. Deleting them loses only time."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.numpy

from jaxseq.errors import InputError
from jaxseq.files.disk import write_file


def cache_folder() -> Path:
    """`$JAXSEQ_CACHE`, or else `jaxseq` in the user's cache folder."""
    if chosen := os.environ.get("JAXSEQ_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jaxseq")


def cached(name: str, compute: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    """Returns `compute(x)`. `name` stands for the function, and must change when its results do."""
    digest = hashlib.sha256(f"{x.dtype}{x.shape}".encode() + x.tobytes()).hexdigest()[:32]
    path = cache_folder() / name / f"{digest}.safetensors"
    with contextlib.suppress(OSError, KeyError, safetensors.SafetensorError):
        return safetensors.numpy.load_file(path)["result"]
    result = np.ascontiguousarray(compute(x))
    with contextlib.suppress(OSError, InputError):  # A read-only home must not stop a run.
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, safetensors.numpy.save({"result": result}))
    return result
