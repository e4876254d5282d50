"""Named arrays in a `.npz` file."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.disk import MAX_FILE_BYTES, check_size, read_chunks


def read_npz(path: Path, names: Sequence[str]) -> list[np.ndarray]:
    """The arrays of these names. Nothing is unpickled."""
    data = io.BytesIO(b"".join(read_chunks(path)))
    try:
        with np.lib.npyio.NpzFile(data) as file:
            size = sum(entry.file_size for entry in zipfile.ZipFile(data).infolist())
            check_size(str(path), size, MAX_FILE_BYTES, "unpacked")
            found = {name: np.asarray(file[name]) for name in names if name in file}
    except InputError:
        raise
    except (OSError, EOFError, ValueError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not a .npz file of plain arrays: {error}") from None
    for name in names:
        if name not in found:
            raise InputError(f"{path}: no array is named {name!r}; it needs {', '.join(names)}")
        if found[name].dtype.kind not in "biuf" or np.isnan(found[name]).any():
            raise InputError(f"{path}: the array {name!r} must hold numbers")
    return [found[name] for name in names]
