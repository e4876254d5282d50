"""A picture of packings."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from jaxseq.tasks.drawing import MODEL, Names, label, panels, set_title


def plot_packings(
    items: Sequence[ArrayLike],
    packings: Sequence[ArrayLike],
    titles: Sequence[str],
    names: Names = (),
) -> Figure:
    """Draws each instance's items [n, 2] as points (weight, value), the packed ones [k] filled.

    `names` are as in `plot_tours`.
    """
    figure, each = panels(len(items), 4, inches=4)
    for axes, points, packed, title in zip(each, items, packings, titles, strict=True):
        xy = np.asarray(points)
        axes.plot(*xy.T, "o", color="grey", markersize=4, markerfacecolor="none", label="left")
        axes.plot(*xy[np.asarray(packed, int)].T, "o", color=MODEL, markersize=4, label="packed")
        axes.set(aspect="auto", xlabel="weight", ylabel="value")
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        set_title(axes, title, fontsize=10, pad=14)
    label(each, items, names)
    figure.legend(handles=each[0].lines, loc="outside lower center", ncols=2)
    return figure
