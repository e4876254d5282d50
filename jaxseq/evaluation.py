"""Measures a model on a test set."""

import dataclasses
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxseq.answers import Answer, Decoding, choose_decoding, decode, problem_name
from jaxseq.errors import InputError
from jaxseq.files import Cities, Dataset, read_dataset
from jaxseq.files.models import Model
from jaxseq.judging import describe, judge, summarise
from jaxseq.labels import make_labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TEST_SIZE, TEST_INSTANCES = 1000, 10_000
_PLOTTED = 4


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """The instances with their truth, the model's answers, a row for each, and the summary."""

    dataset: Dataset
    answers: list[Answer]
    rows: list[dict[str, Any]]
    summary: dict[str, Any]

    def plot(self) -> "Figure":
        """Draws the first few answers, against the truth if that is known."""
        from jaxseq import plots  # Matplotlib is slow to import.

        problem, rows = self.summary["problem"], self.rows[:_PLOTTED]
        points = [cities.plane() for cities in self.dataset.instances[:_PLOTTED]]
        answers = [answer.indices for answer in self.answers[:_PLOTTED]]
        truths = [label for label in self.dataset.labels[:_PLOTTED] if label is not None]
        titles = [describe(row) for row in rows]
        if truths:
            return plots.plot_answers(problem, points, answers, truths, titles)
        return plots.plot_tours(points, answers, titles)


def standard_test_set(size: int, instances: int = TEST_INSTANCES) -> np.ndarray:
    """The field's test set (Kool et al., 2019), [instances, size, 2]. Never tune on it."""
    return np.random.RandomState(1234).uniform(size=(instances, size, 2))


def evaluate(
    model: Model,
    data: Path | None = None,
    size: int | None = None,
    *,
    instances: int | None = None,
    decoding: Decoding | None = None,
    reference: str | None = None,
) -> Evaluation:
    """Decodes each instance, and judges the answer on the host.

    Args:
        model: for tours, hulls or triangulations.
        data: anything that `read_dataset` reads; by default, the standard test set.
        size: of the standard test set; by default, that of the model's problem.
        instances: use only the first so many.
        decoding: by default, as in the problem's paper.
        reference: a solver of `make_labels` whose tours to compare with, in place of the file's.
    """
    problem = problem_name(model.problem)
    if instances is not None and instances < 1:
        raise InputError(f"the number of instances must be at least 1, not {instances}")
    if reference and problem != "tsp":
        raise InputError(f"a reference solver is for tours, and this model is for {problem}")
    if data is None:
        size = model.problem.size if size is None else size  # type: ignore[attr-defined]
        dataset = _standard_dataset(problem, size, instances)
    else:
        whole = read_dataset(data, problem)
        dataset = Dataset(whole.instances[:instances], whole.labels[:instances])
    name = f"standard test set, n = {size}" if data is None else str(data)
    return evaluate_dataset(model, dataset, name, decoding, reference)


def evaluate_dataset(
    model: Model,
    dataset: Dataset,
    name: str = "",
    decoding: Decoding | None = None,
    reference: str | None = None,
) -> Evaluation:
    """Like `evaluate`, for instances in memory. `name` is the summary's `data`."""
    problem, decoding = problem_name(model.problem), decoding or choose_decoding(model.problem)
    coordinates = dataset.for_model()
    if reference or problem != "tsp":  # A file may count a point inside an edge as a corner.
        solved = make_labels(reference or problem, [c.plane() for c in dataset.instances])
        dataset = Dataset(dataset.instances, list(solved))

    began = time.perf_counter()
    answers = decode(model, coordinates, decoding)
    seconds = time.perf_counter() - began

    rows = [
        {
            "instance": index,
            "size": cities.size,
            **judge(problem, cities, answer, truth),
            "solution": " ".join(map(str, answer.indices.ravel())),
        }
        for index, (cities, truth, answer) in enumerate(zip(*dataset, answers, strict=True))
    ]
    summary = {
        "problem": problem,
        "data": name,
        **decoding._asdict(),
        "instances": len(rows),
        **summarise(problem, rows),
        "seconds": round(seconds, 3),
    }
    return Evaluation(dataset, answers, rows, summary)


def _standard_dataset(problem: str, size: int, instances: int | None) -> Dataset:
    fewest = 1 if problem == "tsp" else 3
    if not fewest <= size <= MAX_TEST_SIZE:
        raise InputError(f"the test set's size must be {fewest} to {MAX_TEST_SIZE}, not {size}")
    points = standard_test_set(size, min(instances or TEST_INSTANCES, TEST_INSTANCES))
    return Dataset([Cities("test", "EUCLIDEAN", xy) for xy in points], [None] * len(points))
