"""Makes a `RoutingInstance` on the host, from any matrix."""

import concurrent.futures
from collections.abc import Callable
from typing import Any

import chex
import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.console import usable_cores
from jaxseq.problems.routing.instance import (
    MAX_COST,
    NEIGHBOURS,
    NEVER,
    RoutingInstance,
    remoteness,
)

MAX_PLACES = 20_000  # Their costs take 1.6 GB.
_BLOCK = 2**18  # Costs that a core works on at once.


def routing_instance(
    costs: ArrayLike,
    demands: ArrayLike | None = None,
    capacity: int | None = None,
    *,
    vehicles: int | None = None,
    service: ArrayLike | None = None,
    windows: ArrayLike | None = None,
    max_length: float | None = None,
    padded_to: int = 0,
) -> RoutingInstance:
    """Makes an instance on the host. With nothing but costs, it has one vehicle and is a tour.

    Whole costs up to 2**26 are kept. Others are scaled by a power of ten, and so is the
    score. Times are then rounded to the safe side.

    Args:
        costs: [n, n]. The diagonal is not read.
        demands: [n], whole numbers. The other arguments are as in `RoutingInstance`.
        padded_to: rows, so that instances of several sizes share a batch or a program.
    """
    matrix = np.asarray(costs)
    chex.assert_shape(matrix, (len(matrix), len(matrix)))
    limits = demands, capacity, vehicles, service, windows, max_length
    symmetric = np.array_equal(matrix, matrix.T)
    return from_rows(matrix.__getitem__, len(matrix), symmetric, padded_to, *limits)


def from_rows(
    rows_of: Callable[[np.ndarray], np.ndarray],
    size: int,
    symmetric: bool,
    padded_to: int,
    demands: ArrayLike | None = None,
    capacity: int | None = None,
    vehicles: int | None = None,
    service: ArrayLike | None = None,
    windows: ArrayLike | None = None,
    max_length: float | None = None,
) -> RoutingInstance:
    """`routing_instance`, for a function that makes the costs [k, size] of a few rows [k]."""
    if not 1 <= size <= MAX_PLACES:
        raise ValueError(f"an instance must have 1 to {MAX_PLACES} places, not {size}")
    n, timed = max(size, padded_to), windows is not None or max_length is not None
    stays = np.zeros(size) if service is None or not timed else np.asarray(service, float)
    spans = np.zeros((size, 2)) if windows is None else np.asarray(windows, float)
    departure = float(np.nan_to_num(spans[0, 0], neginf=0))
    spans = (spans - departure).clip(min=0)

    def block(rows: np.ndarray) -> np.ndarray:
        costs = np.asarray(rows_of(rows), float)
        costs[np.arange(len(rows)), rows] = 0
        return costs

    limits = [spans[0, 1]] * (windows is not None) + [max_length] * (max_length is not None)
    sample = block(np.arange(0, size, -(-size // 256)))
    scale = _scale(sample, stays, spans, max(limits, default=0))

    def whole(x: Any, up: bool, most: int = MAX_COST) -> Any:
        """The slack keeps a decimal such as 0.3 from being moved."""
        x = np.clip(x if scale == 1 else np.multiply(x, scale), -most, most)
        return np.int32((np.ceil(x - 1e-6) if up else np.floor(x + 1e-6)) if timed else np.rint(x))

    def padded(x: ArrayLike) -> Any:
        return np.pad(np.int32(x), [(0, n - size), *[(0, 0)] * (np.ndim(x) - 1)])  # type: ignore[arg-type]

    stays = whole(stays, True) * (np.arange(size) > 0)
    opening = np.stack([whole(spans[:, 0], True, NEVER), whole(spans[:, 1], False, NEVER)], axis=1)
    matrix, near = _aligned_zeros(n), np.zeros((n, NEIGHBOURS, 2), np.int32)
    noise = np.random.default_rng(0).random(2 * size, np.float32) / 2

    def fill_costs(rows: np.ndarray) -> None:
        matrix[rows, :size] = whole(block(rows), True)

    def fill_neighbours(rows: np.ndarray) -> None:
        out = matrix[rows, :size]
        back = out if symmetric else matrix[:size, rows[0] : rows[-1] + 1].copy().T
        before, after = remoteness(np, out, back, rows, stays, None if windows is None else opening)
        near[rows, : size - 1, 0] = first = _nearest(before, rows, noise)
        alike = symmetric and windows is None
        near[rows, : size - 1, 1] = first if alike else _nearest(after, rows, noise)

    with concurrent.futures.ThreadPoolExecutor(usable_cores()) as cores:
        for fill in (fill_costs, fill_neighbours):
            list(cores.map(fill, np.array_split(np.arange(size), -(-(size**2) // _BLOCK))))
    return RoutingInstance(
        matrix,  # type: ignore[arg-type]
        np.bool_(symmetric),  # type: ignore[arg-type]
        near,  # type: ignore[arg-type]
        padded(_chain(matrix[:size, :size])),
        np.int32(size),  # type: ignore[arg-type]
        padded(np.zeros(size) if demands is None else np.where(np.arange(size), demands, 0)),
        np.int32(2**31 - 1 if capacity is None else capacity),  # type: ignore[arg-type]
        np.int32(min(size, vehicles or (size if timed or capacity is not None else 1))),  # type: ignore[arg-type]
        padded(stays),
        None if windows is None else padded(opening),
        None if max_length is None else whole(max_length, False, NEVER),
    )


def _nearest(far: np.ndarray, rows: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Each row's customers in order. `noise` [2n] breaks ties, in another way for each row."""
    count, size = min(NEIGHBOURS, far.shape[1] - 1), far.shape[1]
    first, last = int(rows[0]), int(rows[-1])
    shifted = np.lib.stride_tricks.sliding_window_view(noise, size)
    far = far + shifted[first : last + 1]
    far[:, 0] = far[np.arange(len(rows)), rows] = np.inf
    some = np.argpartition(far, count, axis=1)[:, :count]
    nearest = np.take_along_axis(some, np.take_along_axis(far, some, 1).argsort(), 1)
    nearest[nearest == rows[:, None]] = 0
    return nearest


def _chain(costs: np.ndarray) -> np.ndarray:
    """From the depot, always to the nearest place that is left."""
    order, barred = np.zeros(len(costs), int), np.zeros(len(costs), np.int32)
    for step in range(1, len(costs)):
        barred[order[step - 1]] = NEVER
        order[step] = np.argmin(costs[order[step - 1]] + barred)
    return order


def _scale(sample: np.ndarray, stays: np.ndarray, spans: np.ndarray, limit: float) -> float:
    """From some rows of costs, the times, and the limit on how long a route takes.

    A cost that is huge beside the others only forbids a road, and a time that no route could
    reach sets no limit. Neither may cost the rest their precision.
    """
    sizes = np.abs(sample)
    shortest = np.min(sizes, axis=1, where=sizes > 0, initial=np.inf)
    second = np.max(sizes, where=sizes < sizes.max(), initial=0)
    limited = min(1e6 * np.median(shortest), 100 * second or np.inf)
    usual = np.append(sizes[sizes <= limited], stays)
    longest = min(limit, spans[:, 0].max() + stays.sum() + len(stays) * usual.max())
    largest = max(usual.max() * (100 if sizes.max() > limited else 1), longest / 4)
    numbers = np.r_[usual, spans[spans <= longest], longest]
    if largest <= MAX_COST / 2 and not np.any(numbers % 1):
        return 1.0
    return 10.0 ** np.floor(np.log10(MAX_COST / 2 / largest)) if largest else 1.0


def _aligned_zeros(n: int) -> np.ndarray:
    """JAX uses such an array [n, n] on a CPU without copying it."""
    spare = np.zeros(n * n + 16, np.int32)
    return spare[-spare.ctypes.data % 64 // 4 :][: n * n].reshape(n, n)
