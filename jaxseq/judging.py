"""Sets a model's answer beside the truth, and sums that up over a test set."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxseq import metrics
from jaxseq.answers import Answer
from jaxseq.files import Cities
from jaxseq.reference.geometry import rescaled

Row = dict[str, Any]


def judge(problem: str, cities: Cities, answer: Answer, truth: np.ndarray | None) -> Row:
    """One instance's figures. Only a tour can be judged with no truth."""
    if problem == "tsp":
        return {
            "length": cities.tour_length(answer.indices) if answer.well_formed else None,
            "reference": None if truth is None else cities.tour_length(truth),
        }
    assert truth is not None
    xy = rescaled(cities.plane())
    # Copies of a point are the same corner.
    _, first, copy_of = np.unique(xy[:, 0] + 1j * xy[:, 1], return_index=True, return_inverse=True)
    found, true = first[copy_of[answer.indices]], first[copy_of[truth]]
    if problem == "delaunay":
        exact = answer.well_formed and (
            metrics.same_triangles(found, true) or metrics.equally_delaunay(xy, found, true)
        )
        return {
            "exact": exact,
            "coverage": 1.0 if exact else metrics.triangle_coverage(found, true),
        }
    simple = answer.well_formed and metrics.is_simple(xy[found])
    return {
        "exact": answer.well_formed and metrics.same_polygon(found, true),
        "area": metrics.polygon_area(xy[found]) / metrics.polygon_area(xy[true])
        if simple
        else None,
    }


def describe(row: Row) -> str:
    """A few words on one of `judge`'s rows, as for a title."""
    if "length" in row:
        if row["length"] is None:
            return "no tour"
        beside = "" if row["reference"] is None else f" (reference {row['reference']:.4g})"
        return f"length {row['length']:.4g}{beside}"
    if row["exact"]:
        return "exact"
    if "coverage" in row:
        return f"coverage {row['coverage']:.0%}"
    return "not a simple polygon" if row["area"] is None else f"area {row['area']:.2%}"


def summarise(problem: str, rows: Sequence[Row]) -> dict[str, float | None]:
    """The means of `judge`'s rows, each with its standard error."""
    if problem == "tsp":
        return _summarise_tours(rows)
    summary = _percent("accuracy", [row["exact"] for row in rows])
    if problem == "delaunay":
        return summary | _percent("coverage", [row["coverage"] for row in rows])
    simple = [row["area"] is not None for row in rows]
    shares = [] if metrics.area_fails(simple) else [row["area"] for row in rows if row["area"]]
    return summary | _percent("simple", simple) | _percent("area", shares)


def mean_and_error(name: str, values: Sequence[float]) -> dict[str, float | None]:
    """`name` and `name_standard_error`, each None if there are too few values."""
    error = float(np.std(values, ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None
    return {name: float(np.mean(values)) if values else None, f"{name}_standard_error": error}


def _summarise_tours(rows: Sequence[Row]) -> dict[str, float | None]:
    tours = [row for row in rows if row["length"] is not None]
    summary = mean_and_error("length", [row["length"] for row in tours])
    if len(tours) < len(rows):
        summary |= _percent("valid", [row["length"] is not None for row in rows])
    if tours and all(row["reference"] for row in rows):
        summary |= mean_and_error("reference", [row["reference"] for row in tours])
        summary |= _percent("gap", [row["length"] / row["reference"] - 1 for row in tours])
    return summary


def _percent(name: str, shares: Sequence[float]) -> dict[str, float | None]:
    return mean_and_error(f"{name}_percent", [100 * share for share in shares])
