"""Measures a model on a test set."""

import dataclasses
import functools
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.answers import Answer, decode, in_pieces, polish, rebuilt
from jaxseq.classical import check_planar, check_solver, default_reference, solve_classically
from jaxseq.files import (
    Cities,
    Customers,
    Dataset,
    Inventory,
    read_dataset,
    read_knapsacks,
    read_routings,
)
from jaxseq.files.kinds import Posed
from jaxseq.files.numerals import parse_amount
from jaxseq.judging import Row, describe, judge, summarise
from jaxseq.models.saving import Model
from jaxseq.networks import NearestNeighbour
from jaxseq.problems import WindowedTSP
from jaxseq.problems.knapsack import paper_capacity
from jaxseq.settings import Decoding, check_instance_count, choose_decoding, problem_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TEST_SIZE, TEST_INSTANCES = 1000, 10_000
_PLOTTED = 4
_KNAPSACK_UNIT = 10**9

TestSet = Dataset | list[Inventory] | list[Customers]


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """The instances with their truth, the model's answers, a row for each, and the summary."""

    instances: Sequence[Posed]
    truths: list[np.ndarray | None]
    answers: list[Answer]
    rows: list[Row]
    summary: dict[str, Any]

    def plot(self) -> "Figure":
        """Draws the first few answers, against the truth if that is known."""
        from jaxseq import plots  # Matplotlib is slow to import.

        problem, rows = self.summary["problem"], self.rows[:_PLOTTED]
        points = [instance.plane() for instance in self.instances[:_PLOTTED]]
        answers = [answer.indices for answer in self.answers[:_PLOTTED]]
        truths = [truth for truth in self.truths[:_PLOTTED] if truth is not None]
        titles = [describe(row) for row in rows]
        names = [instance.names for instance in self.instances[:_PLOTTED]]
        if problem == "knapsack":
            return plots.plot_packings(points, answers, titles, names)
        if problem == "cvrp":
            return plots.plot_routes(points, answers, titles)
        if truths:
            return plots.plot_answers(problem, points, answers, truths, titles, names)
        return plots.plot_tours(points, answers, titles, names)


def standard_test_set(size: int, instances: int = TEST_INSTANCES) -> np.ndarray:
    """The field's test set (Kool et al., 2019), [instances, size, 2]. Never tune on it."""
    return np.random.RandomState(1234).uniform(size=(instances, size, 2))


def load_test_set(
    model: Model,
    data: Path | None = None,
    size: int | None = None,
    instances: int | None = None,
    capacity: str | None = None,
    columns: str | None = None,
    decimal: str | None = None,
) -> tuple[str, TestSet]:
    """The name and the content of a test set.

    Args:
        model: says which problem it is for.
        data: for `read_dataset` or `read_knapsacks`; by default, the standard test set.
        size: of the standard test set; by default, that of the model's problem.
        instances: use only the first so many.
        capacity: of knapsacks; by default, the file's or the paper's.
        columns: for those readers.
        decimal: likewise.
    """
    problem = problem_name(model.problem)
    check_instance_count(instances)
    if capacity is not None and problem != "knapsack":
        raise InputError(f"a capacity is for knapsacks, and this model is for {problem}")
    if data is not None and problem == "knapsack":
        found = read_knapsacks(data, capacity, columns=columns, decimal=decimal)
        return str(data), found[:instances]
    if problem == "cvrp":
        if data is None:
            raise InputError("vehicle routing has no standard test set: give .vrp files as --data")
        if columns is not None or decimal is not None:
            raise InputError("--columns and --decimal are for a table, not for .vrp files")
        return str(data), read_routings(data)[:instances]
    if data is not None:
        whole = read_dataset(data, problem, columns=columns, decimal=decimal)
        return str(data), Dataset(whole.instances[:instances], whole.labels[:instances])

    size = model.problem.size if size is None else size  # type: ignore[attr-defined]
    fewest = 1 if problem in ("tsp", "knapsack") else 3
    if not fewest <= size <= MAX_TEST_SIZE:
        raise InputError(f"the test set's size must be {fewest} to {MAX_TEST_SIZE}, not {size}")
    name = f"standard test set, n = {size}"
    points = standard_test_set(size, min(instances or TEST_INSTANCES, TEST_INSTANCES))
    if problem != "knapsack":
        return name, Dataset([Cities("test", "EUCLIDEAN", x) for x in points], [None] * len(points))
    unit, amount = _KNAPSACK_UNIT, capacity or str(paper_capacity(size))
    room = int(parse_amount(amount, "capacity", "--capacity") * unit)
    columns = np.rint(points * unit).astype(np.int64).transpose(0, 2, 1).tolist()
    name += f", capacity {capacity}" if capacity else ""
    return name, [Inventory("test", w, v, room, unit, unit) for w, v in columns]


def evaluate(
    models: Sequence[Model],
    tests: TestSet,
    name: str = "",
    decoding: Decoding | None = None,
    reference: str | None = None,
    baselines: Sequence[str] = (),
) -> Evaluation:
    """Decodes each instance, and judges the answer on the host.

    Instances that a stopped search never reached are left out.

    Args:
        models: one, or k for greedy@k.
        tests: from `load_test_set`.
        name: the summary's `data`.
        decoding: by default, as in the problem's paper.
        reference: the classical solver that the gap is to, or "none". By default it is to the
            file's tours, or else to `default_reference`.
        baselines: classical solvers to measure on the same instances.
    """
    problem, decoding = problem_name(models[0].problem), decoding or choose_decoding(models)
    for solver in [*baselines, *([] if reference in (None, "none") else [str(reference)])]:
        check_solver(problem, solver)
    instances = _instances(tests)
    if baselines or reference not in (None, "none"):
        check_planar(instances)
    reference, truths = _truths(problem, tests, reference)
    for solver in baselines:  # A missing extra is named before the search, and not after it.
        solve_classically(solver, instances[:1], cache=False)

    began = time.perf_counter()
    if in_pieces(models, decoding):
        found = rebuilt(models[0], instances, decoding)
    else:
        found = decode(models, tests.for_model() if isinstance(tests, Dataset) else tests, decoding)
    answers, seconds = [answers[-1] for answers in found], time.perf_counter() - began
    searched = [index for index, answer in enumerate(answers) if answer.candidates]
    if not searched:
        if problem == "knapsack" and decoding.search == "reconstruct":
            raise InputError("the search had no time to begin; give it more seconds")
        print("the search had no time to begin, so this is greedy search", file=sys.stderr)
        decoding = Decoding("greedy", 1, decoding.constrained, seconds=decoding.seconds)
        searched, answers = list(range(len(answers))), [a._replace(candidates=1) for a in answers]
    elif len(searched) < len(answers):
        print(f"the search reached {len(searched)} of {len(answers)} instances", file=sys.stderr)
    instances, truths = [instances[i] for i in searched], [truths[i] for i in searched]
    answers = [answers[i] for i in searched]
    rivals: dict[str, Callable[[], list[Answer]]] = {
        solver: functools.partial(_classical, solver, instances) for solver in baselines
    }
    if decoding.polish:
        rivals["polished"] = lambda: list(map(polish, instances, answers))
        rivals["nearest_polished"] = lambda: list(map(polish, instances, _nearest(instances)))
    others = {name: _baseline(problem, run, instances, truths) for name, run in rivals.items()}

    rows = [
        {
            "instance": index,
            "size": instance.size,
            **judge(problem, instance, answer, truth),
            "solution": " ".join(map(str, answer.indices.ravel())),
        }
        for index, instance, truth, answer in zip(searched, instances, truths, answers, strict=True)
    ]
    for solver, (judged, _) in others.items():
        for row, theirs in zip(rows, judged, strict=True):
            row[solver] = theirs["value" if problem == "knapsack" else "length"]
    summary = {
        "problem": problem,
        "data": name,
        **decoding._replace(seconds=None)._asdict(),
        "time_limit": decoding.seconds,
        "models": len(models),
        "candidates": float(np.mean([answer.candidates for answer in answers])),
        "reference_solver": reference,
        "instances": len(rows),
    }
    summary = {key: value for key, value in summary.items() if value is not None}
    summary |= summarise(problem, rows) | {"seconds": round(seconds, 3)}
    summary["baselines"] = {solver: figures for solver, (_, figures) in others.items()}
    return Evaluation(instances, truths, answers, rows, summary)


def _instances(tests: TestSet) -> Sequence[Posed]:
    return tests.instances if isinstance(tests, Dataset) else tests


def _truths(
    problem: str, tests: TestSet, solver: str | None
) -> tuple[str | None, list[np.ndarray | None]]:
    """The reference solver's name, and each instance's answer to compare with, if it has one."""
    instances = _instances(tests)
    known: list[np.ndarray] = []
    if problem in ("convex_hull", "delaunay"):  # A file may count a point in an edge as a corner.
        solver, known = None, solve_classically(problem, instances)
    elif solver == "none":
        solver = None
    elif solver:
        known = solve_classically(solver, instances)
    elif isinstance(tests, Dataset) and tests.labels[0] is not None:
        return "file", tests.labels
    elif problem == "cvrp":
        published = [x.best_stops for x in instances if isinstance(x, Customers)]
        return "file" if any(stops is not None for stops in published) else None, published
    else:
        solver, known = default_reference(instances)
    return solver, [*known, *[None] * (len(instances) - len(known))]


def _classical(solver: str, instances: Sequence[Posed]) -> list[Answer]:
    """Nothing is cached, so the time is real."""
    return [Answer(found, True) for found in solve_classically(solver, instances, cache=False)]


def _nearest(instances: Sequence[Posed]) -> list[Answer]:
    """Nearest-neighbour tours, at any size, on the map that a model is shown."""
    model, greedy = Model(NearestNeighbour(), {}, WindowedTSP()), Decoding("greedy", 1, True)
    return [answer for [answer] in rebuilt(model, instances, greedy)]


def _baseline(
    problem: str,
    solver: Callable[[], list[Answer]],
    instances: Sequence[Posed],
    truths: Sequence[np.ndarray | None],
) -> tuple[list[Row], dict[str, Any]]:
    """Another solver's rows and their summary."""
    began = time.perf_counter()
    answers = solver()
    seconds = round(time.perf_counter() - began, 3)
    found = zip(instances, answers, truths, strict=True)
    rows = [judge(problem, one, answer, truth) for one, answer, truth in found]
    return rows, {**summarise(problem, rows), "seconds": seconds}
