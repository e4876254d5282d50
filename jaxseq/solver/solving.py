"""A file or an array in, a checked solution out."""

import dataclasses
import functools
import logging
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax

from jaxseq import tasks
from jaxseq._support.errors import InputError
from jaxseq._support.reading_flags import READING_OPTIONS
from jaxseq._support.trees import same_structure
from jaxseq.files.inputs import Input
from jaxseq.models import shipped
from jaxseq.models.saving import Models, is_shipped, load_models
from jaxseq.solver.choosing import codec_of, searcher_of, tasks_of
from jaxseq.solver.driver import Clock, Job, drive
from jaxseq.solver.options import check_task_options, choose_options
from jaxseq.solver.solution import Solution, Solved, with_origin
from jaxseq.tasks.own import OwnTask, example_of, is_like
from jaxseq.tasks.task import Answer, Task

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
    from_scratch: bool = False,
    polish: bool = False,
    clock: Clock = time.monotonic,
) -> Solution | list[Solution]:
    """Solves an instance with a trained model. The instance's units do not change the answer.

    Ctrl-C stops a search as `seconds` does. A search returns its first, greedy solution if it finds
    none better.

    Args:
        instance: a file; rows [n, 2] of (x, y) or of (weight, value); distances [n, n]; an
            instance that `jaxseq.files` has read; or one of the model's problem's own pytrees.
        model: a model's or a run's folder, a shipped model's name, or what `load_model` made of
            one. A list of k, or a folder of k models, gives greedy@k. By default it is the
            shipped model that suits the instance best.
        problem: "tsp", "knapsack", "convex_hull", "delaunay" or "cvrp". By default it is the
            model's, or else what the instance poses: points are a TSP.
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
        start: a file with a tour or routes of your own, for the search to improve.
        beam: the beam's width; by default, 10.
        constrained: allow only well-formed output; by default, as in the model's paper.
        samples: solutions to draw; by default, 100 batches, or as many as `seconds` allows. Or
            pieces to rebuild, or rounds of improvement; by default, a few seconds' worth. Or the
            first choices of multistart; by default all, up to 200. Pieces are rounded up to whole
            batches, and rounds are for each lane.
        batch_size: solutions drawn at once; by default 128, and fewer above 200 cities. Or pieces,
            or lanes of improvement.
        temperature: of the sampling; by default, 1. Reconstruction draws each piece's from 0.5 to
            1.2 times this for tours, 1 to 3 times for knapsacks and 1 to 5 times for routes.
        learning_rate: of active search; by default 2e-4, and 1e-3 from scratch. Of eas, 1e-2,
            and of eas_layer, 3e-3.
        from_scratch: start active search from fresh weights of the model's shape.
        polish: shorten the tour by 2-opt and Or-opt, once the search has stopped.
        clock: gives the time in seconds. Once it gives infinity, the search stops.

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
    """All that `solve` was given, read and checked. `many` is whether its result is a list."""

    task: Task
    label: str
    job: Job
    many: bool


def prepare(
    instance: Any,
    model: Models | None,
    problem: str | None,
    code: str | Path | None,
    start: str | Path | None,
    clock: Clock,
    on_task: Callable[[Task], object] = bool,
    **asked: Any,
) -> Request:
    """The first half of `solve`. `on_task` may refuse the task, before the instances are read."""
    source = as_source(instance, {name: asked.pop(name) for name in READING_OPTIONS})
    candidates = [tasks.named(problem)] if problem else list(map(tasks.named, tasks.TASKS))
    if model is not None:
        label, models = load_models(model, code)
        own = is_own(instance, models[0].problem)
        able = [OwnTask(models[0].problem)] if own else tasks_of(models[0], inherit=True)
        source = instance if own else source
        if not (candidates := [task for task in able if problem in (None, task.name)]):
            names = " or ".join(task.name for task in able)
            raise InputError(f"{label}: this model is for the problem {names}, not {problem}")
    task = task_posed(source, candidates)
    on_task(task)
    check_task_options(task, {"start": start})
    read = functools.cache(lambda: instances_in(task, source))
    if model is None:
        label = task.default_model(read()[0], asked | {"start": start})
        models = load_models(shipped.FOLDER / label)[1]

    codec = codec_of(task, models[0], asked["seed"])
    # A search that starts from a heuristic is the default only for a shipped model.
    helped = codec.rebuilder and codec.rebuilder.heuristic
    thorough = not helped or model is None or is_shipped(models)
    if start and not asked["search"]:
        asked["search"] = "reconstruct" if codec.rebuilder else "improve"
    options = choose_options(task, codec, len(models), asked, thorough)
    starts = []
    if start:
        if not codec.takes_start(options.search) or len(read()) > 1:
            raise InputError("start goes with one instance, and the default model and search")
        starts = [task.read_start(Path(start), read()[0])]
    many = len(read()) > 1 or (isinstance(source, Input) and source.is_folder)
    return Request(task, label, Job(models, codec, read(), options, clock, starts), many)


def as_source(instance: Any, reading: Mapping[str, Any]) -> Any:
    """An `Input` for a path or an array. An instance that has been read stays as it is."""
    if isinstance(instance, str | os.PathLike):
        return Input(Path(instance), **reading)
    if not any(isinstance(instance, tasks.named(name).instance_type) for name in tasks.TASKS):
        return Input(Path("the array"), given=instance, **reading)
    for name in (name for name, value in reading.items() if value is not None):
        raise InputError(f"{instance.name}: it has been read, so it takes no {name}")
    return instance


def is_own(given: Any, problem: Any) -> bool:
    """Whether this is one of the problem's own pytrees, or a batch of them, and not just rows."""
    return not same_structure(given, 0) and is_like(given, example_of(problem))


def task_posed(source: Any, candidates: Sequence[Task]) -> Task:
    """The first that recognises the input, or failing that, the last."""

    def fits(task: Task) -> bool:
        if isinstance(source, Input):
            return task.recognises(source)
        return isinstance(source, task.instance_type)

    return candidates[0] if len(candidates) == 1 else next(filter(fits, candidates), candidates[-1])


def instances_in(task: Task, source: Any) -> list[Any]:
    """Whatever `solve` was given, as instances that a model of this task can take."""
    if isinstance(task, OwnTask) and (not isinstance(source, Input) or source.given is not None):
        return task.posed([source.given if isinstance(source, Input) else source], "the instance")
    if not isinstance(source, Input | task.instance_type):
        raise InputError(f"a model for {task.name} cannot solve {type(source).__name__}")
    instances = [source]
    if isinstance(source, Input):
        instances = task.read(dataclasses.replace(source, problem=task.name))
    for instance in instances:
        task.check(instance)
    return instances


def answer(request: Request) -> list[Solution]:
    """The second half of `solve`: searches, and checks each answer in the instance's numbers."""
    task, label, job, _ = request
    options, began = job.options, time.perf_counter()
    found = drive(searcher_of(job), job)
    seconds = (time.perf_counter() - began) / len(found)
    if missed := sum(not last.candidates for _, last in found):
        share = f"{missed} of {len(found)} solutions are" if found[1:] else "the solution is"
        first = f"{rule}'s, not the model's" if (rule := heuristic_of(job)) else "greedy"
        first = "yours" if job.starts else first
        _log.warning(f"the search stopped before its first result, so {share} {first}")

    solutions = []
    for instance, (first_answer, last) in zip(job.instances, found, strict=True):
        best, began, unpolished = last, time.perf_counter(), None
        if first_answer is not last and (options.search != "beam" or job.codec.by_score):
            best = max(first_answer, last, key=functools.partial(_rank, task, instance))
        if options.polish:
            unpolished = task.fields(instance, best)["objective"]
            best = task.polish(instance, best, lambda: math.isinf(job.clock()))
        fields: dict[str, Any] = {"exact": None} | task.fields(instance, best)
        solution = Solution(
            **fields,
            problem=task.name,
            size=instance.size,
            model=label,
            search=options.search,
            seconds=round(seconds + time.perf_counter() - began, 3),
            name=instance.name,
            candidates=max(last.candidates, 1),
            unpolished=unpolished,
            solution_names=_named(fields["solution"], instance.names) if instance.names else None,
            learned=bool(jax.tree.leaves(job.models[0].params)),
        )
        solutions.append(with_origin(solution, Solved(task, instance, best.indices)))
    return solutions


def heuristic_of(job: Job) -> str | None:
    """The classical rule that the search starts from, if it does."""
    rebuilder = job.codec.rebuilder
    return rebuilder.heuristic if rebuilder and job.options.search == "reconstruct" else None


def _rank(task: Task, instance: Any, answer: Answer) -> tuple[bool, float]:
    objective = task.judge(instance, answer, None)[task.measure]
    return (False, answer.score) if objective is None else (True, task.sign * objective)


def _named(indices: list, names: Sequence[str]) -> list:
    return [_named(x, names) if isinstance(x, list) else names[x] for x in indices]
