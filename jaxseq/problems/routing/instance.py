"""A routing instance in whole numbers, and how one is made from any matrix."""

from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxseq._support.kernels import pick

MAX_PLACES = 20_000  # Their costs take 1.6 GB.
MAX_COST, NEVER = 2**27, 2**29  # A few of each add up within an int32.
NEIGHBOURS = 48
_BLOCK, _LARGE = 2**20, 2**15  # Costs that are worked on at once; and bytes, for `pick`.


class RoutingInstance(NamedTuple):
    """Place 0 is the depot. All is int32, so that sums are exact, and a journey takes its cost.

    Attributes:
        costs: [n, n], from each row to each column, with 0 on the diagonal.
        symmetric: whether `costs` is. That only lets it be read faster.
        neighbours: [n, 48, 2], the customers that best go just before each place, and just after
            it, in order; then zeros.
        order: [n], the places from the depot on, each near the one before. The first solution and
            the ruins go through them in this order.
        size: how many places there are. The other rows are padding.
        demands: [n]
        capacity: of each vehicle.
        vehicles: the most routes.
        service: [n], how long each customer takes.
        windows: [n, 2], the earliest and the latest start of service; or None. The depot's row is
            the working day.
        max_length: of a route with its service times; or None.
    """

    costs: Array
    symmetric: Array
    neighbours: Array
    order: Array
    size: Array
    demands: Array
    capacity: Array
    vehicles: Array
    service: Array
    windows: Array | None = None
    max_length: Array | None = None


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
    """`routing_instance`, for costs that are computed a few rows [k] at a time, as [k, size]."""
    if not 1 <= size <= MAX_PLACES:
        raise ValueError(f"an instance must have 1 to {MAX_PLACES} places, not {size}")
    n, timed = max(size, padded_to), windows is not None or max_length is not None
    stays = np.zeros(size) if service is None or not timed else np.asarray(service, float)
    spans = np.zeros((size, 2)) if windows is None else np.asarray(windows, float)
    spans = np.maximum(spans - np.nan_to_num(spans[0, 0], neginf=0), 0)

    def block(rows: np.ndarray) -> np.ndarray:
        return np.where(rows[:, None] == np.arange(size), 0.0, rows_of(rows))

    limits = [spans[0, 1]] * (windows is not None) + [max_length] * (max_length is not None)
    sample = block(np.arange(0, size, -(-size // 256)))
    scale = _scale(sample, stays, spans, max(limits, default=0))

    def whole(x: Any, up: bool, most: int = MAX_COST) -> Any:
        """The slack keeps a decimal such as 0.3 from being moved."""
        x = np.clip(np.multiply(x, scale), -most, most)
        return np.int32((np.ceil(x - 1e-6) if up else np.floor(x + 1e-6)) if timed else np.rint(x))

    def padded(x: ArrayLike) -> Any:
        return np.pad(np.int32(x), [(0, n - size), *[(0, 0)] * (np.ndim(x) - 1)])  # type: ignore[arg-type]

    stays = whole(stays, True) * (np.arange(size) > 0)
    opening = np.stack([whole(spans[:, 0], True, NEVER), whole(spans[:, 1], False, NEVER)], axis=1)
    matrix, near = _aligned_zeros(n), np.zeros((n, NEIGHBOURS, 2), np.int32)
    blocks = np.array_split(np.arange(size), -(-(size**2) // _BLOCK))
    for rows in blocks:
        matrix[rows, :size] = whole(block(rows), True)
    for rows in blocks:
        out = matrix[rows, :size]
        back = out if symmetric else matrix[:size, rows[0] : rows[-1] + 1].T
        sides = remoteness(np, out, back, rows, stays, None if windows is None else opening)
        near[rows, : size - 1, 0] = first = _nearest(sides[0], rows)
        alike = symmetric and windows is None
        near[rows, : size - 1, 1] = first if alike else _nearest(sides[1], rows)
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


def remoteness(xp: Any, out: Any, back: Any, rows: Any, service: Any, windows: Any) -> Any:
    """How badly each place [k, n] suits some rows as the stop before, and as the stop after.

    With windows, waiting and lateness count too (Vidal et al., 2013). `xp` is NumPy or JAX's.
    """
    places, out, back = xp.arange(out.shape[1]), xp.float32(out), xp.float32(back)

    def with_times(cost: Any, first: Any, then: Any) -> Any:
        arrival = cost + service[first]
        wait = windows[then, 0] - windows[first, 1] - arrival
        late = windows[first, 0] - windows[then, 1] + arrival
        return cost + 0.2 * xp.maximum(wait, 0) + xp.maximum(late, 0)

    if windows is not None:
        out, back = with_times(out, rows[:, None], places), with_times(back, places, rows[:, None])
    barred = (places == 0) | (places == rows[:, None])
    return xp.where(barred, xp.inf, back), xp.where(barred, xp.inf, out)


def _nearest(far: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The first columns of each row, in order. Ties are broken at random."""
    count = min(NEIGHBOURS, far.shape[1] - 1)
    far = far + np.random.default_rng(rows[0]).random(far.shape, np.float32) / 2
    some = np.argpartition(far, count, axis=1)[:, :count]
    nearest = np.take_along_axis(some, np.take_along_axis(far, some, 1).argsort(), 1)
    return np.where(nearest == rows[:, None], 0, nearest)


def _chain(costs: np.ndarray) -> np.ndarray:
    """From the depot, always to the nearest place that is left."""
    order, barred = np.zeros(len(costs), int), np.zeros(len(costs), np.int32)
    for step in range(1, len(costs)):
        barred[order[step - 1]] = NEVER
        order[step] = np.argmin(costs[order[step - 1]] + barred)
    return order


def _scale(sample: np.ndarray, stays: np.ndarray, spans: np.ndarray, limit: float) -> float:
    """From some rows of costs, the times, and the limit on how long a route takes.

    A cost that is huge beside the short ones only forbids a road, and a time that no route could
    reach sets no limit. Neither may cost the rest their precision.
    """
    sizes = np.abs(sample)
    shortest = np.min(sizes, axis=1, where=sizes > 0, initial=np.inf)
    usual = np.append(sizes[sizes <= 1e6 * np.median(shortest)], stays)
    longest = min(limit, spans[:, 0].max() + stays.sum() + len(stays) * usual.max())
    largest = max(usual.max(), longest / 4)
    if largest <= MAX_COST / 2 and not np.any(np.r_[usual, spans[spans <= longest], longest] % 1):
        return 1.0
    return 10.0 ** np.floor(np.log10(MAX_COST / 2 / largest)) if largest else 1.0


def _aligned_zeros(n: int) -> np.ndarray:
    """JAX uses such an array [n, n] on a CPU without copying it."""
    spare = np.zeros(n * n + 16, np.int32)
    return spare[-spare.ctypes.data % 64 // 4 :][: n * n].reshape(n, n)


def cost_from(instance: RoutingInstance, place: Array, to: Array) -> Array:
    """The cost from one place to some others."""
    return pick(instance.costs.ravel(), place * len(instance.costs) + to, large=_LARGE)


def cost_to(instance: RoutingInstance, place: Array, start: Array) -> Array:
    """The cost to one place from some others. A row is quicker to read than a column."""
    pair = (jnp.where(instance.symmetric, a, b) for a, b in ((place, start), (start, place)))
    return cost_from(instance, *pair)


def neighbour(instance: RoutingInstance, place: Array, entry: Array | int) -> Array:
    """Of rank `entry // 2`: to go before the place if the entry is even, and else after it."""
    return pick(instance.neighbours.ravel(), 2 * NEIGHBOURS * place + entry, large=_LARGE)
