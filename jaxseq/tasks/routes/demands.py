"""Demands that were computed, such as shares of the capacity, as fractions that add up exactly."""

import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

import numpy as np

from jaxseq.reference.packing import Numbers
from jaxseq.tasks.routes.instance import MAX_CAPACITY

_FEWEST_DECIMALS = 6  # A number with fewer means just what it says.
_MOST_PARTS = 100_000


def countable(demands: Numbers, capacity: Fraction) -> tuple[list[Fraction], Fraction]:
    """Demands and a capacity that is at most `MAX_CAPACITY` of their common unit.

    0.13333333 and 0.16666667 become 4/30 and 5/30. Digits that no such fraction explains, and
    that are too fine to count, are rounded up, so that no vehicle is ever overloaded.
    """
    exact = [x if isinstance(x, Fraction) else Fraction(str(x)) for x in demands]
    if parts := _common_parts(list(set(exact))):
        exact = [Fraction(round(x * parts), parts) for x in exact]
    unit = math.lcm(capacity.denominator, *{x.denominator for x in exact})
    if capacity * unit <= MAX_CAPACITY or unit == 1 or capacity > MAX_CAPACITY:
        return exact, capacity
    unit = 10 ** math.floor(math.log10(MAX_CAPACITY / capacity))
    rounded_up = [Fraction(math.ceil(x * unit), unit) for x in exact]
    return rounded_up, Fraction(math.floor(capacity * unit), unit)


def _common_parts(numbers: Sequence[Fraction]) -> int | None:
    """The least denominator of which all are fractions, as far as they were written out."""
    errors = [_rounding_error(x) for x in numbers]
    if not any(errors):
        return None
    finest = min(filter(None, errors))  # A shorter number may have lost zeros at its end.
    # With more parts than this, a number would be near one of them by mere chance.
    parts = np.arange(1, min(_MOST_PARTS, int(1e-3 / max(errors))) + 1)
    for number, error in zip(map(float, numbers), errors, strict=True):
        nearest = np.round(number * parts) / parts
        parts = parts[np.abs(nearest - number) <= max(error, finest, 1e-15 * abs(number))]
    return int(parts[0]) if len(parts) else None


def _rounding_error(number: Fraction) -> float:
    """How far it may be from what was meant, by its last digit or as a float32."""
    value = abs(float(number))
    decimals = -int(Decimal(repr(value)).as_tuple().exponent)
    if number.denominator == 1 or decimals < _FEWEST_DECIMALS:
        return 0.0
    single = np.float32(value)
    is_single = value in (float(single), float(str(single)))
    return max(0.5 * 10.0**-decimals, value * 2.0**-23 * is_single)
