"""How far the `paper` presets have been run."""

import numpy as np
from cells import NOT_RUN, Record, cores, duration, load, table
from matplotlib.figure import Figure

# record: the task, what validation measures, and the steps of the preset's first phase
RUNS = {
    "tsp20": ("TSP20", "greedy length", 250_000),
    "tsp50": ("TSP50", "greedy length", 250_000),
    "tsp50_fan_in": ("TSP50, but with init_scale=0", "greedy length", 250_000),
    "spelling": ("spelling, L = 10, η = 0.3", "CER, %", 200_000),
}


def _curve(record: Record) -> list[np.ndarray]:
    return [abs(np.array(points.split(), float)) for points in record["curve"].values()]


def paper_presets() -> str:
    rows = []
    for name, (task, measure, whole) in RUNS.items():
        cells = [NOT_RUN, "", ""]
        if record := load(f"presets/{name}"):
            cells = [f"{record['budget']['steps']:,} of {whole:,}"]
            cells += [f"{duration(record)} on {cores(record)}", f"{_curve(record)[1][-1]:.2f}"]
        rows.append([task, *cells[:2], measure, cells[2]])
    return table("task | steps | time | measure | on validation, at the last step", rows)


def preset_curves() -> Figure:
    """A panel for each run that was made."""
    made = {name: record for name in RUNS if (record := load(f"presets/{name}"))}
    picture = Figure((10, 3.2), layout="constrained")
    for axes, name in zip(picture.subplots(1, len(made), squeeze=False)[0], made, strict=True):
        axes.plot(*_curve(made[name]))
        axes.set(xlabel="step", ylabel=RUNS[name][1])
        axes.set_title(RUNS[name][0], fontsize="medium")
        axes.grid(alpha=0.3)
    return picture
