"""Exact convex hulls and Delaunay triangulations, from Qhull."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike


def convex_hull(points: ArrayLike) -> np.ndarray:
    """The hull's corners [k] of points [n, 2], anticlockwise from the lowest index.

    Of repeated points the first stands for all, and a point inside an edge is no corner. So points
    on one line have two corners, and copies of one point have one.
    """
    from scipy import spatial  # It is slow to import.

    xy, indices = _distinct(points)
    try:
        corners = indices[spatial.ConvexHull(xy).vertices]
    except spatial.QhullError:  # There is no area.
        along = xy[:, np.ptp(xy, axis=0).argmax()]
        return np.unique(indices[[along.argmin(), along.argmax()]])
    return np.roll(corners, -corners.argmin())


def delaunay(points: ArrayLike) -> np.ndarray:
    """The triangles [k, 3] of points [n, 2], each in ascending order.

    Of repeated points the first stands for all, and points on one line have no triangle. Where
    four points lie on a circle, this is one of several right answers.
    """
    from scipy import spatial

    xy, indices = _distinct(points)
    try:
        return np.sort(indices[spatial.Delaunay(xy).simplices], axis=1)
    except spatial.QhullError:  # There is no area.
        return np.zeros((0, 3), int)


def of_each(solve: Callable[[ArrayLike], np.ndarray], points: np.ndarray) -> list[np.ndarray]:
    """One of those two for each set of points [k, n, 2]."""
    return list(map(solve, points))


def _distinct(points: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The different points, where Qhull is precise, and the index of each one's first copy."""
    xy = np.asarray(points, np.float64)
    if xy.ndim != 2 or xy.shape[1] != 2 or not len(xy) or not np.isfinite(xy).all():
        raise ValueError(f"points must be finite, of shape [n, 2] with n > 0, not {list(xy.shape)}")
    indices = first_copies(xy)
    return rescaled(xy[indices]), indices


def first_copies(xy: np.ndarray) -> np.ndarray:
    """The indices, in order, of the points [n, 2] that repeat no earlier one."""
    return np.sort(np.unique(xy[:, 0] + 1j * xy[:, 1], return_index=True)[1])


def rescaled(xy: np.ndarray) -> np.ndarray:
    """Moves the first of points [n, 2] to the origin, and scales by a power of 2 to about ±1."""
    moved = xy - xy[0]
    return np.ldexp(moved, -np.frexp(np.abs(moved).max())[1])
