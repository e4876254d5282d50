"""Hulls and triangulations from an open edge."""

import time

import numpy as np

import jaxseq
from benchmarks import records
from benchmarks.records import Record
from jaxseq import reference
from jaxseq.files import Cities
from jaxseq.problems import EdgeHull

# shape, points, instances of hulls, and of triangulations
SETS = [
    ("uniform", 5, 10_000, 10_000),
    ("uniform", 10, 10_000, 10_000),
    ("uniform", 50, 10_000, 2000),
    ("uniform", 100, 2000, 0),
    ("uniform", 200, 2000, 0),
    ("uniform", 500, 2000, 100),
    ("uniform", 5000, 200, 4),
    ("clustered", 50, 1000, 1000),
    ("clustered", 500, 1000, 50),
    ("disc", 500, 1000, 50),
    ("circle", 50, 1000, 500),
    ("grid", 50, 1000, 500),
]


def points(shape: str, size: int, count: int) -> np.ndarray:
    """[count, size, 2]. Uniform points are the standard test set."""
    rng = np.random.RandomState(1234)
    xy = rng.uniform(size=(count, size, 2))
    if shape == "clustered":
        towns, spreads = rng.uniform(size=(count, 5, 2)), 10 ** rng.uniform(-2, -1, (count, 5, 1))
        town = np.arange(size) % 5
        return towns[:, town] + spreads[:, town] * rng.normal(size=xy.shape)
    if shape == "grid":
        cells = np.array([rng.choice(size * 2, size, replace=False) for _ in range(count)])
        return np.stack(np.divmod(cells, round((size * 2) ** 0.5)), axis=-1).astype(float)
    radii, angles = np.sqrt(xy[..., :1]) if shape == "disc" else 1, 2 * np.pi * xy[..., 1]
    return xy if shape == "uniform" else radii * np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def measure(model: jaxseq.Model, sets: np.ndarray, timed: bool) -> Record:
    """Greedy search's figures, and its seconds for each instance, once it is compiled."""
    tests = [Cities("", "EUCLIDEAN", xy) for xy in sets]
    summary = jaxseq.evaluate(model, tests).summary
    found = {key: value for key, value in summary.items() if "percent" in key}
    if timed:
        few = tests[: max(2, len(sets) // 10)]
        again = [jaxseq.evaluate(model, few).summary["seconds"] for _ in range(2)][1]
        qhull = reference.convex_hull if isinstance(model.problem, EdgeHull) else reference.delaunay
        began = time.perf_counter()
        for cities in few:
            qhull(cities.plane())
        times = {"seconds": again, "qhull_seconds": time.perf_counter() - began}
        found |= {name: round(x / len(few), 6) for name, x in times.items()}
    return found


def any_size(model: str) -> None:
    """Hulls or triangulations of many sizes and shapes beside Qhull, kept as MODEL_sets."""
    loaded, tests = jaxseq.load_model(model), []
    for shape, size, hulls, triangulations in SETS:
        if count := hulls if isinstance(loaded.problem, EdgeHull) else triangulations:
            found = measure(loaded, points(shape, size, count), timed=shape == "uniform")
            tests.append({"shape": shape, "size": size, "instances": count, **found})
    records.keep(f"{model}_sets", records.origin() | {"tests": tests})
