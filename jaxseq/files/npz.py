"""Named arrays in a `.npz` file."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.disk import MAX_FILE_BYTES, check_size, excerpt, listed, read_chunks

_PLACES = ("locs", "cost_matrix")  # As RL4CO names them.


def read_npz(path: Path, names: Sequence[str]) -> list[np.ndarray]:
    """The arrays of these names. Nothing is unpickled."""
    found = parse_npz(str(path), b"".join(read_chunks(path)), MAX_FILE_BYTES, names)
    for name in names:
        if name not in found:
            raise InputError(f"{path}: no array is named {name!r}; it needs {', '.join(names)}")
        if np.isnan(found[name]).any():
            raise InputError(f"{path}: the array {name!r} must hold numbers")
    return [found[name] for name in names]


def parse_npz(
    name: str, data: bytes, limit: int, only: Sequence[str] | None = None
) -> dict[str, np.ndarray]:
    """All its arrays, or `only` some. Unpacked, they may have `limit` bytes."""
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(data)) as file:
            size = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())
            check_size(name, size, limit, "unpacked")
            found = {key: np.asarray(file[key]) for key in file if only is None or key in only}
    except InputError:
        raise
    except (OSError, EOFError, ValueError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{name}: not a .npz file of plain arrays: {error}") from None
    for key in (key for key, array in found.items() if array.dtype.kind not in "biuf"):
        raise InputError(f"{name}: the array {key!r} must hold numbers")
    return found


def split_places(name: str, arrays: dict[str, np.ndarray]) -> tuple[np.ndarray, dict]:
    """The array of places or of distances, and the others by name."""
    keys = [key for key in _PLACES if key in arrays] or list(arrays)
    if keys[0] not in _PLACES and len(keys) > 1:
        raise InputError(
            f"{name}: of NumPy's arrays {listed(map(excerpt, keys))}, none is named "
            + " or ".join(_PLACES)
        )
    if (places := arrays[keys[0]]).ndim not in (2, 3) or not places.size:
        raise InputError(f"{name}: {keys[0]!r} of the shape {list(places.shape)} is no instance")
    return places, {key: array for key, array in arrays.items() if key != keys[0]}
