"""Means over a test set, with their standard errors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

Row = dict[str, Any]  # One instance's figures.
Figures = dict[str, float | None]


def mean_and_error(name: str, values: Sequence[float]) -> Figures:
    """`name` and `name_standard_error`, each None if there are too few values."""
    error = float(np.std(values, ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None
    return {name: float(np.mean(values)) if values else None, f"{name}_standard_error": error}


def percent(name: str, shares: Sequence[float]) -> Figures:
    """Likewise for shares, under `name_percent`."""
    return mean_and_error(f"{name}_percent", [100 * share for share in shares])


def gap(found: float | None, reference: float | None, sign: int) -> float | None:
    """How much worse than the reference an objective is, as a share of that."""
    if found is None or reference is None or (found and not reference):
        return None
    return sign * (reference - found) / abs(reference) if reference else 0.0
