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


def summarise_objective(name: str, sign: int, rows: Sequence[Row]) -> Figures:
    """The mean of the rows that have an objective, and their gap to the reference."""
    solved = [row for row in rows if row[name] is not None]
    summary = mean_and_error(name, [row[name] for row in solved])
    if len(solved) < len(rows):
        summary |= percent("valid", [row[name] is not None for row in rows])
    gaps = [x for row in rows if (x := gap(row[name], row["reference"], sign)) is not None]
    if gaps and len(gaps) == len(solved):
        summary |= mean_and_error("reference", [row["reference"] for row in solved])
    return summary | percent("gap", gaps) | {"gap_instances": len(gaps)} if gaps else summary
