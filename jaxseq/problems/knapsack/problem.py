"""The 0/1 knapsack problem, with weights that add up exactly."""

import dataclasses
import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq._support.shapes import check_each, check_shapes
from jaxseq.reference.packing import Number, Numbers, whole_numbers

_BITS = 30  # In a digit. The difference of two, less a borrow, fits an int32.
_TINY = 1e-6


class Items(NamedTuple):
    """One instance, or with a first axis added, a batch. `stack_items` makes one from numbers.

    A float32 cannot tell whether an item still fits a capacity of 1e10. So a weight is a
    fixed-point number, with as many digits in base 2³⁰ as it needs, the most significant first.

    Attributes:
        weights: [n, digits], in any unit.
        values: [n]
        capacity: [digits], in the same unit.
        mask: [n], False on padding.
    """

    weights: Array
    values: Array
    capacity: Array
    mask: Array


class Packing(NamedTuple):
    """The state of a knapsack episode."""

    packed: Array  # [n]
    spare: Array  # [digits], the capacity that is left
    value: Array


def paper_capacity(size: int) -> float:
    """12.5 for 50 items and 25 for 100 and 200, as in Bello et al. (2016)."""
    return min(size / 4, 25.0)


@dataclasses.dataclass(frozen=True)
class Knapsack:
    """Pack items until none fits, for the most value. An instance is `Items`; an action, an item.

    The policy sees weights and values as shares of the largest, so units do not matter to it.

    Attributes:
        size: the number of items that `generate` draws. Other methods take any number.
        capacity: that `generate` gives; by default, a quarter of `size`, and at most 25.
        min_capacity: if set, `generate` draws a capacity between this and `capacity`.
        show_ratio: give the policy each item's value for its weight as a third input.
        show_spare: give the policy the spare capacity at each step. Otherwise it sees the capacity
            only through which items are allowed, as in the paper.
    """

    size: int = 50
    capacity: float | None = None
    min_capacity: float | None = None
    show_ratio: bool = True
    show_spare: bool = True
    unordered: ClassVar[bool] = True
    shrinking: ClassVar[bool] = True

    def generate(self, key: Array) -> Items:
        """Weights and values uniform in [0, 1)."""
        weight_key, value_key, capacity_key = jax.random.split(key, 3)
        most = paper_capacity(self.size) if self.capacity is None else self.capacity
        least = most if self.min_capacity is None else self.min_capacity
        unit = 2 ** (_BITS - math.ceil(max(most, 1)).bit_length())  # A weight of 1, in one digit.
        bounds = int(least * unit), int(most * unit) + 1
        return Items(
            weights=jax.random.randint(weight_key, (self.size, 1), 0, unit, jnp.int32),
            values=jax.random.uniform(value_key, (self.size,)),
            capacity=jax.random.randint(capacity_key, (1,), *bounds, jnp.int32),
            mask=jnp.ones(self.size, bool),
        )

    def inputs(self, instance: Items) -> tuple[Array, Array]:
        """Features [n, 2 or 3] and the mask [n], which hides items heavier than the capacity."""
        check_shapes("mask [n], weights [n, digits]", instance.mask, instance.weights)
        usable = _usable(instance)
        weights = _share_of_largest(_as_float(instance.weights), usable)
        values = _share_of_largest(instance.values, usable)
        features = [2 * weights - 1, 2 * values - 1]
        if self.show_ratio:
            features.append(_standardised(jnp.log((values + _TINY) / (weights + _TINY)), usable))
        return jnp.stack(features, axis=1), usable

    def max_steps(self, instance: Items) -> int:
        """One step for each item."""
        return len(instance.mask)

    def reset(self, instance: Items) -> Packing:
        """The empty knapsack."""
        nothing = jnp.zeros(len(instance.mask), bool)
        return Packing(nothing, instance.capacity, jnp.zeros((), instance.values.dtype))

    def observe(self, instance: Items, state: Packing) -> tuple[Array | None, Array]:
        """The view [2], and the items [n] that are not packed and still fit.

        The view sets the spare capacity beside the heaviest item, and beside all that still fit.
        """
        allowed = instance.mask & ~state.packed & _fits(instance.weights, state.spare)
        if not self.show_spare:
            return None, allowed
        weights, spare = _as_float(instance.weights), _as_float(state.spare)
        heaviest = jnp.max(weights, where=_usable(instance), initial=0.0)
        totals = spare + jnp.stack([heaviest, jnp.sum(weights, where=allowed)])
        return 2 * spare / jnp.where(totals > 0, totals, 1.0) - 1, allowed

    def step(self, instance: Items, state: Packing, action: Array) -> Packing:
        """Packs the item `action`."""
        return Packing(
            packed=state.packed | (jnp.arange(len(instance.mask)) == action),
            spare=_subtract(state.spare, jnp.asarray(instance.weights)[action]),
            value=state.value + jnp.asarray(instance.values)[action],
        )

    def score(self, instance: Items, state: Packing) -> Array:
        """The value packed so far."""
        return state.value

    def solution(self, instance: Items, state: Packing) -> Array:
        """The packed items [n] in ascending order, then -1."""
        return jnp.flatnonzero(state.packed, size=len(state.packed), fill_value=-1)


def stack_items(instances: Sequence[tuple[Numbers, Numbers, Number]]) -> Items:
    """Makes a padded batch from (weights [n_i], values [n_i], capacity), none of them negative.

    Weights lose nothing. A float counts as the decimal that it prints as, so 0.1 and 0.2 fit 0.3.

    >>> from jaxseq.problems import stack_items
    >>> stack_items([([0.1, 0.2], [5, 7], 0.3), ([4], [1], 9)]).values.tolist()
    [[5.0, 7.0], [1.0, 0.0]]
    """
    check_each("weights [n], values [n], capacity []", instances)
    whole = [whole_numbers([*weights, capacity])[0] for weights, _, capacity in instances]
    # A weight over the capacity is only ever compared with it, so one more than that will do.
    whole = [[min(number, numbers[-1] + 1) for number in numbers] for numbers in whole]
    digits = max(-(-(numbers[-1] + 1).bit_length() // _BITS) for numbers in whole)
    sizes = np.array([len(numbers) - 1 for numbers in whole])
    mask = np.arange(sizes.max()) < sizes[:, None]
    weights, capacities = np.zeros((*mask.shape, digits), np.int32), []
    values = np.zeros(mask.shape, np.float32)
    for row, (numbers, instance) in enumerate(zip(whole, instances, strict=True)):
        # The capacity fills the first digit, so that the first digits make a good float.
        shifted = np.array(numbers, object) << (digits * _BITS - (numbers[-1] + 1).bit_length())
        places = [(shifted >> (_BITS * place)) % 2**_BITS for place in reversed(range(digits))]
        weights[row, : sizes[row]] = np.stack(places, axis=1)[:-1]
        capacities.append([place[-1] for place in places])
        values[row, : sizes[row]] = instance[1]
    return Items(*map(jnp.asarray, (weights, values, np.array(capacities, np.int32), mask)))


def _subtract(a: Array, b: Array) -> Array:
    """a - b, for numbers [..., digits]. The first digit carries the sign."""
    digits = list(jnp.moveaxis(a - b, -1, 0))
    for place in reversed(range(1, len(digits))):
        digits[place - 1] += digits[place] >> _BITS  # The borrow: -1 or 0.
        digits[place] &= 2**_BITS - 1
    return jnp.stack(digits, axis=-1)


def _fits(weights: Array, spare: Array) -> Array:
    return _subtract(spare, weights)[..., 0] >= 0


def _usable(instance: Items) -> Array:
    return instance.mask & _fits(instance.weights, instance.capacity)


def _as_float(number: Array) -> Array:
    leading = number[..., :2]
    return jnp.sum(leading * 2.0 ** (-_BITS * jnp.arange(leading.shape[-1])), axis=-1)


def _share_of_largest(x: Array, mask: Array) -> Array:
    x = jnp.where(mask, x, 0.0)
    return x / jnp.where(jnp.max(x) > 0, jnp.max(x), 1.0)


def _standardised(x: Array, mask: Array) -> Array:
    """Gives the entries in `mask` a mean of 0 and a variance of 1, and tames outliers."""
    count = jnp.maximum(jnp.sum(mask), 1)
    deviations = jnp.where(mask, x - jnp.sum(x, where=mask) / count, 0.0)
    return jnp.arcsinh(deviations * jax.lax.rsqrt(jnp.sum(deviations**2) / count + _TINY))
