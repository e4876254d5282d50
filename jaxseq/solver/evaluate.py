"""Measures a model on a test set."""

import dataclasses
import functools
import inspect
import logging
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq._support.reading_flags import READING_OPTIONS
from jaxseq.files.inputs import Input
from jaxseq.files.tables.best_known import read_best_known
from jaxseq.models.saving import Model, Models, first_folder, load_models
from jaxseq.solver import preparation
from jaxseq.solver.driver import Answers, Job, drive
from jaxseq.solver.options import Options, read_wishes
from jaxseq.solver.polishing import Polishing, polished_rivals
from jaxseq.solver.results import Evaluation
from jaxseq.solver.searches import GREEDY
from jaxseq.solver.stopping import Stop
from jaxseq.tasks.codec import Answer
from jaxseq.tasks.measure import TestSet, Truths
from jaxseq.tasks.own.instances import own_instances, resized
from jaxseq.tasks.own.task import OwnTask
from jaxseq.tasks.points import Dataset
from jaxseq.tasks.statistics import Row, mean_and_error
from jaxseq.tasks.task import Panel, Task

_PLOTTED, _GIVEN = 4, "the given instances"
BEST_KNOWN = "the best known values"
_log = logging.getLogger(__name__)


def evaluate(
    model: Models,
    instances: Any = None,
    *,
    problem: str | None = None,
    count: int | None = None,
    size: int | None = None,
    split: str | None = None,
    reference: str | None = None,
    best: str | Path | None = None,
    baselines: Sequence[str] = (),
    code: str | Path | None = None,
    progress: bool = True,
    stop: Callable[[], bool] = bool,
    **options: Any,
) -> Evaluation:
    """Runs a search on each instance, and judges its answer.

    Args:
        model: as in `solve`.
        instances: a file or a folder; a batch or a list of the problem's own pytrees; a `Dataset`;
            or a list of what `solve` takes. By default, the standard test set, or for a problem of
            your own, 1,000 instances from its `generate`.
        problem: "cvrp" or "tsp", for a model of both. By default it is what the instances pose,
            and with none it is "tsp".
        count: use only the first so many.
        size: of the default test set's instances; by default, as in training.
        split: "test" or "validation", of the corpus that a text model was trained on.
        reference: the classical solver or rule that the gap is to, or "none". By default it is to
            the file's solutions, or to the best solver at hand on the first instances.
        best: a table of instances' names and best known objectives, which the gap is then to.
        baselines: classical solvers, or your problem's `rules`, to measure on the same instances.
        code: as in `solve`.
        progress: whether a long search shows its progress on standard error.
        stop: as in `solve`.
        **options: those of `solve` for the search and for reading, such as `search="sample"`,
            `samples=128` or `seconds=10`, which is for all instances together. The default
            search is greedy, or that of the model's paper.

    >>> from jaxseq import evaluate
    >>> evaluate("nearest", size=5, count=3, reference="none").feasible.tolist()
    [True, True, True]
    """
    arguments = {name: value for name, value in locals().items() if name not in ("options", "stop")}
    return measure(prepare(**arguments, **options), nullcontext(stop))


class Trial(NamedTuple):
    """All that `evaluate` was given, read and checked.

    Attributes:
        truths: gives the reference's name, and each instance's answer to compare with or None.
        best: each instance's best known objective or None, if a table of them was given.
    """

    task: Task
    tests: TestSet
    job: Job
    truths: Callable[[], tuple[str | None, Truths]]
    best: Sequence[float | None]
    baselines: Sequence[str]
    progress: bool


def prepare(
    model: Models,
    instances: Any,
    count: int | None,
    size: int | None,
    split: str | None,
    reference: str | None,
    best: str | Path | None,
    baselines: Sequence[str],
    code: str | Path | None,
    progress: bool,
    problem: str | None = None,
    **asked: Any,
) -> Trial:
    """The first half of `evaluate`."""
    if count is not None and count < 1:
        raise InputError(f"the number of instances must be at least 1, not {count}")
    if best and reference:
        raise InputError("--best and --reference both say what the gap is to; give one")
    baselines = [baselines] if isinstance(baselines, str) else baselines
    reading = {name: asked.pop(name, None) for name in READING_OPTIONS}
    models = load_models(model, code)[1]
    task, source = _task_and_source(models[0], first_folder(model), instances, reading, problem)
    if isinstance(task, OwnTask) and size is not None and source is None:
        models = [x._replace(problem=resized(x.problem, size)) for x in models]
        task, size = OwnTask(models[0].problem), None
    job = preparation.plan(task, models, read_wishes(**asked), testing=True)
    for solver in {*baselines, reference or "none"} - {"none", *task.solvers}:
        known = f"must be one of {', '.join(task.solvers)}" if task.solvers else "does not exist"
        raise InputError(f"the solver for {task.name} {known}, and {solver!r} was asked for")

    if source is None:
        tests = _standard_tests(task, models[0], count, {"size": size, "split": split, **reading})
    elif size is not None or split is not None:
        raise InputError("--size and --split choose a test set, so they cannot go with --data")
    elif isinstance(source, Input):
        source = dataclasses.replace(source, problem=task.name)
        tests = task.test_set(models[0].problem, source, count)
    else:
        tests = TestSet(source.name, source.instances[:count], source.labels[:count])
    if not tests.instances:
        raise InputError(f"{tests.name}: there is no instance")
    if len(models) > 1:
        note = f"each instance gets the best answer of the {len(models)} models"
        _log.warning(f"{note}; for their mean, use jaxseq compare")
    values = read_best_known(Path(best), [x.name for x in tests.instances]) if best else []
    job = job._replace(instances=tests.instances)
    truths = functools.cache(lambda: _truths(task, tests, BEST_KNOWN if best else reference))
    return Trial(task, tests, job, truths, values, baselines, progress)


def _standard_tests(task: Task, model: Model, count: int | None, asked: Mapping) -> TestSet:
    chosen = {name: value for name, value in asked.items() if value is not None}
    for name in chosen.keys() - inspect.signature(task.test_set).parameters.keys():
        if name in READING_OPTIONS:
            raise InputError(f"--{name} is for a file given as --data")
        raise InputError(f"{name} cannot go with the problem {task.name}")
    return task.test_set(model.problem, None, count, **chosen)


def _task_and_source(
    model: Model, folder: Path | None, given: Any, reading: Mapping[str, Any], problem: str | None
) -> tuple[Task, Input | TestSet | None]:
    """The source is a file, instances that have been read, or None for the default test set."""
    if given is None:
        return preparation.tasks_named(problem, preparation.tasks_of(model, folder))[-1], None
    labels: Truths = []
    if isinstance(given, Dataset):
        labels = [None if label is None else Answer(label) for label in given.labels]
        given = given.instances
    first = given[0] if isinstance(given, list) and given else given
    able = preparation.tasks_named(problem, preparation.able_tasks(model, folder, first))
    if isinstance(given, str | os.PathLike):
        return preparation.task_posed(source := Input(Path(given), **reading), able), source
    if isinstance(able[0], OwnTask):
        return able[0], TestSet(_GIVEN, own_instances(model.problem, given, _GIVEN))
    sources = [preparation.as_source(instance, reading) for instance in given]
    sources = [dataclasses.replace(x, quiet=True) if isinstance(x, Input) else x for x in sources]
    task = preparation.task_posed(sources[0], able) if sources else able[0]
    instances = [x for source in sources for x in preparation.instances_in(task, source)]
    return task, TestSet(_GIVEN, instances, labels)


def measure(
    trial: Trial, stoppable: AbstractContextManager[Callable[[], bool]] | None = None
) -> Evaluation:
    """The second half of `evaluate`. `stoppable` is entered for the search alone."""
    task, (reference, truths) = trial.task, trial.truths()
    for solver in trial.baselines:  # A missing extra is named before the search, and not after it.
        task.solvers[solver](trial.tests.instances[:1], False)
    began = time.perf_counter()
    with stoppable or nullcontext(bool) as asked:
        found = drive(trial.job._replace(stop=Stop(asked)), trial.progress)
    seconds = round(time.perf_counter() - began, 3)
    job, answers = _reached(trial.job, [last for _, last in found])

    rows = _table(trial, answers)
    summary = _settings(trial, job, list(answers.values()), reference)
    summary |= task.measure.summarise(rows) | {"seconds": seconds}
    summary |= {f"{name}_signature": x for name, x in task.measure.signatures().items()}
    summary["baselines"] = {
        name: _rival_summary(trial, name, run, rows) for name, run in _rivals(trial, job, answers)
    }
    scores = task.measure.sign * np.array([row[task.measure.name] for row in rows], float)
    feasible = np.array([answer.well_formed for answer in answers.values()]) & ~np.isnan(scores)
    mean, error = np.array([*mean_and_error("", scores[feasible].tolist()).values()], float)
    solutions, panels = [answer.indices for answer in answers.values()], []
    for row, solution in zip(rows[:_PLOTTED], solutions, strict=False):
        instance, truth = job.instances[row["instance"]], truths[row["instance"]]
        true = None if truth is None else truth.indices
        panels.append(Panel(instance, solution, true, task.measure.title(row)))
    return Evaluation(
        scores, feasible, float(mean), float(error), solutions, rows, summary, (task, panels)
    )


def _judged(trial: Trial, place: int, answer: Answer) -> Row:
    row = trial.task.judge(trial.tests.instances[place], answer, trial.truths()[1][place])
    return row | {"reference": trial.best[place]} if trial.best else row


def _rivals(trial: Trial, job: Job, answers: Answers) -> Iterable[tuple[str, Callable[[], list]]]:
    """What stands beside the model. Nothing is cached, so the times are real."""
    task, instances = trial.task, [job.instances[place] for place in answers]
    for name in trial.baselines:
        yield name, functools.partial(task.solvers[name], instances, False)
    if job.options.polish and isinstance(task, Polishing):
        yield from polished_rivals(task, instances, list(answers.values())).items()


def _rival_summary(trial: Trial, name: str, run: Callable[[], list], rows: Sequence[Row]) -> Row:
    """Runs it, and adds its objective to each of the model's rows as the column `name`."""
    key, sign, began = trial.task.measure.name, trial.task.measure.sign, time.perf_counter()
    answers, seconds = run(), round(time.perf_counter() - began, 3)
    judged = [_judged(trial, row["instance"], x) for row, x in zip(rows, answers, strict=True)]
    for row, other in zip(rows, judged, strict=True):
        row[name] = other[key]
    leads = [sign * (row[key] - row[name]) for row in rows if None not in (row[name], row[key])]
    figures = trial.task.measure.summarise(judged) | mean_and_error("lead", leads)
    return figures | {"seconds": seconds}


def _truths(task: Task, tests: TestSet, solver: str | None) -> tuple[str | None, Truths]:
    known: Truths = []
    if solver in (BEST_KNOWN, "none"):
        solver = None if solver == "none" else solver
    elif solver is None:
        solver, known = task.measure.truths(tests)
    else:
        known = task.solvers[solver](tests.instances, True)
    return solver, [*known, *[None] * (len(tests.instances) - len(known))]


def _reached(job: Job, answers: Sequence[Answer]) -> tuple[Job, Answers]:
    """The search that really ran, and its answers by their instances' places."""
    reached = {place: answer for place, answer in enumerate(answers) if answer.candidates}
    if not reached:
        if job.search.heuristic(job):
            raise InputError("the search had no time to begin; give it more seconds")
        _log.warning("the search had no time to begin, so this is greedy search")
        job = job._replace(search=GREEDY, options=Options(seconds=job.options.seconds))
        return job, {place: x._replace(candidates=1) for place, x in enumerate(answers)}
    if len(reached) < len(answers):
        _log.warning(f"the search reached {len(reached)} of {len(answers)} instances")
    return job, reached


def _table(trial: Trial, answers: Answers) -> list[Row]:
    """Each instance's figures, after its number, and its name if the instances have their own."""
    instances, listing = trial.tests.instances, trial.task.measure.lists_answers
    named = listing and len({instance.name for instance in instances}) > 1
    rows = []
    for place, answer in answers.items():
        row = _judged(trial, place, answer)
        if listing:
            listed = " ".join(map(str, answer.indices.ravel()))
            row = {"size": instances[place].size, **row, "solution": listed}
        rows.append({"instance": place} | ({"name": instances[place].name} if named else {}) | row)
    return rows


def _settings(trial: Trial, job: Job, answers: Sequence[Answer], reference: str | None) -> Row:
    """What was measured, and how."""
    settings = {
        "problem": trial.task.name,
        "data": trial.tests.name,
        "search": job.search.name,
        "constrained": preparation.is_constrained(job.models[0].problem),
        **job.options._replace(seconds=None)._asdict(),
        "time_limit": job.options.seconds,
        "models": len(job.models),
        "candidates": float(np.mean([answer.candidates for answer in answers])),
        "reference_solver": reference,
        "instances": len(answers),
    }
    return {key: value for key, value in settings.items() if value is not None}
