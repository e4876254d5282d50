"""Arrays of numbers, from a `.npy` file or from a caller."""

import functools
import io
import math
import operator
import tokenize
import warnings
from collections.abc import Iterable

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq.files.cities import check_city_count
from jaxseq.files.disk import MAX_MAGNITUDE


def parse_npy(name: str, chunks: Iterable[bytes]) -> np.ndarray:
    """Unpickles nothing, and unlike `np.load` allocates nothing on the header's word."""
    data = functools.reduce(operator.iadd, chunks, bytearray())  # The array will use this memory.
    file = io.BytesIO(data[: 2**17])
    try:
        with warnings.catch_warnings(action="ignore"):
            old = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            shape, by_columns, dtype = read_header(file)
    except (ValueError, TypeError, SyntaxError, IndexError, RecursionError, tokenize.TokenError):
        raise InputError(f"{name}: the header of this .npy file is damaged") from None
    if dtype.kind not in "iuf":
        pickled = ", which is a pickle" * dtype.hasobject
        raise InputError(f"{name}: the array must hold plain numbers, not {dtype.name}{pickled}")
    needed, there = math.prod(shape) * dtype.itemsize, len(data) - file.tell()
    if needed != there or min(shape, default=0) <= 0 or len(shape) > 3:
        raise InputError(f"{name}: {there} bytes hold no instance of the shape {list(shape)}")
    flat = np.frombuffer(data, dtype, offset=file.tell())
    return flat.reshape(tuple(map(int, shape)), order="F" if by_columns else "C")


def as_floats(name: str, array: ArrayLike, copy: bool | None = None) -> np.ndarray:
    """A float64 table [n, m] with two columns or more."""
    if isinstance(array, np.ndarray) and array.size:
        check_city_count(len(np.atleast_1d(array)), name)
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            table = np.array(array, np.float64, copy=copy)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name}: expected an array of numbers, of shape [n, 2]") from None
    if table.ndim != 2 or table.shape[1] < 2 or not len(table):
        raise InputError(f"{name}: the shape must be [n, 2] with n > 0, not {list(table.shape)}")
    return table


def checked_floats(name: str, array: ArrayLike) -> np.ndarray:
    """`as_floats`, whose numbers must be within the limit."""
    if not in_range(table := as_floats(name, array)):
        row, column = np.argwhere(~(np.abs(table) <= MAX_MAGNITUDE))[0]
        raise InputError(f"{name}, row {row}: {table[row, column]} is not finite, or is too large")
    return table


def in_range(numbers: np.ndarray) -> bool:
    """Whether all are finite and within the limit."""
    return bool(-MAX_MAGNITUDE <= numbers.min() <= numbers.max() <= MAX_MAGNITUDE)
