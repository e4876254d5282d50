"""The interface of a problem, and every optional member that jaxseq looks for on one."""

import inspect
import numbers
import warnings
from collections.abc import Callable
from typing import Any, Protocol, TypeGuard, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq.types import PyTree

_Offer = TypeVar("_Offer")


class Problem(Protocol):
    """The rules for building a solution one discrete choice at a time.

    Write one as a frozen dataclass. Every method is pure and handles one instance, a pytree of
    arrays; `jax.vmap` adds the batch. Each optional member has a protocol of its own, named
    `ProblemWith...`. A problem need not inherit from any of them.
    """

    def inputs(self, instance: Any) -> tuple[PyTree, Array]:
        """What the policy encodes once: features, and a mask [n], False on padding.

        The features are an array [n, ...], or any pytree of arrays that the policy can read.
        """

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


class ProblemWithGenerator(Problem, Protocol):
    """A problem that can draw its own instances, for training and for tests."""

    def generate(self, key: Array) -> PyTree:
        """A random instance. Its shapes are the same for every key."""


class ProblemWithExample(Problem, Protocol):
    """A problem that cannot draw instances, but knows what one looks like."""

    def example(self) -> PyTree:
        """Any instance. Only its shapes are used, as in checking a saved model's weights."""


class ProblemWithSolution(Problem, Protocol):
    """A problem whose answer is not just the list of its actions."""

    def solution(self, instance: Any, state: Any) -> Array:
        """The answer that a final state holds."""


class ProblemWithDeadEnds(Problem, Protocol):
    """A problem whose episodes can run out of allowed actions before they are a solution.

    Such an episode is not `finished`. Every search prefers any finished episode to it, and every
    algorithm learns to avoid it.
    """

    def feasible(self, instance: Any, state: Any) -> Array:
        """A scalar bool: whether a state in which the episode has ended is a whole solution."""


class ProblemWithRuin(Problem, Protocol):
    """A problem that can undo part of a solution, for `search.improve` to have it made again.

    Such a state has no list of actions, so `solve` also needs the method `solution`.
    """

    def ruin(self, instance: Any, state: Any, key: Array) -> PyTree:
        """From a final state, one in which `observe` allows actions again."""


class ProblemWithUndo(ProblemWithRuin, Protocol):
    """A problem whose state is too large for `search.improve` to keep a copy in every round."""

    def undo(self, instance: Any, state: Any) -> PyTree:
        """From a final state, the one that the last `ruin` was given."""


class ProblemWithGreedyRebuild(Problem, Protocol):
    """A problem whose `ruin` brings all the randomness that `search.improve` needs."""

    @property
    def rebuilt_greedily(self) -> bool:
        """If True, the policy by default takes its best action after a ruin, and draws none."""


class ProblemWithFinalScore(Problem, Protocol):
    """A problem whose score is costly, or means nothing for a prefix."""

    @property
    def scored_at_end(self) -> bool:
        """If True, `score` is called once, on the final state, and the last step earns it all."""


class ProblemWithTargets(Problem, Protocol):
    """A problem whose instances hold their answer, so that it can be learned by imitation.

    The searches that choose by score refuse it, unless it sets `score_reads_answer = False`.
    """

    def targets(self, instance: Any) -> Array:
        """The right actions [steps], with -1 after the end. Training runs only that many steps."""


class ProblemWithCriticInputs(Problem, Protocol):
    """A problem that shows a Q critic something else than the policy, such as a reference."""

    def critic_inputs(self, instance: Any) -> tuple[PyTree, Array]:
        """Features and a mask, like `inputs`."""


class ProblemWithUnorderedInputs(Problem, Protocol):
    """A problem whose inputs active search may shuffle."""

    @property
    def unordered(self) -> bool:
        """True if each action is an input, and neither the policy nor the view needs their order.

        `networks.Shuffled` says how the features are moved.
        """


class ProblemWithSymmetries(Problem, Protocol):
    """A problem whose instance can be shown to the policy in several ways, for a search to try."""

    def symmetries(self, instance: Any) -> PyTree:
        """Instances stacked along a first axis, the given one first.

        Any actions must be as allowed in each, and score the same up to rounding.
        """


class ProblemWithAnswerInScore(Problem, Protocol):
    """A problem that says whether choosing by its score would be cheating."""

    @property
    def score_reads_answer(self) -> bool:
        """If True, no search may choose by score. By default, whether there are `targets`."""


class ProblemWithScoreCaveat(Problem, Protocol):
    """A problem whose score, with some of its settings, is no way to compare solutions."""

    def score_caveat(self) -> str | None:
        """Why no search may choose by score, as the error is to say it; or None if one may."""


def offers(part: object, protocol: Callable[..., _Offer]) -> TypeGuard[_Offer]:
    """Whether a problem or a policy has the optional member that a protocol declares.

    The name is not enough. A method must take the protocol's arguments, and a setting must have
    its type. So a field of your own that is called `targets` or `example` switches nothing on.

    >>> from jaxseq.problems.problem import offers
    >>> from jaxseq.problems import ProblemWithGenerator, ProblemWithTargets, TSP
    >>> offers(TSP(), ProblemWithGenerator), offers(TSP(), ProblemWithTargets)
    (True, False)
    """
    members = {name: member for name, member in vars(protocol).items() if name[0] != "_"}
    return all(_fits(getattr(part, name, None), member) for name, member in members.items())


def warn_of_misfits(part: object, *protocols: Any) -> None:
    """Warns of each method that has the name of a protocol's, but cannot take its arguments."""
    for name, declared in (x for protocol in protocols for x in vars(protocol).items()):
        found = getattr(part, name, None)
        if name[0] != "_" and inspect.ismethod(found) and not _fits(found, declared):
            wanted = ", ".join(list(inspect.signature(declared).parameters)[1:])
            note = f"{type(part).__name__}.{name} is ignored, as it does not take ({wanted})"
            warnings.warn(note, stacklevel=3)


def _fits(found: Any, declared: Any) -> bool:
    if isinstance(declared, property):
        kind = inspect.get_annotations(declared.fget)["return"]  # type: ignore[arg-type]
        accepted = {bool: bool | np.bool_, float: numbers.Real | Array}
        return isinstance(found, accepted.get(kind, kind))
    try:
        inspect.signature(found).bind(*list(inspect.signature(declared).parameters)[1:])
    except (TypeError, ValueError):
        return False
    return True


def is_scored_at_end(problem: Problem) -> bool:
    """Whether only final states may be scored."""
    return offers(problem, ProblemWithFinalScore) and problem.scored_at_end


def is_feasible(problem: Problem, instance: PyTree, state: PyTree) -> Array:
    """Whether a final state is a solution. Without `feasible`, every one is."""
    if not offers(problem, ProblemWithDeadEnds):
        return jnp.bool_(True)
    verdict = jnp.asarray(problem.feasible(instance, state), bool)
    if verdict.ndim:  # Such as a helper of `observe` that marks the feasible actions.
        name = type(problem).__name__
        warnings.warn(f"{name}.feasible is ignored, as it is not one bool", stacklevel=2)
        return jnp.bool_(True)
    return verdict
