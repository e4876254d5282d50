"""The interface of a problem."""

from typing import Any, Protocol

from jax import Array

from jaxseq.types import PyTree


class Problem(Protocol):
    """The rules for building a solution one discrete choice at a time.

    Write one as a frozen dataclass. Every method is pure and handles one instance, a pytree of
    arrays; `jax.vmap` adds the batch. Where they apply, a problem also has `generate(key)`, which
    draws an instance, and `solution(instance, state)`, which reads the answer from a final state.

    It may set `unordered = True` if each action is one of the inputs, and neither their order nor
    their places matter to the policy or to the view. Active search then shuffles them.
    """

    def inputs(self, instance: Any) -> tuple[Array, Array]:
        """What the policy encodes once: features [n, ...], and a mask [n], False on padding."""

    def max_steps(self, instance: Any) -> int:
        """The length of the longest episode. It must follow from shapes alone."""

    def reset(self, instance: Any) -> PyTree:
        """The state before the first choice."""

    def observe(self, instance: Any, state: Any) -> tuple[PyTree, Array]:
        """The view, which is what changes between steps (or None), and allowed [actions].

        The episode is over when nothing is allowed.
        """

    def step(self, instance: Any, state: Any, action: Array) -> PyTree:
        """The state after `action`, a scalar index into `allowed`."""

    def score(self, instance: Any, state: Any) -> Array:
        """A scalar for the choices so far; higher is better. A step's reward is its change."""


class ProblemWithTargets(Problem, Protocol):
    """A problem whose instances hold their answer, so that it can be learned by imitation.

    The searches that choose by score refuse it, unless it sets `score_reads_answer = False`.
    """

    def targets(self, instance: Any) -> Array:
        """The right actions [steps], with -1 after the end. Training runs only that many steps."""
