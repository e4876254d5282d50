"""Classical knapsack solvers, in exact arithmetic.

Each maps weights [n], values [n] and a capacity, none of them negative, to the chosen items in
ascending order. A float counts as the decimal that it prints as.
"""

import math
import time
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from jaxseq.reference.tours import random_orders

Number: TypeAlias = float | Fraction
Numbers: TypeAlias = Sequence[Number] | np.ndarray
_MAX_STATES = 2**24  # About 2 GB of working arrays.


def whole_numbers(numbers: Iterable[Number]) -> tuple[list[int], int]:
    """The numbers times their common denominator, and that denominator."""
    exact = [x if isinstance(x, int | Fraction) else Fraction(str(x)) for x in numbers]
    if min(exact) < 0:
        raise ValueError(f"a weight, value or capacity cannot be negative, as {min(exact)} is")
    unit = math.lcm(*{x.denominator for x in exact})
    return [x.numerator * (unit // x.denominator) for x in exact], unit


def greedy_packing(weights: Numbers, values: Numbers, capacity: Number) -> np.ndarray:
    """Takes the items in order of value for weight, and skips those that do not fit."""
    weight, value, room = _whole(weights, values, capacity)
    return np.flatnonzero(_fill(weight, room, _by_ratio(weight, value)[None])[0])


def random_packing(
    weights: Numbers, values: Numbers, capacity: Number, samples: int = 12_800, seed: int = 0
) -> np.ndarray:
    """Random search: the best of `samples` packings, each of what fits in a random order."""
    weight, value, room = _whole(weights, values, capacity)
    batches = (_fill(weight, room, some) for some in random_orders(len(weight), samples, seed))
    winners = [packed[np.argmax(packed @ value)] for packed in batches]
    return np.flatnonzero(max(winners, key=lambda packed: packed @ value))


def optimal_packing(
    weights: Numbers, values: Numbers, capacity: Number, seconds: float = math.inf
) -> np.ndarray:
    """The best packing, by dynamic programming on an expanding core (Pisinger, 1997).

    It starts from the items of best ratio that fit together, and works outwards, adding the next
    worse item or removing the next better one. A state is dropped if another is lighter and worth
    as much, or if the linear relaxation shows that it cannot beat the best packing so far.

    Raises:
        TimeoutError: if it takes over `seconds`, or more than about 2 GB for its states.
    """
    deadline = time.monotonic() + seconds
    weight, value, room = _whole(weights, values, capacity)
    order = _by_ratio(weight, value)
    order = order[(weight[order] > 0) & (weight[order] <= room)]
    split = int(np.sum(np.cumsum(weight[order]) <= room))
    ratios = [math.inf, *(value[order] / weight[order]), 0.0]  # Item i's is at i + 1.
    packed = weight == 0
    packed[order[:split]] = True

    # The states, in ascending order of weight and of value.
    loads, worths = (np.array([x[packed].sum()], x.dtype) for x in (weight, value))
    best, best_state = worths[0], (0, 0)
    history: list[tuple[int, np.ndarray, np.ndarray]] = []
    low, high = split, split  # The core is order[low:high].
    while len(loads) and high - low < len(order):
        if time.monotonic() > deadline or len(loads) > _MAX_STATES:
            raise TimeoutError(f"no optimum yet, with {len(loads):,} states still open")
        adding = low == 0 or (high < len(order) and high - split <= split - low)
        item, sign = (order[high], 1) if adding else (order[low - 1], -1)
        low, high = low - (not adding), high + adding
        before = len(loads)
        loads = np.concatenate([loads, loads + sign * weight[item]])
        worths = np.concatenate([worths, worths + sign * value[item]])

        merged = np.argsort(loads, kind="stable")
        loads, worths = loads[merged], worths[merged]
        keep = np.append(True, worths[1:] > np.maximum.accumulate(worths)[:-1])
        keep[:-1] &= (loads[:-1] < loads[1:]) | ~keep[1:]
        feasible = np.flatnonzero(keep & (loads <= room))
        winner = feasible[-1] if len(feasible) and worths[feasible[-1]] > best else None
        best = best if winner is None else worths[winner]
        spare = (room - loads).astype(float)
        slack = spare * np.where(spare >= 0, ratios[high + 1], ratios[low])
        needed = (best + 1 - worths).astype(float)
        keep &= slack >= needed - 1e-13 * np.abs(needed)  # Rounding must not drop a state.
        if winner is not None:
            keep[winner] = True
            best_state = len(history) + 1, int(keep[:winner].sum())
        loads, worths = loads[keep], worths[keep]
        history.append((item, *_ancestry(merged[keep], before)))

    stage, state = best_state
    for item, flipped, parents in reversed(history[:stage]):
        flips = np.unpackbits(flipped, count=state + 1)
        packed[item] ^= bool(flips[-1])
        candidates = np.flatnonzero(np.unpackbits(parents[flips[-1]]))
        state = int(candidates[np.sum(flips == flips[-1]) - 1])
    return np.flatnonzero(packed)


def _ancestry(sources: np.ndarray, before: int) -> tuple[np.ndarray, np.ndarray]:
    """Three bits a state, from which its parent can be found.

    Merging keeps the order. So the k-th state that flipped the item comes from the k-th parent
    whose flipped child survived, and likewise for those that did not.
    """
    survived = np.zeros(2 * before, bool)
    survived[sources] = True
    return np.packbits(sources >= before), np.packbits(survived.reshape(2, before), axis=1)


def _whole(
    weights: Numbers, values: Numbers, capacity: Number
) -> tuple[np.ndarray, np.ndarray, int]:
    """Integer arrays whose sums cannot overflow."""
    if not len(weights) == len(values) > 0:
        raise ValueError(f"{len(weights)} weights and {len(values)} values are no list of items")
    (*weight, room), value = whole_numbers([*weights, capacity])[0], whole_numbers(values)[0]
    kind = np.int64 if max(sum(weight), sum(value), room) < 2**62 else object
    return np.array(weight, kind), np.array(value, kind), room


def _by_ratio(weight: np.ndarray, value: np.ndarray) -> np.ndarray:
    """The items from the best value for weight to the worst. Floats would round near ties."""
    shift = 2 * int(weight.max()).bit_length()  # Two ratios that differ do so by over 2 ** -shift.
    pairs = zip(weight.tolist(), value.tolist(), strict=True)
    keys = [(w > 0, -((v << shift) // max(w, 1))) for w, v in pairs]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__))


def _fill(weight: np.ndarray, room: int, orders: np.ndarray) -> np.ndarray:
    """Packs what fits in each of the orders [k, n], and returns what was packed [k, n]."""
    packed, rows = np.zeros(orders.shape, bool), np.arange(len(orders))
    spare = np.full(len(orders), room, weight.dtype)
    for items in orders.T:
        packed[rows, items] = fits = weight[items] <= spare
        spare -= weight[items] * fits
    return packed
