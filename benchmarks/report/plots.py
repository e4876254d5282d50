"""The manual's plots. Each function draws the file of its name."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.records import load
from benchmarks.report import bahdanau, bello, pretrained
from benchmarks.report.cells import curve, gaps_of
from benchmarks.report.solvers import ALGORITHMS, ARENAS


def _panels(rows: int, columns: int, height: float, sharey: bool = False) -> Figure:
    picture = Figure((10, height), layout="constrained")
    for axes in np.ravel(picture.subplots(rows, columns, sharey=sharey)):
        axes.grid(alpha=0.3)
    return picture


def presets() -> Figure:
    """A panel for TSP20, one for TSP50, and two for the phases of spelling's actor."""
    stem = "presets/spelling"
    last = {"log-likelihood": f"{stem}_likelihood", "actor-critic": f"{stem}_actor_critic"}
    panels = {
        "TSP20": {"paper": "presets/tsp20", "init_scale=0": "presets/tsp20_fan_in"},
        "TSP50": {"paper": "presets/tsp50", "init_scale=0": "presets/tsp50_fan_in"},
        "spelling, pre-training": {"log-likelihood": "presets/spelling"},
        "spelling, last phase": last,
    }
    picture = _panels(2, 2, 6)
    for axes, (title, names) in zip(picture.axes, panels.items(), strict=True):
        for label, name in names.items():
            axes.plot(*curve(load(name)), label=label)
        axes.set(title=title, xlabel="step", ylabel="greedy length" if "TSP" in title else "CER, %")
        axes.locator_params("x", nbins=5)
        axes.legend()
    return picture


def ratios() -> Figure:
    """Each method's length over the reference's, sorted over the same test instances."""
    picture = _panels(1, 2, 3.8)
    for axes, size in zip(picture.axes, (50, 100), strict=True):
        tests = bello.search_tests(f"tsp{size}")
        for label, gaps in {
            "Christofides": gaps_of(tests["greedy"], "christofides"),
            "RL greedy": gaps_of(tests["greedy"]),
            "OR-Tools": gaps_of(tests["greedy"], "ortools"),
            "sampling at T*": gaps_of(tests[f"tuned {bello.MOST}"]),
            "active search": gaps_of(tests[f"active {bello.MOST}"]),
        }.items():
            axes.plot(np.arange(len(gaps)) + 1, 1 + np.sort(gaps) / 100, ".-", label=label)
        axes.set(title=f"TSP{size}", xlabel="test instances, sorted", ylabel="length / LKH's")
    picture.legend(handles=axes.lines, loc="outside right center")
    return picture


def equal_time() -> Figure:
    """A dot for each seed."""
    record, picture = load("equal_time"), _panels(1, 3, 3.2, sharey=True)
    for axes, arena in zip(picture.axes, ARENAS, strict=True):
        for row, name in enumerate(ALGORITHMS):
            tests = record[arena].get(name, {}).get("tests", [])
            axes.plot(tests, [-row] * len(tests), "o", color="C0", alpha=0.6)
        axes.set_yticks(-np.arange(len(ALGORITHMS)), ALGORITHMS.values())
        axes.set_xlabel(f"{ARENAS[arena]}, %")
        if arena != "spelling":
            axes.set_xscale("log")
            axes.set_xticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
            axes.tick_params(which="minor", labelbottom=False)
    return picture


def fitting() -> Figure:
    """Each algorithm's validation reward from the start that they share, and the controls'."""
    picture, first = _panels(1, 2, 3.8, sharey=True), load("fitting/likelihood")["validation"]
    beam = max(load("fitting/beam")["fitting"]["tried"].values())
    imitation = load("fitting/fitting_pairs")["validation"]["reward"]
    labels = "processor minutes, at the run's mean rate", "thousands of samples"
    for column, (axes, label) in enumerate(zip(picture.axes, labels, strict=True)):
        for name, title in pretrained.SAMPLED.items():
            record = load(f"fitting/{name}")
            samples, rewards = np.transpose([(0, first["reward"]), *record["curve"]])
            minutes = record["budget"]["cpu_seconds"] / 60 / record["budget"]["samples"]
            axes.plot(samples * (1e-3 if column else minutes), rewards, ".-", label=title)
        axes.axhline(beam, c="gray", ls="--", label="the first beam that fits")
        axes.axhline(imitation, c="gray", ls=":", label="likelihood on pairs that fit")
        axes.set(xlabel=label, ylabel="validation reward" * (not column))
    picture.legend(handles=axes.lines, loc="outside right center")
    return picture


def text_curves() -> Figure:
    """The last phase of actor-critic and of its control, from the weights that they share."""
    picture, spelling = _panels(1, 2, 3.8), "spelling, L = 10, η = 0.3"
    panels = (bahdanau.EASIEST, spelling, "CER, %"), ("translation", "Multi30k", "BLEU")
    for axes, (task, title, measure) in zip(picture.axes, panels, strict=True):
        for name, colour in (("likelihood", "C0"), ("actor_critic", "C1")):
            record, label = bahdanau.best_run(f"{task}_{name}"), bahdanau.METHODS[name]
            for split, style in (("training", ".--"), ("validation", ".-")):
                axes.plot(*curve(record, split), style, c=colour, label=f"{label}, {split}")
        axes.set(title=title, xlabel="step of the last phase", ylabel=measure)
    picture.legend(handles=axes.lines, loc="outside right center")
    return picture
