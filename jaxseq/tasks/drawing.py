"""Panels, and the pictures of answers that are loops through points."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from jaxseq._support.figures import Picture
from jaxseq.tasks.points import Look

TRUTH, MODEL = "tab:orange", "tab:blue"
_MOST_NAMES, _LONGEST_NAME = 100, 30

Names = Sequence[Sequence[str] | None]  # For each instance, its points' names if it has any.


def plot_loops(
    look: Look,
    points: Sequence[ArrayLike],
    answers: Sequence[ArrayLike],
    truths: Sequence[ArrayLike | None],
    titles: Sequence[str],
    names: Names,
) -> Figure:
    """Draws each answer over its points [n, 2]: against its truth, if any are given."""
    step = 2 if len(truths) and not look.overlaid else 1
    figure, each = panels(len(points) * step, 4)
    for axes, xy, truth in zip(each[::step], points, truths, strict=False):
        _draw(axes, look, np.asarray(xy), truth, TRUTH, 3 if look.overlaid else 1)
        axes.set_title(look.truth)
    for axes, xy, answer, title in zip(
        each[step - 1 :: step], points, answers, titles, strict=True
    ):
        _draw(axes, look, np.asarray(xy), answer, MODEL)
        set_title(axes, title)
    label(each[step - 1 :: step], points, names)
    if look.overlaid:
        lines = [Line2D([], [], color=colour) for colour in (TRUTH, MODEL)]
        figure.legend(lines, [look.truth, "model"], loc="outside lower center", ncols=2)
    return figure


def _draw(
    axes: Axes, look: Look, xy: np.ndarray, indices: ArrayLike | None, colour: str, weight: int = 1
) -> None:
    thickness = min(1.2, 15 / math.sqrt(len(xy)))
    axes.plot(*xy.T, "o", color="dimgrey", markersize=2.5 * thickness, zorder=3)
    if indices is None or not (flat := np.ravel(indices)).size:
        return
    loops = xy[flat.reshape(-1, look.corners or len(flat))]
    width = weight * (1.2 if look.overlaid else thickness)
    axes.add_collection(PolyCollection(list(loops), facecolor="none", edgecolor=colour, lw=width))
    if look.ringed:
        axes.plot(*loops[0, 0], "o", color="tab:red", markersize=9, markerfacecolor="none")


def plain_panels(count: int, most_columns: int, inches: int = 3) -> tuple[Figure, list[Axes]]:
    """Square panels with Matplotlib's usual axes."""
    columns = min(count, most_columns)
    rows, inches = math.ceil(count / columns), 6 if count <= 2 else inches
    figure = Picture((inches * columns, inches * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def panels(count: int, most_columns: int, inches: int = 3) -> tuple[Figure, list[Axes]]:
    """For maps: with no ticks, at equal scale in x and y."""
    figure, each = plain_panels(count, most_columns, inches)
    for axes in each:
        axes.set(xticks=[], yticks=[], aspect="equal", adjustable="datalim")
    return figure, each


def set_title(axes: Axes, title: str, **style: Any) -> None:
    """As plain text, even with dollar signs, or the bytes of a file's name that are no letters."""
    axes.set_title(title.encode(errors="backslashreplace").decode(), parse_math=False, **style)


def label(each: Sequence[Axes], points: Sequence[ArrayLike], names: Names) -> None:
    """Writes each name above its point, as plain text even if it has dollar signs."""
    for axes, xy, own in zip(each, points, names, strict=False):
        if own is None or len(own) > _MOST_NAMES:
            continue
        axes.margins(0.1)
        for name, point in zip(own, np.asarray(xy), strict=True):
            text = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."
            axes.annotate(
                text, point, (0, 4), textcoords="offset points", ha="center", fontsize=8,
                parse_math=False,
            )  # fmt: skip
