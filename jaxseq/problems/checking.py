"""Tests a problem against the interface, and names what is wrong."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq._support.errors import InputError
from jaxseq.problems.problem import (
    Problem,
    ProblemWithGenerator,
    ProblemWithSolution,
    ProblemWithTargets,
    offers,
)
from jaxseq.types import PyTree

_METHODS = ("inputs", "max_steps", "reset", "observe", "step", "score")


def check_problem(problem: Problem, instance: PyTree = None, episodes: int = 8) -> None:
    """Plays random episodes under `jit` and `vmap`, as training will. No network is needed.

    Args:
        problem: the rules to test.
        instance: one instance, with no batch axis; by default, from `problem.generate`.
        episodes: how many to play.

    Raises:
        InputError: at the first fault, with the method's name and what it should have done.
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
        if not offers(problem, ProblemWithGenerator):
            raise InputError(f"{name} has no method generate, so pass an instance")
        traced("generate", jax.random.key(0))
        instance = problem.generate(jax.random.key(0))

    instance = jax.tree.map(lambda x: jnp.asarray(x) if isinstance(x, np.ndarray) else x, instance)
    inputs = traced("inputs", instance)
    require(
        _is_pair(inputs) and _is_mask(inputs[1]), ".inputs must return features and a bool mask [n]"
    )
    require(
        np.shape(inputs[0])[:1] == inputs[1].shape,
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
    stepped = traced("step", instance, state, jnp.int32(0))
    before, after = _layout(state), _layout(stepped)
    for part in sorted(before.keys() | after.keys()):
        was, now = (layout.get(part, "missing") for layout in (before, after))
        require(
            was == now,
            f".step changes state{part} from {was} to {now}; it must stay as reset made it",
        )
    same = len({jax.tree.structure(stepped), jax.tree.structure(state)}) == 1
    require(same, ".step changes the state's containers; they must stay as reset made them")
    if offers(problem, ProblemWithSolution):
        traced("solution", instance, state)
    score = _layout(traced("score", instance, state))
    require(score in ({"": "float32[]"}, {"": "float64[]"}), ".score must return one float")

    def play(key: Array, given: Array | None = None) -> dict[str, Array]:
        return _faults(problem, instance, jax.random.split(key, steps[0]), given)

    faults = jax.jit(jax.vmap(play))(jax.random.split(jax.random.key(1), episodes))
    for fault, happened in faults.items():
        require(not np.any(happened), fault)
    if offers(problem, ProblemWithTargets):
        targets = traced("targets", instance)
        whole = np.ndim(targets) == 1 and jnp.issubdtype(targets.dtype, jnp.integer)
        require(whole, ".targets must return whole numbers [steps]")
        require(len(targets) <= steps[0], ".targets is longer than max_steps")
        forced = jax.jit(play)(jax.random.key(1), problem.targets(instance))
        require(not forced[_NOT_ALLOWED], _NOT_ALLOWED)


_NOT_ALLOWED = ".targets holds an action that observe does not allow"


def _faults(
    problem: Problem, instance: PyTree, keys: Array, given: Array | None
) -> dict[str, Array]:
    """Whether each fault showed in one episode, whose actions are random after those given."""

    def advance(state: PyTree, clock: tuple[Array, Array]) -> tuple[PyTree, PyTree]:
        t, key = clock
        view, allowed = problem.observe(instance, state)
        action = jax.random.categorical(key, jnp.where(allowed, 0.0, -1e9))
        if given is not None:
            action = jnp.where(t < len(given), given[t], action)
        live, stepped = jnp.any(allowed), problem.step(instance, state, action)
        state = jax.tree.map(lambda new, old: jnp.where(live, new, old), stepped, state)
        wrong = live & ~jnp.any(allowed & (jnp.arange(len(allowed)) == action))
        return state, (_finite(view), _finite(problem.score(instance, state)), wrong)

    start = problem.reset(instance)
    end, (views, scores, wrong) = jax.lax.scan(advance, start, (jnp.arange(len(keys)), keys))
    goes_on = jnp.any(problem.observe(instance, end)[1]) & (not offers(problem, ProblemWithTargets))
    finite_scores = jnp.all(scores) & _finite(problem.score(instance, start))
    return {
        ".inputs gives a value that is not finite": ~_finite(problem.inputs(instance)[0]),
        ".observe allows nothing at the start": ~jnp.any(problem.observe(instance, start)[1]),
        ".observe gives a view that is not finite": ~jnp.all(views),
        ".observe still allows an action after max_steps": goes_on,
        ".score is not finite for some prefix": ~finite_scores,
        _NOT_ALLOWED: jnp.any(wrong),
    }


def _finite(tree: PyTree) -> Array:
    return jnp.all(jnp.array([jnp.all(jnp.isfinite(leaf)) for leaf in jax.tree.leaves(tree)], bool))


def _is_pair(value: object) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2


def _is_mask(value: object) -> bool:
    return isinstance(value, jax.ShapeDtypeStruct) and value.ndim == 1 and value.dtype == bool


def _layout(tree: PyTree) -> dict[str, str]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path): f"{x.dtype}{list(x.shape)}" for path, x in leaves}
