"""A picture of routes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from jaxseq.tasks.drawing import panels, set_title


def plot_routes(
    points: Sequence[ArrayLike], stops: Sequence[ArrayLike], titles: Sequence[str]
) -> Figure:
    """Draws vehicles' routes over points [n, 2]. In the stops, each route starts at the depot."""
    figure, each = panels(len(points), 4)
    for axes, places, visited, title in zip(each, points, stops, titles, strict=True):
        xy, order = np.asarray(places), np.asarray(visited)
        for route in np.split(order, np.flatnonzero(order == order[0]))[1:]:
            axes.plot(*xy[[*route, order[0]]].T, ".-", linewidth=0.8, markersize=4)
        axes.plot(*xy[order[0]], "ks")
        set_title(axes, title)
    return figure
