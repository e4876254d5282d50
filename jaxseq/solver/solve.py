"""A file or an array in, a checked solution out."""

import functools
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax

from jaxseq import tasks
from jaxseq._support.errors import InputError
from jaxseq._support.reading_flags import READING_OPTIONS
from jaxseq.files.inputs import Input
from jaxseq.models import shipped
from jaxseq.models.saving import Models, is_shipped, load_models
from jaxseq.solver import preparation
from jaxseq.solver.driver import Job, drive
from jaxseq.solver.options import Wishes, read_wishes
from jaxseq.solver.polishing import Polishing
from jaxseq.solver.results import Solution, with_origin
from jaxseq.solver.searches import GREEDY
from jaxseq.solver.stopping import Stop
from jaxseq.tasks.codec import Answer
from jaxseq.tasks.task import DefaultModel, Report, Task

_log = logging.getLogger(__name__)


def solve(
    instance: Any,
    *,
    model: Models | None = None,
    problem: str | None = None,
    code: str | Path | None = None,
    capacity: float | str | None = None,
    speed: float | None = None,
    columns: str | Sequence[str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    distances: str | None = None,
    search: str | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    start: str | Path | None = None,
    beam: int | None = None,
    constrained: bool | None = None,
    samples: int | None = None,
    batch_size: int | None = None,
    temperature: float | None = None,
    learning_rate: float | None = None,
    length_bonus: float | None = None,
    heat: tuple[float, float] | None = None,
    from_scratch: bool = False,
    polish: bool = False,
    stop: Callable[[], bool] = bool,
) -> Solution | list[Solution]:
    """Solves an instance with a trained model. The instance's units do not change the answer.

    Ctrl-C stops a search as `seconds` does. A search returns its first, greedy solution if it finds
    none better.

    Args:
        instance: a file; rows [n, 2] of (x, y) or of (weight, value); distances [n, n]; an
            instance that has been read; or one of the model's problem's own pytrees.
        model: a model's or a run's folder, a shipped model's name, or what `load_model` made of
            one. A list of k, or a folder of k models, gives greedy@k. By default it is the
            shipped model that suits the instance best.
        problem: as `--problem` has it, such as "tsp". By default it is the model's, or else what
            the instance poses: points are a TSP.
        code: the Python file that defines a saved model's classes, if they are your own.
        capacity: of a knapsack or a vehicle; by default, the file's.
        speed: of the vehicles in km/h, for a table with times of day or with times on the globe.
        columns: what each column of a table or an array holds, such as "name,lon,lat" or
            "value,weight". It stands in place of the table's header.
        decimal: "point" or "comma", for a table whose numbers do not show it, such as 1,234.
        encoding: of a file that is not Unicode, such as "cp1251".
        distances: "rounded", "exact" or "truncated" to one decimal, in place of the file's rule.
        search: "improve", "reconstruct", "greedy", "sample", "beam", "multistart", "active", "eas"
            or "eas_layer". By default it is the model's usual one, or the next that takes the
            options given.
        seconds: stop about then, and return the best so far. A first solution is always finished.
        seed: of sampling. If it is given, the model also reads the input in a random order.
        start: a file with an answer of your own, such as `--output` writes, to improve.
        beam: the beam's width; by default, 10.
        constrained: allow only well-formed output; by default, as in the model's paper.
        samples: solutions to draw; by default, 100 batches, or as many as `seconds` allows. Or
            pieces to rebuild, or rounds of improvement; by default, a few seconds' worth. Or the
            first choices of multistart; by default all, up to 200. Pieces are rounded up to whole
            batches, and rounds are for each lane.
        batch_size: solutions drawn at once; by default 128, and fewer above 200 cities. Or pieces,
            or lanes of improvement.
        temperature: of the sampling; by default, 1. Reconstruction draws each piece's from 0.5 to
            1.2 times this for tours, and 1 to 3 times for knapsacks.
        learning_rate: of active search; by default 2e-4, and 1e-3 from scratch. Of eas, 1e-2,
            and of eas_layer, 3e-3.
        length_bonus: is added to a beam's log-probability for each step.
        heat: of improvement search at its start and its end, as in `search.improve`.
        from_scratch: start active search from fresh weights of the model's shape.
        polish: shorten the tour by 2-opt and Or-opt, once the search has stopped.
        stop: is asked many times a second, and stops the search once it gives True.

    Returns:
        The solution, or for a folder or a file of many instances, a list with one for each.

    Raises:
        InputError: if the instance, the model or an option cannot be used.

    >>> from jaxseq import solve
    >>> solve([[0, 0], [3, 4], [3, 0], [0, 4]], model="nearest", search="greedy").objective
    14.0
    """
    request = prepare(**locals())
    found = answer(request)
    return found if request.many else found[0]


class Request(NamedTuple):
    """All that `solve` was given, read and checked.

    Attributes:
        label: the name of the model.
        many: whether the result is a list.
        report: the task's, or its default model's.
    """

    task: Task
    label: str
    job: Job
    many: bool
    report: Callable[[Any, Answer], Report]


def prepare(
    instance: Any,
    model: Models | None,
    problem: str | None,
    code: str | Path | None,
    start: str | Path | None,
    stop: Callable[[], bool],
    on_task: Callable[[Task], object] = bool,
    **asked: Any,
) -> Request:
    """The first half of `solve`. `on_task` may refuse the task, before the instances are read."""
    source = preparation.as_source(instance, {name: asked.pop(name) for name in READING_OPTIONS})
    wishes = read_wishes(**asked)
    candidates: Iterable[Task] = [tasks.named(problem)] if problem else tasks.every()
    if model is not None:
        label, models = load_models(model, code)
        able = preparation.able_tasks(models[0], None, instance)
        candidates = preparation.tasks_named(problem, able, label)
    task = preparation.task_posed(source, candidates)
    on_task(task)
    if start and not task.read_start:
        raise InputError(f"start cannot go with the problem {task.name}")
    read = functools.cache(lambda: preparation.instances_in(task, source))
    report: Callable[[Any, Answer], Report] = task.report
    if model is None:
        default = default_model(task, read()[0], wishes)
        label, report = default.name, default.report or report
        models = load_models(shipped.FOLDER / label)[1]

    # A search that starts from a heuristic is the default only for a shipped model.
    rebuilder = preparation.support_of(task, models[0].problem).rebuilder
    improving = not (rebuilder and rebuilder.heuristic) or model is None or is_shipped(models)
    job = preparation.plan(task, models, wishes, improving=improving, starts=bool(start))
    job = job._replace(instances=read(), stop=Stop(stop))
    if start and task.read_start:
        if not job.search.improves or len(read()) > 1:
            raise InputError("start goes with one instance, and the default model and search")
        job = job._replace(starts=[task.read_start(Path(start), read()[0])])
    many = len(read()) > 1 or (isinstance(source, Input) and source.is_folder)
    return Request(task, label, job, many, report)


def default_model(task: Task, instance: Any, wishes: Wishes) -> DefaultModel:
    """The first row of the task's table that suits the instance and what was asked for."""

    def suits(row: DefaultModel) -> bool:
        if wishes.search:
            fits = not row.searches or wishes.search.name in row.searches
        else:
            fits = not wishes.options.keys() & row.unless
        opposed = {row.constrained, wishes.constrained} == {True, False}
        return fits and not opposed and row.suits(instance)

    return next(filter(suits, task.default_models))


def answer(request: Request) -> list[Solution]:
    """The second half of `solve`: searches, and checks each answer in the instance's numbers."""
    job, began = request.job, time.perf_counter()
    found = drive(job)
    seconds = (time.perf_counter() - began) / len(found)
    if missed := sum(not last.candidates for _, last in found):
        share = f"{missed} of {len(found)} solutions are" if found[1:] else "the solution is"
        first = f"{rule}'s, not the model's" if (rule := job.search.heuristic(job)) else "greedy"
        first = "yours" if job.starts else first
        _log.warning(f"the search stopped before its first result, so {share} {first}")
    pairs = zip(job.instances, found, strict=True)
    return [_solution(request, instance, *ends, seconds) for instance, ends in pairs]


def _solution(
    request: Request, instance: Any, first: Answer, last: Answer, seconds: float
) -> Solution:
    task, job, began = request.task, request.job, time.perf_counter()
    best, unpolished = last, None
    if first is not last and job.search.keeps_first(job):
        best = max(first, last, key=functools.partial(_rank, task, instance))
    if job.options.polish and isinstance(task, Polishing):
        unpolished = task.report(instance, best).objective
        best = task.polish(instance, best, job.stop.asked)
    report = request.report(instance, best)
    if report.warning:
        _log.warning(f"{instance.name}: {report.warning}")
    search, learned = job.search.name, bool(jax.tree.leaves(job.models[0].params))
    if job.starts and job.support.local_search:  # The model would only have given the start.
        learned = False
    if not last.candidates:  # The search never began, so the answer is what it would start from.
        by_model = not (job.starts or job.search.heuristic(job))
        search, learned = GREEDY.name if by_model else "none", learned and by_model
    solution = Solution(
        problem=task.name,
        size=instance.size,
        solution=report.solution,
        objective=report.objective,
        model=request.label,
        search=search,
        seconds=round(seconds + time.perf_counter() - began, 3),
        name=instance.name,
        candidates=max(last.candidates, 1),
        unpolished=unpolished,
        solution_names=_named(report.solution, instance.names) if instance.names else None,
        learned=learned,
        fault=report.fault,
        details=report.details,
    )
    return with_origin(solution, task, instance, (report.replacement or best).indices, report)


def _rank(task: Task, instance: Any, answer: Answer) -> tuple[bool, float]:
    objective = task.judge(instance, answer, None)[task.measure.name]
    return (False, answer.score) if objective is None else (True, task.measure.sign * objective)


def _named(indices: list, names: Sequence[str]) -> list:
    return [_named(x, names) if isinstance(x, list) else names[x] for x in indices]
