"""Measures a model of hulls or triangulations on sets of many sizes and shapes, beside Qhull.

python benchmarks/results/any_size.py delaunay_edge

With `--tuning` the sets are smaller and have another seed, and no record is written.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

import jaxseq
from jaxseq import reference
from jaxseq._support.console import use_all_cores
from jaxseq.files import Cities
from jaxseq.files.writing import write_json
from jaxseq.problems import EdgeHull
from jaxseq.runs.folder import environment
from jaxseq.tasks.datasets import Dataset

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


def points(shape: str, size: int, count: int, seed: int) -> np.ndarray:
    """[count, size, 2]. With the seed 1234, uniform points are the standard test set."""
    rng = np.random.RandomState(seed)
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


def measure(model: jaxseq.Model, problem: str, sets: np.ndarray, timed: bool) -> dict[str, Any]:
    """Greedy search's figures, and its seconds for each instance, once it is compiled."""
    tests = Dataset([Cities("", "EUCLIDEAN", xy) for xy in sets], [None] * len(sets))
    summary = jaxseq.evaluate(model, tests).summary
    found = {key: value for key, value in summary.items() if "percent" in key}
    if timed:
        count = max(2, len(sets) // 10)
        few = Dataset(tests.instances[:count], tests.labels[:count])
        again = [jaxseq.evaluate(model, few).summary["seconds"] for _ in range(2)][1]
        began = time.perf_counter()
        for cities in few.instances:
            getattr(reference, problem)(cities.plane())
        times = {"seconds": again, "qhull_seconds": time.perf_counter() - began}
        found |= {name: round(x / count, 6) for name, x in times.items()}
    return found


def main() -> None:
    """Writes MODEL_sets.json."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--tuning", action="store_true")
    flags, tests = parser.parse_args(), []
    use_all_cores()
    model = jaxseq.load_model(flags.model)
    hull = isinstance(model.problem, EdgeHull)
    for shape, size, hulls, triangulations in SETS:
        if count := (hulls if hull else triangulations) // (5 if flags.tuning else 1):
            sets = points(shape, size, count, 7 if flags.tuning else 1234)
            timed = shape == "uniform" and not flags.tuning
            found = measure(model, "convex_hull" if hull else "delaunay", sets, timed)
            tests.append({"shape": shape, "size": size, "instances": count, **found})
            print(*(f"{x:.5g}" if isinstance(x, float) else x for x in tests[-1].values()))
    if not flags.tuning:
        command = f"python benchmarks/results/any_size.py {flags.model}"
        record = {"command": command, "processor": environment()["processor"], "tests": tests}
        write_json(Path(__file__).parent / f"{flags.model}_sets.json", record)


if __name__ == "__main__":
    main()
