"""Pictures of answers, attention and learning.

Each function returns a figure and opens no window. A notebook shows one that ends a cell.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from jaxseq._support.figures import Picture, rendered
from jaxseq.files.writing import write_file
from jaxseq.training.curves import plot_curves

__all__ = [
    "plot_answers",
    "plot_attention",
    "plot_curves",
    "plot_packings",
    "plot_routes",
    "plot_tours",
    "save_figure",
]

_TRUTH, _MODEL = "tab:orange", "tab:blue"
_MOST_NAMES, _LONGEST_NAME = 100, 30

Names = Sequence[Sequence[str] | None]  # For each instance, its points' names if it has any.


def plot_tours(
    points: Sequence[ArrayLike],
    tours: Sequence[ArrayLike],
    titles: Sequence[str],
    names: Names = (),
) -> Figure:
    """Draws each closed tour [n] over its points [n, 2], with the first city ringed.

    `names` label the points of each instance that has up to 100.
    """
    figure, panels = _panels(len(points), 4)
    for axes, xy, tour, title in zip(panels, points, tours, titles, strict=True):
        _draw(axes, "tsp", np.asarray(xy), tour, _MODEL)
        axes.set_title(title, parse_math=False)
    _label(panels, points, names)
    return figure


def plot_routes(
    points: Sequence[ArrayLike], stops: Sequence[ArrayLike], titles: Sequence[str]
) -> Figure:
    """Draws vehicles' routes over points [n, 2]. In the stops, each route starts at the depot."""
    figure, panels = _panels(len(points), 4)
    for axes, places, visited, title in zip(panels, points, stops, titles, strict=True):
        xy, order = np.asarray(places), np.asarray(visited)
        for route in np.split(order, np.flatnonzero(order == order[0]))[1:]:
            axes.plot(*xy[[*route, order[0]]].T, ".-", linewidth=0.8, markersize=4)
        axes.plot(*xy[order[0]], "ks")
        axes.set_title(title, parse_math=False)
    return figure


def plot_answers(
    problem: str,
    points: Sequence[ArrayLike],
    answers: Sequence[ArrayLike],
    truths: Sequence[ArrayLike],
    titles: Sequence[str],
    names: Names = (),
) -> Figure:
    """Draws the truth against a model's answer: hulls overlaid, and the others side by side.

    Args:
        problem: "convex_hull", "delaunay" or "tsp".
        points: for each instance, [n, 2].
        answers: indices from 0: a hull or a tour without its start repeated, or triples.
        truths: likewise.
        titles: of the answers.
        names: as in `plot_tours`.
    """
    overlaid = problem == "convex_hull"
    figure, panels = _panels(len(points) * (1 if overlaid else 2), 4)
    sides = (panels, panels) if overlaid else (panels[::2], panels[1::2])
    for left, right, xy, answer, truth, title in zip(
        *sides, points, answers, truths, titles, strict=True
    ):
        _draw(left, problem, np.asarray(xy), truth, _TRUTH, 3 if overlaid else 1)
        _draw(right, problem, np.asarray(xy), answer, _MODEL)
        left.set_title("reference" if problem == "tsp" else "truth")
        right.set_title(title, parse_math=False)
    _label(sides[1], points, names)
    if overlaid:
        lines = [Line2D([], [], color=colour) for colour in (_TRUTH, _MODEL)]
        figure.legend(lines, ["truth", "model"], loc="outside lower center", ncols=2)
    return figure


def plot_packings(
    items: Sequence[ArrayLike],
    packings: Sequence[ArrayLike],
    titles: Sequence[str],
    names: Names = (),
) -> Figure:
    """Draws each instance's items [n, 2] as points (weight, value), the packed ones [k] filled.

    `names` are as in `plot_tours`.
    """
    figure, panels = _panels(len(items), 4, inches=4)
    for axes, points, packed, title in zip(panels, items, packings, titles, strict=True):
        xy = np.asarray(points)
        axes.plot(*xy.T, "o", color="grey", markersize=4, markerfacecolor="none", label="left")
        axes.plot(*xy[np.asarray(packed, int)].T, "o", color=_MODEL, markersize=4, label="packed")
        axes.set(aspect="auto", xlabel="weight", ylabel="value")
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.set_title(title, parse_math=False, fontsize=10, pad=14)
    _label(panels, items, names)
    figure.legend(handles=panels[0].lines, loc="outside lower center", ncols=2)
    return figure


def plot_attention(points: ArrayLike, attention: ArrayLike, actions: ArrayLike) -> Figure:
    """Draws where a pointer network looks: a panel for each step, a disc for each probability.

    Args:
        points: [n, 2]
        attention: [steps, n], or [steps, n + 1] if action 0 is the end token. It is the exponential
            of what `rollout(..., record=lambda step: step.log_probs)` records.
        actions: [steps], with -1 after the end.
    """
    xy, taken = np.asarray(points), np.asarray(actions)
    weights, taken = np.asarray(attention)[taken >= 0], taken[taken >= 0]
    has_end = weights.shape[1] - len(xy)
    if has_end not in (0, 1):
        raise ValueError(f"attention over {weights.shape[1]} actions does not fit {len(xy)} points")
    figure, panels = _panels(len(taken), 6, inches=2)
    for step, (axes, weight) in enumerate(zip(panels, weights, strict=True)):
        axes.plot(*xy.T, ".", color="grey", markersize=3)
        axes.plot(*xy[taken[:step] - has_end].T, ".-", color=_MODEL, linewidth=0.8)
        axes.scatter(xy[:, 0], xy[:, 1], 200 * weight[has_end:], "tab:red", alpha=0.6, lw=0)
        chosen = "end" if taken[step] < has_end else f"point {taken[step] - has_end}"
        axes.set_title(f"{step + 1}: {chosen}, {weight[taken[step]]:.0%}", fontsize=10)
    return figure


def _panels(count: int, most_columns: int, inches: int = 3) -> tuple[Figure, list[Axes]]:
    """Square panels with no ticks, at equal scale in x and y."""
    columns = min(count, most_columns)
    rows, inches = math.ceil(count / columns), 6 if count <= 2 else inches
    figure = Picture((inches * columns, inches * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, i + 1, xticks=[], yticks=[]) for i in range(count)]
    for axes in panels:
        axes.set_aspect("equal", adjustable="datalim")
    return figure, panels


def _draw(
    axes: Axes, problem: str, xy: np.ndarray, indices: ArrayLike, colour: str, weight: int = 1
) -> None:
    """Draws the points, and one closed loop through them or one for each triangle."""
    thickness = min(1.2, 15 / math.sqrt(len(xy)))
    axes.plot(*xy.T, "o", color="dimgrey", markersize=2.5 * thickness, zorder=3)
    if not (flat := np.ravel(indices)).size:
        return
    loops = xy[flat.reshape(-1, 3 if problem == "delaunay" else len(flat))]
    width = weight * (1.2 if problem == "convex_hull" else thickness)
    axes.add_collection(PolyCollection(list(loops), facecolor="none", edgecolor=colour, lw=width))
    if problem == "tsp":
        axes.plot(*loops[0, 0], "o", color="tab:red", markersize=9, markerfacecolor="none")


def _label(panels: Sequence[Axes], points: Sequence[ArrayLike], names: Names) -> None:
    """Writes each name above its point, as plain text even if it has dollar signs."""
    for axes, xy, own in zip(panels, points, names, strict=False):
        if own is None or len(own) > _MOST_NAMES:
            continue
        axes.margins(0.1)
        for name, point in zip(own, np.asarray(xy), strict=True):
            text = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."
            axes.annotate(
                text, point, (0, 4), textcoords="offset points", ha="center", fontsize=8,
                parse_math=False,
            )  # fmt: skip


def save_figure(figure: Figure, path: str | Path) -> None:
    """Writes a figure in the format of its suffix, such as `.png`, `.svg` or `.pdf`."""
    write_file(Path(path), rendered(figure, Path(path).suffix[1:].lower(), dpi=110))
