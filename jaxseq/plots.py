"""Pictures of answers, attention and learning.

Each function returns a figure and opens no window. A notebook shows one that ends a cell.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from jaxseq._support.figures import rendered
from jaxseq.files.writing import write_file
from jaxseq.tasks.datasets import point_task
from jaxseq.tasks.drawing import MODEL, Names, panels, plot_loops
from jaxseq.tasks.knapsack.drawing import plot_packings
from jaxseq.tasks.routes.drawing import plot_routes
from jaxseq.tasks.tours.drawing import plot_tours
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
        problem: the name of one on points, as `--problem` has it.
        points: for each instance, [n, 2].
        answers: indices from 0: a hull or a tour without its start repeated, or triples.
        truths: likewise.
        titles: of the answers.
        names: as in `plot_tours`.
    """
    return plot_loops(point_task(problem).look, points, answers, truths, titles, names)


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
    figure, each = panels(len(taken), 6, inches=2)
    for step, (axes, weight) in enumerate(zip(each, weights, strict=True)):
        axes.plot(*xy.T, ".", color="grey", markersize=3)
        axes.plot(*xy[taken[:step] - has_end].T, ".-", color=MODEL, linewidth=0.8)
        axes.scatter(xy[:, 0], xy[:, 1], 200 * weight[has_end:], "tab:red", alpha=0.6, lw=0)
        chosen = "end" if taken[step] < has_end else f"point {taken[step] - has_end}"
        axes.set_title(f"{step + 1}: {chosen}, {weight[taken[step]]:.0%}", fontsize=10)
    return figure


def save_figure(figure: Figure, path: str | Path) -> None:
    """Writes a figure in the format of its suffix, such as `.png`, `.svg` or `.pdf`."""
    write_file(Path(path), rendered(figure, Path(path).suffix[1:].lower(), dpi=110))
