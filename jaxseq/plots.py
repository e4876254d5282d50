"""Pictures of tours and of learning. Each function returns a figure and shows nothing."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from jaxseq.files.disk import write_file

__all__ = ["plot_curves", "plot_tours", "save_figure"]

_OTHER_CURVES = ("entropy", "gradient_norm", "explained_variance")


def plot_tours(
    points: Sequence[ArrayLike], tours: Sequence[ArrayLike], titles: Sequence[str]
) -> Figure:
    """Draws each closed tour [n] over its points [n, 2], with the first city ringed."""
    columns = min(len(points), 4)
    rows, inches = math.ceil(len(points) / columns), 7 if len(points) == 1 else 3
    figure = Figure((inches * columns, inches * rows), layout="constrained")
    for index, (xy, tour, title) in enumerate(zip(points, tours, titles, strict=True), 1):
        path = np.asarray(xy)[np.asarray(tour)]
        x, y = np.concatenate([path, path[:1]]).T
        thickness = min(1.2, 15 / math.sqrt(len(path)))
        axes = figure.add_subplot(rows, columns, index, xticks=[], yticks=[])
        axes.plot(x, y, "-o", linewidth=thickness, markersize=3 * thickness)
        axes.plot(x[0], y[0], "o", markersize=9, markerfacecolor="none")
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_title(title, parse_math=False)
    return figure


def plot_curves(
    rows: Sequence[Mapping[str, float]],
    label: str = "score",
    from_score: Callable[[float], float] = float,
) -> Figure:
    """Draws a run's metrics against its steps.

    Args:
        rows: from `read_metrics`.
        label: names the first panel, which has the training and validation scores.
        from_score: converts a score to what that panel shows, such as a length.
    """
    others = [name for name in _OTHER_CURVES if any(name in row for row in rows)]
    figure = Figure((4 * (1 + len(others)), 3.2), layout="constrained")
    first, *rest = figure.subplots(1, 1 + len(others), squeeze=False)[0]
    curves = [(first, name, from_score) for name in ("score", "validation_score")]
    curves += [(axes, name, float) for axes, name in zip(rest, others, strict=True)]
    for axes, name, convert in curves:
        logged = [row for row in rows if name in row]
        axes.plot([row["step"] for row in logged], [convert(row[name]) for row in logged], ".-")
        axes.set(xlabel="step", title=label if axes is first else name.replace("_", " "))
        axes.locator_params(axis="x", nbins=5)
    first.legend(["training", "validation"])
    return figure


def save_figure(figure: Figure, path: str | Path) -> None:
    """Writes a figure in the format of its suffix, such as `.png`, `.svg` or `.pdf`."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=Path(path).suffix[1:].lower(), dpi=110)
    write_file(Path(path), buffer.getvalue())
