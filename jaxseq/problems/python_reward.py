"""A score that is computed on the host, by any Python code."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq._support.callbacks import report_failure
from jaxseq._support.trees import rows
from jaxseq.problems.problem import Problem, is_feasible, offers
from jaxseq.types import PyTree


@dataclasses.dataclass(frozen=True)
class PythonReward:
    """A problem with its score replaced by a plain Python function. All else is the problem's.

    The function is called once for each episode, when that is over, under `jit` and `vmap` and on
    any number of devices. A dead end is not shown to it, and keeps the problem's own score.
    A text that runs out of steps is shown as far as it got.

    Attributes:
        problem: the rules.
        reward: maps one instance and its `solution`, as NumPy arrays, to a number; higher is
            better. If the problem has no `solution`, it gets the final state. Its result must
            follow from those alone, and several threads may call it at once. If it raises, `fit`
            saves a checkpoint and raises an `InputError` that names the line.
        shaped: call it after every step too, on the solution so far, so that each step earns its
            change in the score.

    >>> import jax
    >>> from jaxseq.problems import PythonReward, TSP
    >>> problem = PythonReward(TSP(3), lambda cities, tour: tour.tolist().index(2))
    >>> cities = problem.generate(jax.random.key(0))
    >>> state = problem.reset(cities)
    >>> for city in (1, 2, 0):
    ...     state = problem.step(cities, state, city)
    >>> float(problem.score(cities, state))
    1.0
    """

    problem: Problem
    reward: Callable[[Any, Any], float]
    shaped: bool = False

    @property
    def scored_at_end(self) -> bool:
        return not self.shaped

    def __getattr__(self, name: str) -> Any:
        if name == "problem" or name.startswith("_"):  # A copy is asked before it has fields.
            raise AttributeError(name)
        return getattr(self.problem, name)

    def score(self, instance: PyTree, state: PyTree) -> Array:
        """The function's value for a final state. A whole batch goes to the host in one trip."""
        problem, whole = self.problem, is_feasible(self.problem, instance, state)
        answer = state
        if offers(problem, "solution"):
            answer = problem.solution(instance, state)
        arguments = jax.lax.stop_gradient((whole, instance, answer))
        scalar = jax.ShapeDtypeStruct((), jnp.float32)
        value = jax.pure_callback(self._rewards, scalar, arguments, vmap_method="broadcast_all")
        return jnp.where(whole, value, problem.score(instance, state))

    def _rewards(self, arguments: PyTree) -> np.ndarray:
        whole, *episodes = jax.tree.map(np.asarray, arguments)
        values = np.zeros(whole.shape, np.float32)
        try:
            for index in filter(whole.__getitem__, np.ndindex(whole.shape)):
                values[index] = float(self.reward(*rows(episodes, index)))
        except Exception as error:
            report_failure("the reward", error)
        return values
