"""Which task, codec and searcher serve a model."""

from jaxseq import tasks
from jaxseq._support.trees import same_structure
from jaxseq.models.saving import Model, Models, first_folder
from jaxseq.problems import Problem, ProblemWithReader, ProblemWithUndo
from jaxseq.problems.problem import offers
from jaxseq.solver import searchers
from jaxseq.solver.driver import Job, Searcher
from jaxseq.solver.improvement import improvement
from jaxseq.solver.reconstruction import first_solutions, reconstruction
from jaxseq.tasks.own import OwnTask, example_of
from jaxseq.tasks.task import Codec, Task

_SEARCHERS: dict[str, Searcher] = {
    "greedy": searchers.greedy,
    "beam": searchers.beam,
    "sample": searchers.sampling,
    "active": searchers.sampling,
    "eas": searchers.sampling,
    "eas_layer": searchers.sampling,
    "multistart": searchers.multistart,
    "reconstruct": reconstruction,
    "improve": improvement,
}
# A task scales an instance and judges the answer by the built-in rules, so these must be intact.
_RULES = ("reset", "observe", "step", "score", "feasible", "solution")


def tasks_of(model: Model, given: Models | None = None, inherit: bool = False) -> list[Task]:
    """Those that a model can answer; for a problem of the user's own, its `OwnTask`.

    A subclass of a built-in problem is the user's own. With `inherit`, one that has its parent's
    instances and rules, and reads no files itself, gets its parent's tasks.
    """
    problem, folder = model.problem, None if given is None else first_folder(given)
    for kind in type(problem).__mro__ if inherit else [type(problem)]:
        found = [task for task in map(tasks.named, tasks.TASKS) if kind in task.codecs]
        if found and kind is not type(problem) and not _poses_the_same(problem, kind):
            break
        if found:
            return [task.for_model(model, folder) for task in found]
    return [OwnTask(problem)]


def _poses_the_same(problem: Problem, parent: type) -> bool:
    if offers(problem, ProblemWithReader):
        return False
    if any(getattr(type(problem), x, None) is not getattr(parent, x, None) for x in _RULES):
        return False
    return same_structure(example_of(problem), example_of(parent()))


def codec_of(task: Task, model: Model, seed: int | None = None, testing: bool = False) -> Codec:
    """The task's codec for the model's problem."""
    kind = next(kind for kind in type(model.problem).__mro__ if kind in task.codecs)
    return task.codecs[kind](model, seed, in_training_units=testing)


def searcher_of(job: Job) -> Searcher:
    """The one that the options name."""
    if job.options.search == "greedy" and job.codec.greedy_by_rebuilder and len(job.models) == 1:
        return first_solutions
    if job.options.search == "greedy" and offers(job.models[0].problem, ProblemWithUndo):
        return improvement if len(job.models) == 1 else searchers.greedy  # It copies no state.
    return _SEARCHERS[job.options.search]
