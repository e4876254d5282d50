"""Measures a model on a test set."""

import dataclasses
import functools
import logging
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq._support.reading_flags import READING_OPTIONS
from jaxseq.files.datasets import Dataset
from jaxseq.files.inputs import Input
from jaxseq.models.saving import Model, Models, load_models
from jaxseq.solver.choosing import codec_of, searcher_of, tasks_of
from jaxseq.solver.driver import Clock, Job, drive
from jaxseq.solver.options import Options, check_task_options, choose_options
from jaxseq.solver.solving import as_source, heuristic_of, instances_in, is_own, task_posed
from jaxseq.tasks.own import OwnTask, resized
from jaxseq.tasks.statistics import Row, mean_and_error
from jaxseq.tasks.task import Answer, Task, TestSet, Truths

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLOTTED, _GIVEN = 4, "the given instances"
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` measured. Instances that a stopped search never reached are left out.

    Attributes:
        scores: [instances], higher is better: your problem's score, minus a length, a packed
            value, 1 for an exact hull or triangulation, minus a character error rate, or a
            sentence's BLEU. NaN for an answer that cannot be measured.
        feasible: [instances], whether each answer is a whole solution.
        mean: of the feasible answers' scores; NaN if there is none.
        standard_error: of that mean; NaN with fewer than two.
        solutions: each instance's answer.
        rows: each instance's figures, as `--output` writes them.
        summary: all the means, as `--json` prints them.
    """

    scores: np.ndarray
    feasible: np.ndarray
    mean: float
    standard_error: float
    solutions: list[np.ndarray] = dataclasses.field(repr=False)
    rows: list[Row] = dataclasses.field(repr=False)
    summary: dict[str, Any] = dataclasses.field(repr=False)

    def plot(self) -> "Figure":
        """Draws the first few answers, against the truth if that is known."""
        task, instances, truths = vars(self)["_shown"]
        titles = [task.title(row) for row in self.rows[:_PLOTTED]]
        return task.draw(instances, self.solutions[:_PLOTTED], truths, titles)


def evaluate(
    model: Models,
    instances: Any = None,
    *,
    count: int | None = None,
    size: int | None = None,
    split: str | None = None,
    reference: str | None = None,
    baselines: Sequence[str] = (),
    code: str | Path | None = None,
    progress: bool = True,
    clock: Clock = time.monotonic,
    **options: Any,
) -> Evaluation:
    """Runs a search on each instance, and judges its answer.

    Args:
        model: as in `solve`.
        instances: a file or a folder; a batch or a list of the problem's own pytrees; a `Dataset`;
            or a list of what `solve` takes. By default, the standard test set, or for a problem of
            your own, 1,000 instances from its `generate`.
        count: use only the first so many.
        size: of the default test set's instances; by default, as in training.
        split: "test" or "validation", of the corpus that a text model was trained on.
        reference: the classical solver or rule that the gap is to, or "none". By default it is to
            the file's solutions, or to the best solver at hand on the first instances.
        baselines: classical solvers, or your problem's `rules`, to measure on the same instances.
        code: as in `solve`.
        progress: whether a long search shows its progress on standard error.
        clock: as in `solve`.
        **options: those of `solve` for the search and for reading, such as `search="sample"`,
            `samples=128` or `seconds=10`, which is for all instances together. For text, a beam's
            `length_bonus`. The default search is greedy, or that of the model's paper.

    >>> from jaxseq import evaluate
    >>> evaluate("nearest", size=5, count=3, reference="none").feasible.tolist()
    [True, True, True]
    """
    arguments = {name: value for name, value in locals().items() if name != "options"}
    return measure(prepare(**arguments, **options))


class Trial(NamedTuple):
    """All that `evaluate` was given, read and checked."""

    task: Task
    tests: TestSet
    job: Job
    reference: str | None
    baselines: Sequence[str]
    progress: bool


def prepare(
    model: Models,
    instances: Any,
    count: int | None,
    size: int | None,
    split: str | None,
    reference: str | None,
    baselines: Sequence[str],
    code: str | Path | None,
    progress: bool,
    clock: Clock,
    **asked: Any,
) -> Trial:
    """The first half of `evaluate`."""
    if count is not None and count < 1:
        raise InputError(f"the number of instances must be at least 1, not {count}")
    baselines = [baselines] if isinstance(baselines, str) else baselines
    reading = {name: asked.pop(name, None) for name in READING_OPTIONS}
    models = load_models(model, code)[1]
    task, source = _task_and_source(model, models[0], instances, reading)
    if isinstance(task, OwnTask) and size is not None and source is None:
        models = [x._replace(problem=resized(x.problem, size)) for x in models]
        task, size = OwnTask(models[0].problem), None
    codec = codec_of(task, models[0], testing=True)
    options = choose_options(task, codec, len(models), asked)
    for solver in {*baselines, reference or "none"} - {"none", *task.solvers}:
        known = f"must be one of {', '.join(task.solvers)}" if task.solvers else "does not exist"
        raise InputError(f"the solver for {task.name} {known}, and {solver!r} was asked for")

    chosen = {k: v for k, v in {"size": size, "split": split, **reading}.items() if v is not None}
    if source is None:
        for name in chosen.keys() & READING_OPTIONS.keys() - {"capacity"}:
            raise InputError(f"--{name} is for a file given as --data")
        check_task_options(task, chosen)
        tests = task.test_set(models[0].problem, count, **chosen)
    elif size is not None or split is not None:
        raise InputError("--size and --split choose a test set, so they cannot go with --data")
    elif isinstance(source, Input):
        tests = task.read_tests(dataclasses.replace(source, problem=task.name), count)
    else:
        tests = TestSet(source.name, source.instances[:count], source.labels[:count])
    if not tests.instances:
        raise InputError(f"{tests.name}: there is no instance")
    job = Job(models, codec, tests.instances, options, clock)
    return Trial(task, tests, job, reference, baselines, progress)


def _task_and_source(
    given: Models, model: Model, instances: Any, reading: Mapping[str, Any]
) -> tuple[Task, Input | TestSet | None]:
    """The source is a file, instances that have been read, or None for the default test set."""
    if instances is None:
        return tasks_of(model, given)[-1], None
    if isinstance(instances, str | os.PathLike):
        source = Input(Path(instances), **reading)
        return task_posed(source, tasks_of(model, given, inherit=True)), source
    if isinstance(instances, Dataset):
        labels = [None if label is None else Answer(label) for label in instances.labels]
        task = tasks_of(model, given, inherit=True)[-1]
        checked = [x for cities in instances.instances for x in instances_in(task, cities)]
        return task, TestSet(_GIVEN, checked, labels)
    first = instances[0] if isinstance(instances, list) and instances else instances
    own = is_own(first, model.problem)
    able = [OwnTask(model.problem)] if own else tasks_of(model, given, inherit=True)
    if isinstance(task := able[0], OwnTask):
        return task, TestSet(_GIVEN, task.posed(instances, _GIVEN), [])
    sources = [as_source(instance, reading) for instance in instances]
    sources = [dataclasses.replace(x, quiet=True) if isinstance(x, Input) else x for x in sources]
    task = task_posed(sources[0], able) if sources else task
    return task, TestSet(_GIVEN, [x for source in sources for x in instances_in(task, source)], [])


def measure(
    trial: Trial, timed: Callable[[], AbstractContextManager[Clock]] | None = None
) -> Evaluation:
    """The second half of `evaluate`. `timed` gives another clock, for the search alone."""
    task, tests, job, reference, baselines, progress = trial
    options, (reference, truths) = job.options, _truths(task, tests, reference)
    for solver in baselines:  # A missing extra is named before the search, and not after it.
        task.solve_classically(solver, tests.instances[:1], cache=False)

    began = time.perf_counter()
    with timed() if timed else nullcontext(job.clock) as clock:
        answers = [x for _, x in drive(searcher_of(job), job._replace(clock=clock), progress)]
    seconds = round(time.perf_counter() - began, 3)
    reached = [place for place, answer in enumerate(answers) if answer.candidates]
    if not reached:
        if heuristic_of(job):
            raise InputError("the search had no time to begin; give it more seconds")
        _log.warning("the search had no time to begin, so this is greedy search")
        options = Options("greedy", 1, options.constrained, seconds=options.seconds)
        reached, answers = list(range(len(answers))), [x._replace(candidates=1) for x in answers]
    elif len(reached) < len(answers):
        _log.warning(f"the search reached {len(reached)} of {len(answers)} instances")
    instances, answers = [tests.instances[i] for i in reached], [answers[i] for i in reached]
    truths = [truths[i] for i in reached]

    rows = [
        {"instance": place, **task.row(instance, answer, truth)}
        for place, instance, answer, truth in zip(reached, instances, answers, truths, strict=True)
    ]
    summary = {
        "problem": task.name,
        "data": tests.name,
        **options._replace(seconds=None)._asdict(),
        "time_limit": options.seconds,
        "models": len(job.models),
        "candidates": float(np.mean([answer.candidates for answer in answers])),
        "reference_solver": reference,
        "instances": len(rows),
    }
    summary = {key: value for key, value in summary.items() if value is not None}
    summary |= task.summarise(rows) | {"seconds": seconds, "baselines": {}}
    for name, rival in _rivals(task, instances, answers, baselines, options).items():
        began = time.perf_counter()
        theirs, seconds = rival(), round(time.perf_counter() - began, 3)
        judged = list(map(task.judge, instances, theirs, truths))
        for row, other in zip(rows, judged, strict=True):
            row[name] = other[task.measure]
        both = [row for row in rows if None not in (row[name], row[task.measure])]
        leads = mean_and_error("lead", [task.sign * (x[task.measure] - x[name]) for x in both])
        summary["baselines"][name] = task.summarise(judged) | leads | {"seconds": seconds}

    scores = np.array(list(map(task.score, rows, answers)), float)
    feasible = np.array([answer.well_formed for answer in answers]) & ~np.isnan(scores)
    mean, error = np.array(
        list(mean_and_error("", scores[feasible].tolist()).values()), float
    ).tolist()
    result = Evaluation(scores, feasible, mean, error, [x.indices for x in answers], rows, summary)
    shown = [truth and truth.indices for truth in truths[:_PLOTTED]]
    object.__setattr__(result, "_shown", (task, instances[:_PLOTTED], shown))
    return result


def _truths(task: Task, tests: TestSet, solver: str | None) -> tuple[str | None, Truths]:
    """The reference's name, and each instance's answer to compare with, if it has one."""
    if solver is None:
        solver, known = task.truths(tests)
    elif solver == "none":
        solver, known = None, []
    else:
        known = task.solve_classically(solver, tests.instances)
    return solver, [*known, *[None] * (len(tests.instances) - len(known))]


def _rivals(
    task: Task,
    instances: Sequence[Any],
    answers: Sequence[Answer],
    baselines: Sequence[str],
    options: Options,
) -> dict[str, Callable[[], list[Answer]]]:
    """What stands beside the model. Nothing is cached, so the times are real."""

    def polished(found: Sequence[Answer]) -> list[Answer]:
        return [task.polish(*pair, lambda: False) for pair in zip(instances, found, strict=True)]

    solve = functools.partial(task.solve_classically, instances=instances, cache=False)
    rivals: dict[str, Any] = {name: functools.partial(solve, name) for name in baselines}
    if options.polish:
        rivals["polished"] = lambda: polished(answers)
        rivals["nearest_polished"] = lambda: polished(task.polish_control(instances))
    return rivals
