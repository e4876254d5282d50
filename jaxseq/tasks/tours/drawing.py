"""A picture of tours."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from jaxseq.tasks.drawing import Names, plot_loops
from jaxseq.tasks.points import Look


def plot_tours(
    points: Sequence[ArrayLike],
    tours: Sequence[ArrayLike],
    titles: Sequence[str],
    names: Names = (),
) -> Figure:
    """Draws each closed tour [n] over its points [n, 2], with the first city ringed.

    `names` label the points of each instance that has up to 100.
    """
    return plot_loops(Look(ringed=True), points, tours, [], titles, names)
