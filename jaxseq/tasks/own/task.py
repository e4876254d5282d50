"""`OwnTask`, which is made of a problem's optional methods."""

import functools
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxseq import tasks
from jaxseq._support.errors import InputError
from jaxseq._support.trees import rows
from jaxseq.files.inputs import Input
from jaxseq.problems.examples import example_of
from jaxseq.problems.problem import Problem, offers, traits_of, warn_of_misfits
from jaxseq.search.programs import Program, decode_batch
from jaxseq.tasks.codec import Annealing, Answer, Codec, Packed, Signature, Support
from jaxseq.tasks.measure import Measure, TestSet
from jaxseq.tasks.own import answers
from jaxseq.tasks.own.instances import (
    OwnInstance,
    leaves_signature,
    own_instances,
    read_own,
    shapes_of,
)
from jaxseq.tasks.own.rules import FollowsRatings, RatedByRule
from jaxseq.tasks.statistics import Row
from jaxseq.tasks.task import Layout, Panel, Report, Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEST_INSTANCES, _TEST_SEED = 1000, 2**31 + 1234  # Past every seed that a config can give.


class _Stacks(Codec[OwnInstance]):
    def group(self, instance: OwnInstance) -> Hashable:
        return shapes_of(instance.tree)

    def pack(self, instances: Sequence[OwnInstance]) -> Packed:
        if offers(problem := self.model.problem, "solution"):
            tree = instances[0].tree
            answer = jax.eval_shape(lambda x: problem.solution(x, problem.reset(x)), tree)
            if not isinstance(answer, jax.ShapeDtypeStruct):
                raise InputError(f"{type(problem).__name__}.solution must return one array")
        batch = jax.tree.map(lambda *leaves: np.stack(leaves), *(x.tree for x in instances))
        padded = _pads_its_solution(problem)
        return Packed(batch, instances[0].size, lambda _, *found: _answer(padded, *found))


def _signature(problem: Problem, size: int | None) -> Signature:
    if size is not None:
        raise InputError("a size cannot go with a problem of your own; give an example instance")
    if (example := example_of(problem)) is None:
        raise InputError(f"to export a model of {type(problem).__name__}, give an example instance")
    return leaves_signature(example)


class OwnTask(Task[OwnInstance]):
    """Judges by the problem's score, or by its `cost`, which is minus that."""

    instance_type = OwnInstance
    layouts = {".csv": Layout(answers.write_solutions, many=True)}

    def __init__(self, problem: Problem) -> None:
        warn_of_misfits(problem, "ruin", "solution", "state_of", "draw", "read", "rules")
        self.problem, self.name = problem, type(problem).__name__
        cost_name = traits_of(problem).cost_name
        self.measure = Measure(cost_name, -1) if cost_name else Measure("score")
        support = Support(_Stacks, _signature, annealing=Annealing(answers.start_of))
        self.problems = {type(problem): support}
        rules = problem.rules() if offers(problem, "rules") else {}
        self.solvers = {name: functools.partial(play_rule, problem, name) for name in rules}
        self.draw = self._draw if offers(problem, "draw") else None
        self.read_start = functools.partial(answers.read_solution, problem)

    def read(self, source: Input) -> list[OwnInstance]:
        return read_own(self.problem, source)

    def test_set(self, problem: Any, source: Input | None, count: int | None) -> TestSet:
        if source is not None:
            return super().test_set(problem, source, count)
        if not offers(problem, "generate"):
            raise InputError(f"{self.name} has no method generate: give instances as --data")
        numbers = np.arange(count or _TEST_INSTANCES)
        keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(_TEST_SEED), numbers)
        instances = own_instances(problem, jax.jit(jax.vmap(problem.generate))(keys), "test")
        return TestSet(f"generated test set of {problem}", instances)

    def judge(self, instance: OwnInstance, answer: Answer, truth: Answer | None) -> Row:
        def objective(answer: Answer | None) -> float | None:
            if not (answer and answer.well_formed):
                return None
            return float(f"{self.measure.sign * answer.score:z.7g}")

        return {self.measure.name: objective(answer), "reference": objective(truth)}

    def report(self, instance: OwnInstance, answer: Answer) -> Report:
        return super().report(instance, answer)._replace(counted="")

    def _draw(self, panels: Sequence[Panel]) -> "Figure":
        from jaxseq.tasks.drawing import plain_panels, set_title  # Matplotlib is slow to import.

        figure, each = plain_panels(len(panels), 4)
        for axes, (instance, answer, _, title) in zip(each, panels, strict=True):
            self.problem.draw(axes, instance.tree, answer)  # type: ignore[attr-defined]
            set_title(axes, title)
        return figure


def play_rule(
    problem: Any, rule: str, instances: Sequence[OwnInstance], cache: bool
) -> list[Answer]:
    """The answers of one of the problem's `rules`."""
    program, padded, found = (
        Program(FollowsRatings(), RatedByRule(problem, rule)),
        _pads_its_solution(problem),
        [],
    )
    for instance in instances:
        batch = jax.tree.map(lambda x: np.asarray(x)[None], instance.tree)
        solution, finished, score = rows(jax.device_get(decode_batch(program, {}, batch)), 0)
        found.append(_answer(padded, solution, finished)._replace(score=float(score)))
    return found


def _pads_its_solution(problem: Problem) -> bool:
    """Actions end in -1s, as do the solutions of the problems that have a task. Others' may not."""
    if not offers(problem, "solution"):
        return True
    padded = (getattr(kind, "solution", None) for task in tasks.every() for kind in task.problems)
    return getattr(problem.solution, "__func__", problem.solution) in padded


def _answer(padded: bool, solution: np.ndarray, finished: bool) -> Answer:
    if padded and solution.ndim == 1:
        solution = solution[: np.flatnonzero(solution != -1).max(initial=-1) + 1]
    return Answer(solution, bool(finished))
