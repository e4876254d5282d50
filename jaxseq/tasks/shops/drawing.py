"""Gantt charts."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from jaxseq._support.figures import Picture
from jaxseq.tasks.drawing import set_title
from jaxseq.tasks.shops.instance import Label, Workshop
from jaxseq.tasks.task import Panel

_MOST_TICKS, _LONGEST_NAME, _MOST_EDGES = 40, 30, 1000
_COLOURS = [colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2))]


def plot_schedules(panels: Sequence[Panel]) -> Figure:
    """One chart under another, with a row for each machine and a colour for each job."""
    heights = [1.5 + 0.22 * np.clip(len(x.instance.machines), 6, _MOST_TICKS) for x in panels]
    figure = Picture((10, sum(heights)), layout="constrained")
    each = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (shop, order, _, title) in zip(each, panels, strict=True):
        _draw(axes, shop, order)
        set_title(axes, title)
    return figure


def _draw(axes: Axes, shop: Workshop, order: np.ndarray) -> None:
    bars, colours = [], []
    for job, times in enumerate(shop.timetable(order)):
        for row, *span in times:
            (start, end), top, bottom = map(float, span), row - 0.4, row + 0.4
            bars.append([(start, top), (end, top), (end, bottom), (start, bottom)])
            colours.append(_COLOURS[job % len(_COLOURS)])
    edge = 0.5 * (shop.size <= _MOST_EDGES)
    axes.add_collection(PolyCollection(bars, facecolors=colours, edgecolor="white", lw=edge))
    count = len(shop.machines)
    ticks = range(0, count, -(-count // _MOST_TICKS))
    axes.set_yticks(ticks, [_short(shop.machines[i]) for i in ticks], parse_math=False)
    axes.set(xlim=(0, 1.01 * shop.makespan(order) or 1), ylim=(count - 0.5, -0.5))
    axes.set(xlabel="time", ylabel="machine")
    if len(shop.jobs) <= len(_COLOURS):
        patches = [Patch(color=colour) for colour in _COLOURS[: len(shop.jobs)]]
        legend = axes.legend(
            patches,
            list(map(_short, shop.job_labels)),
            title="job",
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=1 + (len(patches) > 10),
            fontsize=8,
            frameon=False,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)


def _short(label: Label) -> str:
    text = str(label)
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 3]}..."
