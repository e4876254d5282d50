"""Many seeds or settings of one algorithm, trained as one."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.batching import map_weights
from jaxseq._support.errors import InputError
from jaxseq._support.shapes import described
from jaxseq.algorithms.algorithm import Algorithm, TrainState
from jaxseq.types import Metrics, Params, PyTree


def sweep(make_algorithm: Callable[[Any], Algorithm], values: PyTree) -> Algorithm:
    """Trains k models in one compiled program. They share nothing but the step count.

    Args:
        make_algorithm: maps one of the values, traced, to that model's algorithm.
        values: [k, ...], such as learning rates. To vary only the seed, repeat one. To vary several
            settings, give a dict with k values under each name, or a list of k dicts. Settings that
            shape the program, such as `samples`, `chunk_size` or a width, cannot be swept.

    Returns:
        An algorithm whose weights, batches (see `training.stacked_batches`) and metrics have a
        first axis [k]. Each model gets a key of its own.

    >>> import jax, jax.numpy as jnp
    >>> from jaxseq.algorithms import Algorithm, TrainState, sweep
    >>> def make(setting):
    ...     def update(state, batch, key):
    ...         return state._replace(step=state.step + 1), {"sum": setting["a"] + setting["b"]}
    ...     return Algorithm(lambda params: TrainState(jnp.int32(0), params, ()), update)
    >>> both = sweep(make, {"a": [1, 2], "b": [10, 20]})
    >>> both.update(both.init(jnp.zeros(2)), jnp.zeros(2), jax.random.key(0))[1]["sum"].tolist()
    [11, 22]
    """
    values = _columns(values, "values")
    counts = jax.tree.map(len, values)
    if len(distinct := set(jax.tree.leaves(counts))) != 1:
        raise ValueError(f"a sweep needs equally many values of each setting, not {counts}")
    [count] = distinct

    def init(params: Params) -> TrainState:
        states = jax.vmap(lambda value, own: make_algorithm(value).init(own))(values, params)
        return states._replace(step=states.step[0])

    def update_one(value: PyTree, state: TrainState, batch: PyTree, key: Array) -> PyTree:
        return make_algorithm(value).update(state, batch, key)

    def update(state: TrainState, batches: PyTree, key: Array) -> tuple[TrainState, Metrics]:
        if {jnp.shape(x)[:1] for x in jax.tree.leaves(batches)} != {(count,)}:
            cause = f"the batches ({described(batches)}) need a first axis of {count} models"
            raise InputError(cause, "make them with training.stacked_batches")
        states = state._replace(step=jnp.full(count, state.step))
        keys = jax.random.split(key, count)
        states, metrics = map_weights(update_one, values, states, batches, keys)
        return states._replace(step=states.step[0]), metrics

    return Algorithm(init, update)


def _columns(values: PyTree, name: str) -> PyTree:
    """An array [k, ...], or a dict of them."""
    if isinstance(values, Sequence) and values and isinstance(values[0], Mapping):
        values = jax.tree.map(lambda *column: list(column), *values)
    if isinstance(values, Mapping):
        return {key: _columns(column, repr(key)) for key, column in values.items()}
    try:
        if len(column := jnp.asarray(values)):
            return column
    except (TypeError, ValueError):
        pass
    raise ValueError(f"a sweep's {name} must list a number for each model, not {values!r}")
