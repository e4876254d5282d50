"""Tests a problem against the interface, and names what is wrong."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq._support.errors import InputError
from jaxseq.problems.problem import Problem, is_feasible, offers, traits_of, warn_of_misfits
from jaxseq.types import PyTree

_METHODS = ("inputs", "max_steps", "reset", "observe", "step", "score")
_FEWEST_EPISODES = 32  # To tell whether their lengths differ.
_NOT_ALLOWED = ".targets holds an action that observe does not allow"


class _Episode(NamedTuple):
    faults: dict[str, Array]  # whether each one showed
    length: Array
    gain: Array  # in the score
    left_out: Array  # whether an action was allowed at some step, and never taken
    dead_end: Array
    reopened: Array  # whether a ruin of its end allows an action


def check_problem(problem: Problem, instance: PyTree = None, episodes: int = 8) -> None:
    """Plays random episodes under `jit` and `vmap`, as training will. No network is needed.

    It warns if a problem without `feasible` seems to have dead ends: its episodes differ in length,
    leave out actions that were on offer, and gain nothing by going on. A knapsack also ends early,
    but each of its steps gains.

    Args:
        problem: the rules to test.
        instance: one instance, with no batch axis; by default, from `problem.generate`.
        episodes: how many to play, and at least 32 are.

    Raises:
        InputError: at the first fault, with the method's name and what it should have done.

    >>> from jaxseq.problems import TSP, check_problem
    >>> class Mine(TSP):
    ...     def score(self, instance, state):
    ...         return state.last
    >>> check_problem(Mine(4))  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    InputError: Mine.score must return one float
    """
    name = type(problem).__name__

    def require(holds: object, fault: str) -> None:
        if not holds:
            raise InputError(f"{name}{fault}")

    def traced(method: str, *arguments: PyTree, wrap: Callable[[Any], Any] = lambda x: x) -> PyTree:
        try:
            return jax.eval_shape(lambda *a: wrap(getattr(problem, method)(*a)), *arguments)
        except Exception as error:
            cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
            raise InputError(f"{name}.{method} fails under jit: {cause}") from error

    for method in _METHODS:
        require(callable(getattr(problem, method, None)), f" has no method {method}")
    try:
        hash(problem)
    except TypeError:
        require(False, " must be hashable: make it a frozen dataclass, with tuples for lists")
    if instance is None:
        if not offers(problem, "generate"):
            raise InputError(f"{name} has no method generate, so pass an instance")
        traced("generate", jax.random.key(0))
        instance = problem.generate(jax.random.key(0))

    instance = jax.tree.map(lambda x: jnp.asarray(x) if isinstance(x, np.ndarray) else x, instance)
    inputs = traced("inputs", instance)
    require(
        _is_pair(inputs) and _is_mask(inputs[1]), ".inputs must return features and a bool mask [n]"
    )
    require(
        not isinstance(inputs[0], jax.ShapeDtypeStruct) or inputs[0].shape[:1] == inputs[1].shape,
        ".inputs must give a row for each entry of its mask",
    )
    steps: list[Any] = []
    traced("max_steps", instance, wrap=steps.append)
    require(
        isinstance(steps[0], int | np.integer), ".max_steps must return an int, from shapes alone"
    )
    state = traced("reset", instance)
    seen = traced("observe", instance, state)
    require(
        _is_pair(seen) and _is_mask(seen[1]),
        ".observe must return a view and a bool mask [actions]",
    )

    def require_a_state(method: str, argument: Array) -> None:
        made = traced(method, instance, state, argument)
        before, after = _layout(state), _layout(made)
        for part in sorted(before.keys() | after.keys()):
            was, now = (layout.get(part, "missing") for layout in (before, after))
            change = f".{method} changes state{part} from {was} to {now}"
            require(was == now, f"{change}; it must stay as reset made it")
        same = len({jax.tree.structure(made), jax.tree.structure(state)}) == 1
        require(
            same, f".{method} changes the state's containers; they must stay as reset made them"
        )

    require_a_state("step", jnp.int32(0))
    warn_of_misfits(problem, "ruin", "undo", "solution")
    if offers(problem, "ruin"):
        require_a_state("ruin", jax.random.key(0))
    if offers(problem, "solution"):
        traced("solution", instance, state)
    if offers(problem, "feasible"):
        verdict = _layout(traced("feasible", instance, state))
        require(verdict == {"": "bool[]"}, ".feasible must return one bool, for a final state")
    score = _layout(traced("score", instance, state))
    require(score in ({"": "float32[]"}, {"": "float64[]"}), ".score must return one float")

    def play(key: Array, given: Array | None = None) -> _Episode:
        return _play(problem, instance, jax.random.split(key, steps[0]), given)

    keys = jax.random.split(jax.random.key(1), max(episodes, _FEWEST_EPISODES))
    played = jax.device_get(jax.jit(jax.vmap(play))(keys))
    for fault, happened in played.faults.items():
        require(not np.any(happened), fault)
    require(np.any(played.reopened), ".ruin must give a state in which observe allows an action")
    if offers(problem, "targets"):
        targets = traced("targets", instance)
        whole = np.ndim(targets) == 1 and jnp.issubdtype(targets.dtype, jnp.integer)
        require(whole, ".targets must return whole numbers [steps]")
        require(len(targets) <= steps[0], ".targets is longer than max_steps")
        forced = jax.jit(play)(jax.random.key(1), problem.targets(instance))
        require(not forced.faults[_NOT_ALLOWED], _NOT_ALLOWED)
        whole = len(targets) >= forced.length
        require(not (whole and forced.dead_end), ".targets ends in a state that is not feasible")
    elif not offers(problem, "feasible") and _stopping_pays(played):
        warnings.warn(
            f"{name} seems to have dead ends: random episodes run out of actions after "
            f"{played.length.min()} to {played.length.max()} steps, and going on gains nothing, so "
            "training would learn to stop early. Define feasible(instance, state), to say whether "
            "a final state is a whole solution; if every one is, have it return True",
            stacklevel=2,
        )


def _stopping_pays(played: _Episode) -> bool:
    short = played.length < played.length.max()
    return bool(np.any(short & played.left_out) and np.all(played.gain[short] <= 0))


def _play(problem: Problem, instance: PyTree, keys: Array, given: Array | None) -> _Episode:
    """One episode, whose actions are random after those given."""

    def prefix_score(state: PyTree) -> Array:
        return jnp.zeros(()) if traits_of(problem).scored_at_end else problem.score(instance, state)

    def advance(state: PyTree, clock: tuple[Array, Array]) -> tuple[PyTree, PyTree]:
        t, key = clock
        view, allowed = problem.observe(instance, state)
        action = jax.random.categorical(key, jnp.where(allowed, 0.0, -1e9))
        if given is not None:
            action = jnp.where(t < len(given), given[t], action)
        live, stepped = jnp.any(allowed), problem.step(instance, state, action)
        state = jax.tree.map(lambda new, old: jnp.where(live, new, old), stepped, state)
        taken = allowed & (jnp.arange(len(allowed)) == action)
        return state, (_finite(view), prefix_score(state), allowed, taken)

    start, clock = problem.reset(instance), (jnp.arange(len(keys)), keys)
    end, (views, scores, allowed, taken) = jax.lax.scan(advance, start, clock)
    first, last = prefix_score(start), problem.score(instance, end)
    live, goes_on = jnp.any(allowed, axis=1), jnp.any(problem.observe(instance, end)[1])
    labelled = offers(problem, "targets")
    faults = {
        ".inputs gives a value that is not finite": ~_finite(problem.inputs(instance)[0]),
        ".observe allows nothing at the start": ~jnp.any(problem.observe(instance, start)[1]),
        ".observe gives a view that is not finite": ~jnp.all(views),
        ".observe still allows an action after max_steps": goes_on & (not labelled),
        ".score is not finite for some prefix": ~_finite((first, scores, last)),
        _NOT_ALLOWED: jnp.any(live & ~jnp.any(taken, axis=1)),
    }
    left_out = jnp.any(jnp.any(allowed, axis=0) & ~jnp.any(taken, axis=0))
    dead_end = ~goes_on & ~is_feasible(problem, instance, end)
    reopened = jnp.bool_(True)
    if offers(problem, "ruin"):
        reopened = jnp.any(problem.observe(instance, problem.ruin(instance, end, keys[0]))[1])
    return _Episode(faults, jnp.sum(live), last - first, left_out, dead_end, reopened)


def _finite(tree: PyTree) -> Array:
    return jnp.all(jnp.array([jnp.all(jnp.isfinite(leaf)) for leaf in jax.tree.leaves(tree)], bool))


def _is_pair(value: object) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2


def _is_mask(value: object) -> bool:
    return isinstance(value, jax.ShapeDtypeStruct) and value.ndim == 1 and value.dtype == bool


def _layout(tree: PyTree) -> dict[str, str]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path): f"{x.dtype}{list(x.shape)}" for path, x in leaves}
