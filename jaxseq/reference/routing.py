"""A classical baseline for capacitated vehicle routing."""

import numpy as np


def nearest_neighbour_routes(
    xy: np.ndarray, demands: np.ndarray, capacity: int, depot: int = 0
) -> np.ndarray:
    """On to the nearest customer that fits, and home when none does.

    Maps places [n, 2] and demands [n] to stops: each route is the depot and then its customers.
    """
    waiting, stops, spare = np.arange(len(xy)) != depot, [depot], capacity
    if np.any(demands[waiting] > capacity):
        raise ValueError("a demand is over the capacity")
    while waiting.any():
        if (fits := waiting & (demands <= spare)).any():
            stops.append(int(np.where(fits, np.hypot(*(xy - xy[stops[-1]]).T), np.inf).argmin()))
            waiting[stops[-1]], spare = False, spare - demands[stops[-1]]
        else:
            stops, spare = [*stops, depot], capacity
    return np.array(stops)
