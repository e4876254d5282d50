"""Many seeds or settings of one algorithm, trained as one."""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxseq._support.batching import map_weights
from jaxseq.algorithms.algorithm import Algorithm, TrainState
from jaxseq.types import Metrics, Params, PyTree


def sweep(make_algorithm: Callable[[Array], Algorithm], values: ArrayLike) -> Algorithm:
    """Trains k models in one compiled program. They share nothing but the step count.

    Args:
        make_algorithm: maps one of the values, traced, to that model's algorithm.
        values: [k, ...], such as learning rates. To vary only the seed, repeat one.

    Returns:
        An algorithm whose weights, batches (see `training.stacked_batches`) and metrics have a
        first axis [k]. Each model gets a key of its own.
    """
    values = jnp.asarray(values)

    def init(params: Params) -> TrainState:
        states = jax.vmap(lambda value, own: make_algorithm(value).init(own))(values, params)
        return states._replace(step=states.step[0])

    def update_one(value: Array, state: TrainState, batch: PyTree, key: Array) -> PyTree:
        return make_algorithm(value).update(state, batch, key)

    def update(state: TrainState, batches: PyTree, key: Array) -> tuple[TrainState, Metrics]:
        chex.assert_tree_shape_prefix(batches, (len(values),))
        states = state._replace(step=jnp.full(len(values), state.step))
        keys = jax.random.split(key, len(values))
        states, metrics = map_weights(update_one, values, states, batches, keys)
        return states._replace(step=states.step[0]), metrics

    return Algorithm(init, update)
