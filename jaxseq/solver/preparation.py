"""What `solve` and `evaluate` share: from a model, an input and options to a task and a job."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxseq import tasks
from jaxseq._support.errors import InputError
from jaxseq._support.trees import same_structure
from jaxseq.files.inputs import Input
from jaxseq.models.saving import Model
from jaxseq.problems.examples import example_of
from jaxseq.problems.problem import Problem, offers, traits_of
from jaxseq.search.rounds import check_selectable, score_objection
from jaxseq.solver.driver import Job
from jaxseq.solver.options import Wishes, filled_options, usual_search
from jaxseq.solver.polishing import Polishing
from jaxseq.solver.searches import GREEDY
from jaxseq.tasks.codec import Support
from jaxseq.tasks.own.instances import is_like
from jaxseq.tasks.own.task import OwnTask
from jaxseq.tasks.task import Task

# A task scales an instance and judges the answer by the built-in rules, so these must be intact.
_RULES = ("reset", "observe", "step", "score", "feasible", "solution")


def tasks_of(model: Model, folder: Path | None = None, inherit: bool = False) -> list[Task]:
    """Those that a model can answer; for a problem of the user's own, its `OwnTask`.

    A subclass of a built-in problem is the user's own. With `inherit`, one that has its parent's
    instances and rules, and reads no files itself, gets its parent's tasks.
    """
    problem = model.problem
    for kind in type(problem).__mro__ if inherit else [type(problem)]:
        found = [task for task in tasks.every() if kind in task.problems]
        if found and kind is not type(problem) and not _poses_the_same(problem, kind):
            break
        if found:
            loaders = [(task, task.problems[kind].task) for task in found]
            return [load(model, folder) if load and folder else task for task, load in loaders]
    return [OwnTask(problem)]


def _poses_the_same(problem: Problem, parent: type) -> bool:
    if offers(problem, "read"):
        return False
    if any(getattr(type(problem), x, None) is not getattr(parent, x, None) for x in _RULES):
        return False
    return same_structure(example_of(problem), example_of(parent()))


def able_tasks(model: Model, folder: Path | None, given: Any) -> list[Task]:
    """Those that can take what was given. The problem's own pytrees are judged by its score."""
    is_own = not same_structure(given, 0) and is_like(given, example_of(model.problem))
    return [OwnTask(model.problem)] if is_own else tasks_of(model, folder, inherit=True)


def tasks_named(problem: str | None, able: Sequence[Task], model: str = "") -> list[Task]:
    """Those of a model's tasks that `--problem` allows. `model` names it in the error."""
    if not (chosen := [task for task in able if problem in (None, task.name)]):
        cause = f"this model is for the problem {' or '.join(x.name for x in able)}, not {problem}"
        raise InputError(f"{model}: {cause}" if model else cause)
    return chosen


def support_of(task: Task, problem: Problem) -> Support:
    """The task's, for this problem or its parent."""
    return next(task.problems[kind] for kind in type(problem).__mro__ if kind in task.problems)


def as_source(given: Any, reading: Mapping[str, Any]) -> Any:
    """An `Input` for a path or for arrays. An instance that has been read stays as it is."""
    if isinstance(given, str | os.PathLike):
        return Input(Path(given), **reading)
    if not any(isinstance(given, task.instance_type) for task in tasks.every()):
        return Input(Path("the array"), given=given, **reading)
    for name in (name for name, value in reading.items() if value is not None):
        raise InputError(f"{given.name}: it has been read, so it takes no {name}")
    return given


def task_posed(source: Any, candidates: Iterable[Task]) -> Task:
    """The first that recognises the source, or failing that, the last."""

    def fits(task: Task) -> bool:
        if isinstance(source, Input):
            return task.recognises(source)
        return isinstance(source, task.instance_type)

    task = next(others := iter(candidates))
    for following in others:
        if fits(task):
            break
        task = following
    return task


def instances_in(task: Task, source: Any) -> list[Any]:
    """Reads a source, unless that has been done."""
    if isinstance(source, Input):
        return task.read(dataclasses.replace(source, problem=task.name))
    if not isinstance(source, task.instance_type):
        raise InputError(f"a model for {task.name} cannot solve {type(source).__name__}")
    return [source]


def plan(
    task: Task,
    models: Sequence[Model],
    wishes: Wishes,
    *,
    improving: bool = False,
    starts: bool = False,
    testing: bool = False,
) -> Job:
    """The job, still without its instances. All that cannot go together is refused here.

    Args:
        improving: by default, a model that can improve its first answer does so.
        starts: the search must go on from the user's answer.
        testing: instances are shown as in training, in their own order.
    """
    support, many = support_of(task, models[0].problem), len(models) > 1
    if "polish" in wishes.options and not isinstance(task, Polishing):
        raise InputError(f"polish cannot go with the problem {task.name}")
    search = wishes.search or (GREEDY if many else usual_search(support, wishes, improving, starts))
    options = filled_options(search, wishes.options)
    if many and search is not GREEDY:
        raise InputError(
            f"{len(models)} models go with greedy search, not with {search.name} search"
        )
    problem = _constrained(models[0].problem, wishes.constrained)
    if search.by_score or many:
        if wishes.constrained is None and score_objection(problem):
            problem = _constrained(problem, True)  # Only well-formed answers can be compared.
        check_selectable(problem)
    free = not is_constrained(models[0].problem)
    models = [model._replace(problem=problem) for model in models]
    codec = support.codec(models[0], None if testing else options.seed, testing)
    search.check(job := Job(search, options, models, support, codec, learned_unconstrained=free))
    return job


def is_constrained(problem: Problem) -> bool:
    """Whether only well-formed output is allowed. Without the field, the mask sees to that."""
    return traits_of(problem).constrained in (None, True)


def _constrained(problem: Any, wish: bool | None) -> Problem:
    if wish is None or bool(wish) == is_constrained(problem):
        return problem
    if traits_of(problem).constrained is None:
        raise InputError("this model was trained with wrong choices masked: it is constrained")
    return dataclasses.replace(problem, constrained=bool(wish))
