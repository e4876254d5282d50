"""Measures a model on a test set."""

import dataclasses
import math
import time
from pathlib import Path
from typing import Any

import numpy as np

from jaxseq.errors import InputError
from jaxseq.files import Cities, Dataset, read_dataset
from jaxseq.files.models import Model
from jaxseq.problems import TSP
from jaxseq.tours import greedy_tours

MAX_TEST_SIZE = 1000


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """A row for each instance, and the summary of them all."""

    rows: list[dict[str, Any]]
    summary: dict[str, Any]


def standard_test_set(size: int) -> np.ndarray:
    """The field's uniform instances (Kool et al., 2019), [10000, size, 2]. Never tune on them."""
    return np.random.RandomState(1234).uniform(size=(10_000, size, 2))


def evaluate(model: Model, data: Path | None = None, size: int | None = None) -> Evaluation:
    """Decodes greedily, and measures each tour on the host by its instance's own rule.

    Args:
        model: a TSP model.
        data: anything that `read_dataset` reads; by default, the standard test set.
        size: of the standard test set; by default, that of the model's problem.
    """
    if data is None:
        assert isinstance(model.problem, TSP)
        size = model.problem.size if size is None else size
        if not 1 <= size <= MAX_TEST_SIZE:
            raise InputError(f"the test set's size must be 1 to {MAX_TEST_SIZE}, not {size}")
        coordinates = list(standard_test_set(size))
        instances = [Cities("test", "EUCLIDEAN", xy) for xy in coordinates]
        dataset = Dataset(instances, [None] * len(instances))
    else:
        dataset = read_dataset(data)
        coordinates = [cities.for_model() for cities in dataset.instances]

    began = time.perf_counter()
    tours = greedy_tours(model, coordinates)
    seconds = time.perf_counter() - began

    rows: list[dict[str, Any]] = [
        {
            "instance": index,
            "size": cities.size,
            "length": cities.tour_length(tour),
            "reference": None if given is None else cities.tour_length(given),
            "tour": " ".join(map(str, tour)),
        }
        for index, (cities, given, tour) in enumerate(zip(*dataset, tours, strict=True))
    ]
    summary = {
        "problem": "tsp",
        "data": f"standard test set, n = {size}" if data is None else str(data),
        "search": "greedy",
        "instances": len(rows),
        **_mean("length", [row["length"] for row in rows]),
    }
    if all(row["reference"] for row in rows):
        summary |= _mean("reference", [row["reference"] for row in rows])
        summary |= _mean("gap_percent", [100 * (r["length"] / r["reference"] - 1) for r in rows])
    return Evaluation(rows, summary | {"seconds": round(seconds, 3)})


def _mean(name: str, values: list[float]) -> dict[str, float | None]:
    error = float(np.std(values, ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None
    return {name: float(np.mean(values)), f"{name}_standard_error": error}
