"""The Delaunay triangulation's metrics (Vinyals et al., 2015, section 4.3).

Triangles are indices [k, 3]. Neither their order nor that of their corners matters.
"""

import collections

import numpy as np
from numpy.typing import ArrayLike

from jaxseq.metrics.polygons import turn

_TOLERANCE = 1e-9


def same_triangles(found: ArrayLike, true: ArrayLike) -> bool:
    """Whether both hold the same triangles, equally often."""
    return sorted(_triples(found)) == sorted(_triples(true))


def triangle_coverage(found: ArrayLike, true: ArrayLike) -> float:
    """The share of the true triangles that were found."""
    wanted = set(_triples(true))
    return len(wanted.intersection(_triples(found))) / len(wanted) if wanted else 1.0


def equally_delaunay(points: np.ndarray, found: ArrayLike, true: ArrayLike) -> bool:
    """Whether `found` is a Delaunay triangulation of points [n, 2], given that `true` is one.

    Points on one circle, as in a grid, have several. All have the same outline and area, and the
    least volume under the paraboloid x² + y².
    """
    if _outline(found) != _outline(true):
        return False
    moved = points - points.mean(axis=0)
    xy = moved / np.abs(moved).max()
    measures = []
    for triangles in (found, true):
        corners = xy[np.reshape(triangles, (-1, 3))]
        areas = np.abs(turn(*corners.swapaxes(0, 1)))
        measures.append([len(areas), areas.sum(), areas @ np.sum(corners**2, axis=(1, 2))])
    return bool(np.allclose(measures[0], measures[1], rtol=_TOLERANCE / len(points), atol=0))


def _triples(triangles: ArrayLike) -> list[tuple[int, ...]]:
    return [tuple(sorted(triple)) for triple in np.reshape(triangles, (-1, 3)).tolist()]


def _outline(triangles: ArrayLike) -> dict[tuple[int, int], int]:
    """How often each edge occurs that is not shared by exactly two triangles."""
    edges = [edge for a, b, c in _triples(triangles) for edge in ((a, b), (a, c), (b, c))]
    return {edge: count for edge, count in collections.Counter(edges).items() if count != 2}
