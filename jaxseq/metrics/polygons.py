"""The convex hull's metrics (Vinyals et al., 2015, section 4.2).

A polygon is its corners in order, without the first repeated.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike


def same_polygon(found: ArrayLike, true: ArrayLike) -> bool:
    """Whether two lists of indices go round the same cycle, from any start, either way round.

    >>> from jaxseq.metrics import same_polygon
    >>> same_polygon([2, 1, 0, 3], [0, 1, 2, 3])
    True
    """
    found, true = np.asarray(found), np.asarray(true)
    if len(found) != len(true) or not len(true):
        return len(found) == len(true)
    return any(
        np.array_equal(np.roll(walk, -np.argmax(walk == true[0])), true)
        for walk in (found, found[::-1])
    )


def polygon_area(corners: ArrayLike) -> float:
    """The area inside a simple polygon [k, 2].

    >>> from jaxseq.metrics import polygon_area
    >>> polygon_area([[0, 0], [4, 0], [0, 3]])
    6.0
    """
    xy = np.asarray(corners, np.float64)
    return abs(float(np.sum(turn(xy[:1], xy[:-1], xy[1:])))) / 2


def is_simple(corners: ArrayLike) -> bool:
    """Whether a polygon [k, 2] has an inside, and only its neighbouring edges meet.

    >>> from jaxseq.metrics import is_simple
    >>> is_simple([[0, 0], [2, 2], [2, 0], [0, 1]])
    False
    """
    xy = np.asarray(corners, np.float64)
    if len(xy) < 3 or polygon_area(xy) == 0:
        return False
    ends = np.roll(xy, -1, axis=0)
    low, high = np.minimum(xy, ends), np.maximum(xy, ends)
    for i in range(len(xy) - 2):
        others = slice(i + 2, len(xy) - (i == 0))  # Without the two edges that adjoin edge i.
        a, b, c, d = xy[i], ends[i], xy[others], ends[others]
        near = np.all((low[i] <= high[others]) & (low[others] <= high[i]), axis=1)
        if np.any(near) and np.any(near & _straddles(a, b, c, d) & _straddles(c, d, a, b)):
            return False
    return True


def area_fails(simple: Sequence[bool]) -> bool:
    """The paper's FAIL: over 1% of a test set's polygons are not simple, so no area is given."""
    return 100 * sum(simple) < 99 * len(simple)


def turn(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """Twice the area of triangles [..., 2]: positive if a, b, c go anticlockwise."""
    u, v = b - a, c - a
    return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]


def _straddles(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Whether the segment from c to d touches the line through a and b."""
    return np.sign(turn(a, b, c)) * np.sign(turn(a, b, d)) <= 0
