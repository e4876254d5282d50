"""The Delaunay triangulation's metrics (Vinyals et al., 2015, section 4.3).

Triangles are indices [k, 3]. Neither their order nor that of their corners matters.
"""

import collections
from typing import TypeVar

import numpy as np
from jax import Array
from numpy.typing import ArrayLike

_TOLERANCE = 1e-9
_Count = TypeVar("_Count", int, Array)


def same_triangles(found: ArrayLike, true: ArrayLike) -> bool:
    """Whether both hold the same triangles, equally often."""
    return sorted(_triples(found)) == sorted(_triples(true))


def triangle_coverage(found: ArrayLike, true: ArrayLike) -> float:
    """The share of the true triangles that were found.

    >>> from jaxseq.metrics import triangle_coverage
    >>> triangle_coverage([[2, 1, 0]], [[0, 1, 2], [1, 2, 3]])
    0.5
    """
    wanted = set(_triples(true))
    return len(wanted.intersection(_triples(found))) / len(wanted) if wanted else 1.0


def equally_delaunay(points: ArrayLike, found: ArrayLike, true: ArrayLike) -> bool:
    """Whether `found` is a Delaunay triangulation of points [n, 2], given that `true` is one.

    Points on one circle, as in a grid, have several. All have the same outline and as many
    triangles, and no triangle has a point inside its circle.
    """
    xy, triples, wanted = np.asarray(points, np.float64), _triples(found), _triples(true)
    if not len(set(triples)) == len(triples) == len(wanted) or _outline(found) != _outline(true):
        return False
    return all(_circle_is_empty(xy, triple) for triple in set(triples).difference(wanted))


def _circle_is_empty(xy: np.ndarray, triple: tuple[int, ...]) -> bool:
    a, *others = triple
    moved = (xy - xy[a]) / (np.abs(xy[others] - xy[a]).max() or 1.0)
    if abs(np.linalg.det(moved[others])) < _TOLERANCE:
        return False
    centre = np.linalg.solve(2 * moved[others], np.sum(moved[others] ** 2, axis=1))
    return bool(np.hypot(*(moved - centre).T).min() > (1 - _TOLERANCE) * np.hypot(*centre))


def _triples(triangles: ArrayLike) -> list[tuple[int, ...]]:
    return [tuple(sorted(triple)) for triple in np.reshape(triangles, (-1, 3)).tolist()]


def _outline(triangles: ArrayLike) -> dict[tuple[int, int], int]:
    """How often each edge occurs that is not shared by exactly two triangles."""
    edges = [edge for a, b, c in _triples(triangles) for edge in ((a, b), (a, c), (b, c))]
    return {edge: count for edge, count in collections.Counter(edges).items() if count != 2}


def most_triangles(points: _Count) -> _Count:
    """How many triangles a triangulation has at most, which is when its hull is a triangle."""
    return 2 * points - 5
