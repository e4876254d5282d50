"""Many seeds of one algorithm, trained as one."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.algorithms.algorithm import Algorithm, TrainState
from jaxseq.batching import map_weights
from jaxseq.types import Metrics, Params, PyTree


def ensemble(algorithm: Algorithm) -> Algorithm:
    """Trains k models at once. They share nothing but the step count.

    `init` takes their weights stacked along a first axis [k]. `update` deals the batch out in k
    equal parts and gives each model a key of its own. Its metrics are means over the models.
    """

    def init(params: Params) -> TrainState:
        states = jax.vmap(algorithm.init)(params)
        return states._replace(step=states.step[0])

    def update(state: TrainState, batch: PyTree, key: Array) -> tuple[TrainState, Metrics]:
        members = len(jax.tree.leaves(state.params)[0])
        if (size := len(jax.tree.leaves(batch)[0])) % members:
            raise ValueError(f"a batch of {size} cannot be dealt out evenly to {members} models")
        states = state._replace(step=jnp.full(members, state.step))
        parts = jax.tree.map(lambda x: x.reshape(members, -1, *x.shape[1:]), batch)
        states, metrics = map_weights(
            algorithm.update, states, parts, jax.random.split(key, members)
        )
        return states._replace(step=states.step[0]), jax.tree.map(jnp.mean, metrics)

    return Algorithm(init, update)
