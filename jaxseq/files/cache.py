"""Labels kept on disk under the hash of what they were made from. Deleting them loses only time."""

import contextlib
import hashlib
from collections.abc import Callable

import numpy as np
import safetensors.numpy

from jaxseq._support.console import cache_folder
from jaxseq._support.errors import InputError
from jaxseq.files.writing import write_file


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
