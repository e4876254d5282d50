"""Which entries of a matrix of costs are no costs, but stand for a road that must not be taken."""

import numpy as np

_NINES = 9999  # The least number that people write for "never".


def road_costs(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The distinct costs of the open roads in order, and the cost from which a road is forbidden.

    Infinity always forbids a road. A huge number does so if it stands far above the other costs,
    and either those join all the places, or it looks like a marker. So the true distances to a
    remote place stay costs. The diagonal of the matrix [n, n] is not read.
    """
    off_diagonal = matrix[~np.eye(len(matrix), dtype=bool)]
    costs = np.unique(off_diagonal[np.isfinite(off_diagonal)]).astype(float)
    below = np.r_[np.inf, np.maximum(costs[:-1], -costs[:1])][: len(costs)]
    joining = _joining_cost(matrix)
    apart = (costs / 100 > below) & (costs >= _NINES) & (costs > joining)
    marked = (costs / 10 >= below) & _only_markers_from(costs)
    huge = np.flatnonzero(apart | marked | (costs / 1e6 > joining))
    return (costs[: huge[0]], float(costs[huge[0]])) if len(huge) else (costs, np.inf)


def _joining_cost(matrix: np.ndarray) -> float:
    """The dearest road that is needed to join all the places, if roads go both ways (Prim).

    Roads that cost nothing are left out, as a row of zeros would join anything.
    """
    roads = np.where(np.isfinite(matrix) & (matrix > 0), matrix, np.inf)
    np.fill_diagonal(roads, np.inf)
    roads = np.minimum(roads, roads.T)
    left = np.flatnonzero(roads.min(axis=1, initial=np.inf) < np.inf)
    reach, dearest = np.where(left == left[:1], 0, np.inf), 0.0
    while len(left):
        nearest = reach.argmin()
        dearest = max(dearest, reach[nearest])
        reach = np.delete(np.minimum(reach, roads[left[nearest], left]), nearest)
        left = np.delete(left, nearest)
    return dearest or np.inf


def _only_markers_from(costs: np.ndarray) -> np.ndarray:
    """For each of the costs in order, whether it and all above it look chosen and not measured."""
    found = np.zeros(len(costs), bool)
    for place in reversed(range(1, len(costs))):
        cost = costs[place]
        digits = f"{cost:.0f}" if cost.is_integer() else ""
        nines = cost >= _NINES and set(digits) == {"9"}
        even = cost >= 1e6 and len(digits.rstrip("0")) == 1
        lonely = cost >= 1e8 and costs[place - 1] < 0.99 * cost
        if not (nines or even or lonely):
            break
        found[place] = True
    return found
