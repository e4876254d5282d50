"""A knapsack instance in a file's own numbers, with nothing rounded."""

import bisect
import dataclasses
import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq.reference.packing import Number, Numbers, whole_numbers

MAX_ITEMS = 20_000


@dataclasses.dataclass(frozen=True, eq=False)
class Inventory:
    """A knapsack instance on the host, as whole numbers.

    Attributes:
        name: of its file, or its own if the file holds many.
        weights: [n], in parts of `weight_unit`.
        values: [n], in parts of `value_unit`.
        capacity: in parts of `weight_unit`.
        weight_unit: what a weight of 1 in the file is here.
        value_unit: likewise.
        names: [n], from a table's column of names or ids; None if it has none.
    """

    name: str
    weights: Sequence[int]
    values: Sequence[int]
    capacity: int
    weight_unit: int = 1
    value_unit: int = 1
    names: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if len(self.weights) != len(self.values):
            raise InputError(f"{self.name}: there must be as many weights as values")
        check_item_count(self.size, self.name)
        if min(*self.weights, *self.values, self.capacity) < 0:
            raise InputError(f"{self.name}: a weight, a value or the capacity is negative")

    @classmethod
    def from_numbers(cls, name: str, weights: Numbers, values: Numbers, capacity: Number) -> Self:
        """Takes fractions, or floats, which count as the decimals that they print as."""
        (*whole_weights, room), weight_unit = whole_numbers([*weights, capacity])
        whole_values, value_unit = whole_numbers(values)
        return cls(name, whole_weights, whole_values, room, weight_unit, value_unit)

    @property
    def size(self) -> int:
        """The number of items."""
        return len(self.weights)

    def plane(self) -> np.ndarray:
        """Each item as a point (weight, value), [n, 2]."""
        return np.array([self.weights, self.values], float).T / np.array(
            [self.weight_unit, self.value_unit], float
        )

    def for_model(self) -> tuple[Sequence[int], list[float], int]:
        """An entry for `stack_items`, with values as shares of the largest that can be packed."""
        pairs = zip(self.weights, self.values, strict=True)
        values = [value if weight <= self.capacity else 0 for weight, value in pairs]
        largest = max(values) or 1
        return self.weights, [value / largest for value in values], self.capacity

    def reordered(self, order: np.ndarray) -> Self:
        """The same instance with its items in this order [n]."""
        weights, values = ([numbers[i] for i in order] for numbers in (self.weights, self.values))
        names = self.names and [self.names[i] for i in order]
        return dataclasses.replace(self, weights=weights, values=values, names=names)

    def most_items(self) -> int:
        """The most items that fit together."""
        return bisect.bisect(list(itertools.accumulate(sorted(self.weights))), self.capacity)

    def packed_value(self, items: ArrayLike) -> int | float:
        """Adds up the values of items counted from 0, after checking that they fit."""
        chosen = np.asarray(items, int).tolist()
        if len({i for i in chosen if 0 <= i < self.size}) < len(chosen):
            raise ValueError(f"not a packing: it must hold different items of the {self.size}")
        if sum(self.weights[i] for i in chosen) > self.capacity:
            raise ValueError("not a packing: the items weigh more than the capacity")
        return _plain(sum(self.values[i] for i in chosen), self.value_unit)

    def packed_weight(self, items: ArrayLike) -> int | float:
        """Adds up the weights of items counted from 0, in the file's units."""
        chosen = np.asarray(items, int).tolist()
        return _plain(sum(self.weights[i] for i in chosen), self.weight_unit)

    @property
    def stated_capacity(self) -> int | float:
        """The capacity in the file's units."""
        return _plain(self.capacity, self.weight_unit)


def check_item_count(count: int, where: str) -> None:
    """Raises `InputError` unless a model can take this many items."""
    if not count:
        raise InputError(f"{where}: there are no items")
    if count > MAX_ITEMS:
        raise InputError(f"{where}: {count} items is over the limit of {MAX_ITEMS}")


def _plain(parts: int, unit: int) -> int | float:
    return parts / unit if parts % unit else parts // unit
