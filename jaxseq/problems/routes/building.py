"""Makes a `RoutingInstance` on the host, from any matrix."""

import concurrent.futures
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq._support.forbidden import road_costs
from jaxseq._support.machine import usable_cores
from jaxseq._support.shapes import check_shapes
from jaxseq.problems.routes.instance import FORBIDDEN, NEIGHBOURS, RoutingInstance, remoteness
from jaxseq.problems.routes.units import CostUnits, Times, checked, whole_loads

MAX_PLACES = 20_000  # Their costs take 1.6 GB, and their travel times as much again.
_BLOCK = 2**18  # Costs that a core works on at once.


class Roads(NamedTuple):
    """The costs among some places, of which only a few rows need exist at once.

    Attributes:
        rows_of: maps some rows [k] to a new array of their costs [k, size].
        costs: the distinct ones of the open roads in order, or a sample with half of the dearest.
        forbidden_from: a road that costs this or more must not be taken.
        as_given: whether costs that the search can take as they are stay so.
    """

    rows_of: Callable[[np.ndarray], np.ndarray]
    size: int
    symmetric: bool
    costs: np.ndarray
    forbidden_from: float = np.inf
    as_given: bool = True


def routing_instance(
    costs: ArrayLike,
    demands: ArrayLike | None = None,
    capacity: float | None = None,
    *,
    vehicles: int | None = None,
    service: ArrayLike | None = None,
    windows: ArrayLike | None = None,
    max_length: float | None = None,
    padded_to: int = 0,
) -> RoutingInstance:
    """Makes an instance on the host. With nothing but costs, it has one vehicle and is a tour.

    Whole costs up to 2**26 are kept, and the score is then minus their sum. Others are scaled by a
    power of ten, and a large part that all costs share is taken off. A journey takes as long as it
    costs. Times and loads that fit no common unit are rounded to the safe side.

    A cost is huge, and forbids its road, in three cases. The true distances to a remote place meet
    none of them.

    - It is a marker, and at least 10 times the next lower cost. A marker is all nines from 9999,
      a round number from a million, or a lone number from 10**8.
    - It is at least 9999 and over 100 times the next lower cost, and cheaper roads join all places.
    - It is over a million times the dearest road that is needed to join all the places.

    Args:
        costs: [n, n]. The diagonal is not read. Infinity or a huge number forbids a road.
        demands: [n]. The other arguments are as in `RoutingInstance`, in any units.
        padded_to: rows, so that instances of several sizes share a batch or a program.

    Raises:
        InputError: if a number is NaN, or a demand or a service time is negative.
    """
    check_shapes("costs [n, n]", costs, advice="")
    matrix = np.array(costs, float)
    np.fill_diagonal(matrix, 0)
    if checked("costs", matrix, matrix.shape).min(initial=0) == -np.inf:
        raise InputError("a cost is minus infinity")
    symmetric = np.array_equal(matrix, matrix.T)
    roads = Roads(matrix.__getitem__, len(matrix), symmetric, *road_costs(matrix))
    return from_roads(roads, padded_to, demands, capacity, vehicles, service, windows, max_length)


def from_roads(
    roads: Roads,
    padded_to: int,
    demands: ArrayLike | None = None,
    capacity: float | None = None,
    vehicles: int | None = None,
    service: ArrayLike | None = None,
    windows: ArrayLike | None = None,
    max_length: float | None = None,
    *,
    pace: float = 1.0,
    lenient: bool = False,
) -> RoutingInstance:
    """`routing_instance`, where a journey takes `pace` times its cost. See `Times.lenient`."""
    size, n = roads.size, max(roads.size, padded_to)
    if not 1 <= size <= MAX_PLACES:
        raise ValueError(f"an instance must have 1 to {MAX_PLACES} places, not {size}")
    if not (vehicles is None or vehicles >= 1):
        raise InputError(f"vehicles must be 1 or more, not {vehicles}")
    customers = np.arange(size) > 0
    demands = np.zeros(size, int) if demands is None else demands
    checked("demands", demands, (size,))
    check_shapes("capacity []", capacity, advice="")
    loads, room = whole_loads(np.asarray(demands) * customers, capacity)
    times = _times(roads.costs * pace, size, service, windows, max_length, lenient)
    fleet = int(min(size, vehicles or (size if times or capacity is not None else 1)))
    units = CostUnits.of(roads.costs, size, fleet == 1, roads.as_given)

    matrix, near = _aligned_zeros(n), np.zeros((n, NEIGHBOURS, 2), np.int32)
    durations = _aligned_zeros(n) if times else None
    noise = np.random.default_rng(0).random(2 * size, np.float32) / 2

    def fill_costs(rows: np.ndarray) -> None:
        costs = np.asarray(roads.rows_of(rows), float)
        costs[np.arange(len(rows)), rows] = 0
        forbidden = costs >= roads.forbidden_from
        matrix[rows, :size] = units.whole(np.where(forbidden, np.inf, costs))
        matrix[rows, rows] = 0
        if times and durations is not None:
            durations[rows, :size] = times.whole(np.where(forbidden, 0, costs) * pace)

    def both_ways(table: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        out = table[rows, :size]
        return out, out if roads.symmetric else table[:size, rows[0] : rows[-1] + 1].copy().T

    def fill_neighbours(rows: np.ndarray) -> None:
        after, before = (x.astype(np.float32) for x in both_ways(matrix, rows))
        if times and durations is not None and windows is not None:
            delays = remoteness(np, *both_ways(durations, rows), rows, times.service, times.windows)
            worth = np.float32(units.scale / (times.scale * pace))  # Of a tick, as a cost.
            before, after = before + worth * delays[0], after + worth * delays[1]
        near[rows, : size - 1, 0] = first = _nearest(before, rows, noise)
        alike = roads.symmetric and windows is None
        near[rows, : size - 1, 1] = first if alike else _nearest(after, rows, noise)

    def padded(x: Any) -> Any:
        return np.pad(np.int32(x), [(0, n - size), *[(0, 0)] * (np.ndim(x) - 1)])

    with concurrent.futures.ThreadPoolExecutor(usable_cores()) as cores:
        for fill in (fill_costs, fill_neighbours):
            list(cores.map(fill, np.array_split(np.arange(size), -(-(size**2) // _BLOCK))))
    fields: dict[str, Any] = {
        "costs": matrix,
        "symmetric": np.bool_(roads.symmetric),
        "neighbours": near,
        "order": padded(_chain(matrix[:size, :size])),
        "size": np.int32(size),
        "demands": padded(loads),
        "capacity": np.int32(room),
        "vehicles": np.int32(fleet),
        "service": padded(times.service * customers if times else np.zeros(size)),
        "windows": padded(times.windows) if times and windows is not None else None,
        "max_length": times.max_length if times else None,
        "durations": durations,
        "route_cost": np.int32(units.route_cost),
        "fewest_routes": np.int32(np.clip(-(-loads.sum(dtype=np.int64) // room), 1, size)),
    }
    return RoutingInstance(**fields)


def _times(
    journeys: np.ndarray,
    size: int,
    service: ArrayLike | None,
    windows: ArrayLike | None,
    max_length: float | None,
    lenient: bool,
) -> Times | None:
    """The limits on time in whole ticks; None if there are none."""
    if windows is None and max_length is None:
        return None
    stays = np.zeros(size) if service is None else checked("service", service, (size,))
    if not np.all(np.isfinite(stays) & (stays >= 0)):
        raise InputError("each service time must be a number from 0 up")
    spans = None if windows is None else checked("windows", windows, (size, 2))
    longest = None if max_length is None else float(checked("max_length", max_length, ()))
    return Times.of(journeys, stays * (np.arange(size) > 0), spans, longest, lenient)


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
        barred[order[step - 1]] = 2 * FORBIDDEN
        order[step] = np.argmin(costs[order[step - 1]] + barred)
    return order


def _aligned_zeros(n: int) -> np.ndarray:
    """JAX uses such an array [n, n] on a CPU without copying it."""
    spare = np.zeros(n * n + 16, np.int32)
    return spare[-spare.ctypes.data % 64 // 4 :][: n * n].reshape(n, n)
