"""Turns costs, times and loads into int32s, whatever their origin and their unit."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq._support.shapes import check_shapes
from jaxseq.problems.routes.instance import FORBIDDEN, MAX_COST, MAX_LOAD, MAX_TIME, NEVER
from jaxseq.reference.packing import whole_numbers

TIME_NOISE, JOURNEY_NOISE = 1e-14, 1e-12  # Shares of a time and of a journey that floats may lose.
_TOO_LONG = MAX_TIME + 1024  # Beyond every limit that binds.
# A cost that outweighs all others is lowered to this many times the dearest of them. It still
# decides between two answers, and leaves the annealing a heat that suits the rest.
_OUTWEIGHS = 20


class CostUnits(NamedTuple):
    """What is taken off each cost, and the factor on the rest.

    Attributes:
        base: what every road costs at least. A solution pays that for each customer and each route.
        tiers: [k], from which costs on each entry of `drops` applies.
        drops: [k + 1], what else is taken off costs that dwarf all those below them.
        scale: a power of ten.
        route_cost: what is left of `base` for each route, in the new unit.
    """

    base: float
    tiers: np.ndarray
    drops: np.ndarray
    scale: float
    route_cost: int

    @classmethod
    def of(cls, costs: np.ndarray, size: int, tour: bool, as_given: bool) -> Self:
        """For an instance's distinct costs in order. `as_given` keeps those that need no change."""
        costs = costs if len(costs) else np.zeros(1)
        fine = costs[0] <= 10 * np.ptp(costs) and np.abs(costs).max() <= MAX_COST / 2
        if len(costs) == 1 or (as_given and fine):
            return cls(0.0, np.zeros(0), np.zeros(1), _scale(costs, MAX_COST / 2), 0)
        base = float(costs[0])
        rest, fee = moved(costs, base), 0.0 if tour else base
        decisive = abs(fee) > 2 * size * rest[-1]
        tiers, drops = _tiers(rest, size, 0.0 if decisive else abs(fee))
        rest = rest - drops[tiers.searchsorted(rest)]
        if decisive:
            fee = np.sign(fee) * min(2 * size, _OUTWEIGHS) * rest[-1]
        scale = _scale(np.append(rest, fee), MAX_COST / 2)
        return cls(base, tiers, drops, scale, round(fee * scale))

    def whole(self, costs: np.ndarray) -> np.ndarray:
        """An infinite cost becomes `FORBIDDEN`."""
        rest = moved(costs, self.base)
        if len(self.tiers):
            rest = rest - self.drops[self.tiers.searchsorted(rest)]
        ticks = np.rint(np.clip(rest * self.scale, -MAX_COST, MAX_COST))
        return np.where(costs == np.inf, FORBIDDEN, ticks).astype(np.int32)


def _tiers(costs: np.ndarray, size: int, fee: float) -> tuple[np.ndarray, np.ndarray]:
    """Finds narrow groups of costs, each so far above the last that their count decides first."""
    starts = 1 + np.flatnonzero((costs[1:] > 4 * size * (costs[:-1] + fee)) & (costs[:-1] > 0))
    lowest, *groups = np.split(costs, starts)
    if any(4 * size * np.ptp(group) > group[0] for group in groups):
        return np.zeros(0), np.zeros(1)
    drops, dearest = [0.0], lowest[-1]
    for group in groups:
        lowered = min(2 * size, _OUTWEIGHS) * (dearest + np.ptp(group) + fee)
        drops.append(group[0] - lowered)
        dearest = lowered + np.ptp(group)
    return costs[starts] / 2, np.array(drops)


class Times(NamedTuple):
    """An instance's times in ticks, counted from the depot's opening.

    Attributes:
        scale: the ticks in a unit of time, a power of ten.
        lenient: whether all is rounded so that no feasible route is lost. Otherwise it is rounded
            so that no late route is let through.
        service: [n]
        windows: [n, 2], or None.
        max_length: or None.
    """

    scale: float
    lenient: bool
    service: np.ndarray
    windows: np.ndarray | None
    max_length: np.ndarray | None

    @classmethod
    def of(
        cls,
        journeys: np.ndarray,
        service: np.ndarray,
        windows: np.ndarray | None,
        max_length: float | None,
        lenient: bool,
    ) -> Self:
        """`journeys` are the distinct travel times, or enough to have half of the longest."""
        longest = np.inf if max_length is None else float(max_length)
        day = np.inf if windows is None else windows[0, 1] - windows[0, 0]
        journeys = journeys[np.abs(journeys) <= min(longest, day)]
        work = service.sum() + 2 * len(service) * np.abs(journeys).max(initial=0) or 1.0
        longest = longest if longest < work else np.inf
        spans = np.zeros((len(service), 2)) if windows is None else _condensed(windows, work)
        horizon = 0.0 if windows is None else min(spans[0, 1], spans[:, 0].max() + work)
        horizon = max(horizon, 0 if max_length is None else min(longest, work))
        numbers = np.r_[journeys, service, spans.ravel(), longest]
        scale = _scale(np.append(numbers[np.abs(numbers) <= horizon], horizon), MAX_TIME)
        times = cls(scale, lenient, service, None, None)

        def limit(x: np.ndarray | float, noise: float) -> np.ndarray:
            slack = 1e-3 + (noise + JOURNEY_NOISE * horizon) * scale if lenient else 1e-6
            ticks = np.floor(np.multiply(x, scale) + slack).clip(-1, MAX_TIME)
            return np.where(np.greater(x, horizon), NEVER, ticks).astype(np.int32)

        stays = times.whole(service)
        if windows is not None:
            binding = windows[spans <= horizon]
            noise = TIME_NOISE * np.abs(binding[np.isfinite(binding)]).max(initial=0)
            opens, closes = times.whole(spans[:, 0].clip(min=0)), limit(spans[:, 1], noise)
            # A window between two ticks is met at the first, and the vehicle then stays longer.
            between = (opens == closes + 1) & (spans[:, 0] <= spans[:, 1]) & (closes >= 0)
            times = times._replace(windows=np.stack([opens - between, closes], axis=1))
            stays += between
        most = None if max_length is None else limit(longest, 0)
        return times._replace(service=stays, max_length=most)

    def whole(self, times: np.ndarray) -> np.ndarray:
        """Of journeys, stays and openings. The slack keeps a decimal such as 0.3 as it is."""
        ticks = np.clip(times, -_TOO_LONG / self.scale, _TOO_LONG / self.scale) * self.scale
        rounded = np.floor(ticks + 1e-6) if self.lenient else np.ceil(ticks - 1e-6)
        return rounded.astype(np.int32)


def _condensed(windows: np.ndarray, work: float) -> np.ndarray:
    """Windows [n, 2] from the depot's opening, with no idle stretch longer than any route's work.

    A route's times are an opening plus some of its work, so the same routes keep to these windows.
    """
    marks = np.unique(windows[np.isfinite(windows)])
    if not len(marks):
        return np.where(windows > 0, np.inf, 0.0)
    parts, begin = [], 0.0
    for group in np.split(marks, 1 + np.flatnonzero(np.diff(marks) > work)):
        parts.append(begin + moved(group, group[0]))
        begin = np.ceil(parts[-1][-1] + work) if work >= 1 else parts[-1][-1] + _power_above(work)
    times = np.concatenate(parts)[marks.searchsorted(windows).clip(max=len(marks) - 1)]
    times = np.where(np.isfinite(windows), times, windows)
    return times - (times[0, 0] if np.isfinite(times[0, 0]) else -_power_above(work))


def _power_above(x: float) -> float:
    return float(10.0 ** np.ceil(np.log10(x)))


def moved(numbers: np.ndarray, origin: float) -> np.ndarray:
    """Less an origin, and without the digits that a float as large as the origin does not hold."""
    if not origin:
        return numbers
    decimals = 14 - int(np.floor(np.log10(abs(origin))))
    rest = numbers - origin
    small = np.abs(rest) < abs(origin) / 1000
    if 0 <= decimals < 300:
        rest[small] = rest[small].round(decimals)
    return rest


def _scale(numbers: np.ndarray, most: float) -> float:
    """1 if the numbers are whole and fit, and otherwise the greatest power of ten that fits."""
    largest = np.abs(numbers).max()
    if largest <= most and not np.any(numbers % 1):
        return 1.0
    return float(10.0 ** min(np.floor(np.log10(most) - np.log10(largest)), 300))


def whole_loads(demands: np.ndarray, capacity: float | None) -> tuple[np.ndarray, int]:
    """Demands [n] and a capacity in a common unit: exact if one fits, and else on the safe side."""
    if not np.all(np.isfinite(demands) & (demands >= 0)) or not (capacity is None or capacity > 0):
        raise InputError("each demand must be a number from 0 up, and the capacity above 0")
    if capacity is None or capacity == np.inf:
        fit = not np.any(demands % 1) and demands.sum(dtype=float) <= MAX_LOAD
        return (demands if fit else 0 * demands).astype(np.int32), MAX_LOAD
    (*parts, room), _ = whole_numbers([*demands, capacity])
    if room >= MAX_LOAD:
        parts, room = [-(-x * (MAX_LOAD - 1) // room) for x in parts], MAX_LOAD - 1
    return np.array([min(x, MAX_LOAD) for x in parts], np.int32), room


def checked(name: str, numbers: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """As floats, once they are known to be numbers in this shape."""
    check_shapes(f"{name} {list(shape)}", numbers, advice="")
    found = np.asarray(numbers, float)
    for index in np.argwhere(np.isnan(found))[:1].tolist():
        raise InputError(f"{name}{index or ''} is not a number")
    return found
