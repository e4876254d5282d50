"""The picture of what one or several runs have logged."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxseq._support.figures import Picture

Run = Sequence[Mapping[str, Any]]

_SCORES = {"score": "training", "validation_score": "validation"}
_PAIRS = {
    "score": _SCORES,
    "feasible": {"feasible": "training", "validation_feasible": "validation"},
}
_OTHERS = (
    "feasible", "loss", "step_accuracy", "td_error", "entropy", "gradient_norm",
    "explained_variance",
)  # fmt: skip


def plot_curves(
    rows: Run | Sequence[Run] | Mapping[str, Run],
    label: str = "score",
    from_score: Callable[[float], float] = float,
    groups: Sequence[str] = (),
) -> Figure:
    """Draws metrics against steps; for a sweep, their mean ± one standard deviation.

    Where runs or groups are compared, the score is that of validation, if there is one.

    Args:
        rows: from `read_metrics`; or those of several runs, in a list or in a dict by name.
        label: names the panel of the training and validation scores, if the rows have any.
        from_score: converts a score to what that panel shows, such as a length.
        groups: a name for each model of a sweep, or for each run of a list. The models of one name
            share a curve, and the runs of one name a colour.
    """
    runs, groups = _named_runs(rows, groups)
    logged = {name for _, run in runs for row in run for name in row}
    titles = {"score": label} if logged & _SCORES.keys() else {}
    titles |= {name: name.replace("_", " ") for name in _OTHERS if name in logged}
    count = max(1, len(titles))
    figure = Picture((4 * count, 3.2), layout="constrained")
    panels = figure.subplots(1, count, squeeze=False)[0]
    colours: dict[str, str] = {}
    for axes, (metric, title) in zip(panels, titles.items(), strict=False):
        for run_name, run in runs:
            names = _PAIRS.get(metric, {metric: ""})
            found = [name for name in names if any(name in row for row in run)]
            for name in found[-1:] if groups or len(runs) > 1 else found:
                for group in dict.fromkeys(groups or [""]):
                    steps, values = _series(run, name, from_score if name in _SCORES else float)
                    own = values[:, np.array(groups) == group] if group else values
                    whose = ", ".join(filter(None, [run_name, group]))
                    colour = colours.setdefault(whose or names[name], f"C{len(colours)}")
                    words = ", ".join(filter(None, [names[name], whose]))
                    _draw(axes, steps, own, words, colour if whose or names[name] else "C0")
        axes.set(xlabel="step", title=title)
        axes.locator_params(axis="x", nbins=5)
    if lines := {str(line.get_label()): line for line in panels[0].lines if any(colours)}:
        for text in panels[0].legend(lines.values(), lines.keys()).get_texts():
            text.set_parse_math(False)
    return figure


def _named_runs(rows: Any, groups: Sequence[str]) -> tuple[list[tuple[str, Run]], Sequence[str]]:
    """Each run with its name, and the groups if they have not become those names."""
    if isinstance(rows, Mapping):
        return [(str(name), run) for name, run in rows.items()], groups
    if all(isinstance(row, Mapping) for row in rows):
        return [("", rows)], groups
    names = groups or [f"run {number + 1}" for number in range(len(rows))]
    return list(zip(names, rows, strict=True)), ()


def _series(run: Run, name: str, convert: Callable[[float], float]) -> tuple[list[int], np.ndarray]:
    """The steps at which a metric was logged, and its values [steps, models]."""
    if name == "validation_score" and any("validation_mean_score" in row for row in run):
        name = "validation_mean_score"  # With dead ends, the other is only a rank.
    logged = [row for row in run if name in row]
    values = [row.get(f"{name}_each", [row[name]]) for row in logged]
    return [row["step"] for row in logged], np.vectorize(convert)(values)


def _draw(axes: Axes, steps: list[int], values: np.ndarray, words: str, colour: str) -> None:
    mean = values.mean(axis=1)
    axes.plot(steps, mean, ".-", label=words, color=colour)
    if values.shape[1] > 1:
        spread = values.std(axis=1, ddof=1)
        axes.fill_between(steps, mean - spread, mean + spread, color=colour, alpha=0.2)
