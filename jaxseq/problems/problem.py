"""The interface of a problem, and every optional member that jaxseq looks for on one."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeGuard

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq._support.members import arguments_of, has_method, is_not_outdated
from jaxseq.types import PyTree


class Problem(Protocol):
    """The rules for building a solution one discrete choice at a time.

    Write one as a frozen dataclass. Every method is pure and handles one instance, a pytree of
    arrays; `jax.vmap` adds the batch. `OptionalMethods` and `Traits` list what else it may have. It
    need not inherit from anything.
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


class OptionalMethods(Problem, Protocol):
    """Every method that jaxseq looks for beside those of `Problem`. Define any of them, or none."""

    def generate(self, key: Array) -> PyTree:
        """A random instance, for training and for tests. Its shapes are the same for every key."""

    def example(self) -> PyTree:
        """Any instance, if there is no `generate`. Only its shapes are used."""

    def solution(self, instance: Any, state: Any) -> Array:
        """The answer that a final state holds, if that is not just the list of its actions."""

    def feasible(self, instance: Any, state: Any) -> Array:
        """A scalar bool: whether a state in which the episode has ended is a whole solution.

        An episode that ends in any other has met a dead end, and is not `finished`. Every search
        prefers any finished episode to it, and every algorithm learns to avoid it.
        """

    def ruin(self, instance: Any, state: Any, key: Array) -> PyTree:
        """From a final state, one in which `observe` allows actions again, for `search.improve`.

        Such a state has no list of actions, so `solve` also needs the method `solution`.
        """

    def undo(self, instance: Any, state: Any) -> PyTree:
        """From a final state, the one that the last `ruin` was given. It saves copying a state."""

    def state_of(self, instance: Any, solution: Array) -> PyTree:
        """The final state that holds a `solution`, for `--start` on a problem with a `ruin`."""

    def targets(self, instance: Any) -> Array:
        """The actions to imitate [steps], with -1 after the end. Training runs only that many."""

    def critic_inputs(self, instance: Any) -> tuple[PyTree, Array]:
        """What a Q critic reads in place of `inputs`, such as a reference."""

    def symmetries(self, instance: Any) -> PyTree:
        """Other forms of the instance for a search to try, stacked, with the given one first.

        Any actions must be as allowed in each, and score the same up to rounding.
        """

    def score_caveat(self) -> str | None:
        """Why no search may choose by score, as the error is to say it; or None if one may."""

    def read(self, path: Path) -> PyTree:
        """One instance, which may be `Named`. Without this, a file is a `.npz` of its arrays.

        `files.read_columns` helps with a table, and `files.read_graph` reads a graph. Bad input is
        an `InputError`.
        """

    def draw(self, axes: Any, instance: Any, solution: Any) -> None:
        """Draws on plain axes of Matplotlib. The instance and the solution hold NumPy arrays."""

    def rules(self) -> Mapping[str, Callable[[Any, Any], Array]]:
        """Baselines by name: functions of (instance, state). The allowed action rated best wins."""


class Named(NamedTuple):
    """An instance from `read`, with the file's name for each action. `solve` answers in those."""

    instance: PyTree
    names: Sequence[str]


class Traits(NamedTuple):
    """The attributes that jaxseq reads on any problem, with the values for one that lacks them.

    Attributes:
        scored_at_end: `score` is called once, on the final state, and the last step earns it all.
        score_reads_answer: no search may choose by score. By default, whether there are `targets`.
        unordered: each action is an input, and neither the policy nor the view needs their order.
            Active search then shuffles them, as `networks.Shuffled` describes.
        shrinking: each step masks its own action, and a masked action stays masked. A pointer
            network then trains faster. A subclass with its own `observe` or `step` must say so too.
        rebuilt_greedily: `ruin` brings all the randomness that `search.improve` needs, so the
            policy by default takes its best action after one.
        constrained: a field for `--constrained`: whether `observe` allows only well-formed output.
            The flag sets it for a search. A problem without it counts as constrained.
        learned_unconstrained: though `constrained` is on, the policy learned with it off. A beam
            then ranks by those probabilities, as it does after `--constrained`.
        cost_name: the score is minus a cost of this name, which the commands print in its place.
    """

    scored_at_end: bool = False
    score_reads_answer: bool | None = None
    unordered: bool = False
    shrinking: bool = False
    rebuilt_greedily: bool = False
    constrained: bool | None = None
    learned_unconstrained: bool = False
    cost_name: str | None = None


def traits_of(problem: object) -> Traits:
    """Reads them. An attribute of another type, such as a method `unordered`, is ignored."""
    found: dict[str, Any] = {}
    for name in Traits._fields:
        value = getattr(problem, name, None)
        if isinstance(value, str if name == "cost_name" else bool | np.bool_):
            found[name] = value
    if found.get("shrinking"):
        found["shrinking"] = is_not_outdated(type(problem), "shrinking", by=("observe", "step"))
    return Traits(**found)


def offers(problem: object, method: str) -> TypeGuard[OptionalMethods]:
    """Whether a problem has that one of the `OptionalMethods`.

    The name is not enough: it must take the arguments too. So a field of your own that is called
    `targets` or `example` switches nothing on.

    >>> from jaxseq.problems.problem import offers
    >>> from jaxseq.problems import TSP
    >>> offers(TSP(), "generate"), offers(TSP(), "targets")
    (True, False)
    """
    return has_method(problem, getattr(OptionalMethods, method))


def warn_of_misfits(problem: Problem, *methods: str) -> None:
    """Warns of each of these optional methods that the problem defines with other arguments."""
    for name in methods:
        if inspect.ismethod(getattr(problem, name, None)) and not offers(problem, name):
            wanted = ", ".join(arguments_of(getattr(OptionalMethods, name)))
            note = f"{type(problem).__name__}.{name} is ignored, as it does not take ({wanted})"
            warnings.warn(note, stacklevel=3)


def is_feasible(problem: Problem, instance: PyTree, state: PyTree) -> Array:
    """Whether a final state is a solution. Without `feasible`, every one is."""
    if not offers(problem, "feasible"):
        return jnp.bool_(True)
    verdict = jnp.asarray(problem.feasible(instance, state), bool)
    if verdict.ndim:  # Such as a helper of `observe` that marks the feasible actions.
        name = type(problem).__name__
        warnings.warn(f"{name}.feasible is ignored, as it is not one bool", stacklevel=2)
        return jnp.bool_(True)
    return verdict
