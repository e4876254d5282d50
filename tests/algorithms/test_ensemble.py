import chex
import jax
import jax.numpy as jnp
import pytest

from jaxseq.algorithms import Algorithm, TrainState, ensemble
from jaxseq.trees import rows


def update(state, batch, key):
    params = state.params + batch.sum() + jax.random.normal(key, (3,))
    return TrainState(state.step + 1, params, state.opt_state + params), {"sum": batch.sum()}


ONE = Algorithm(lambda params: TrainState(jnp.int32(0), params, 2 * params), update)


def test_each_member_moves_as_it_would_alone_on_its_part_of_the_batch():
    many, key = ensemble(ONE), jax.random.key(0)
    params, batch = jnp.arange(6.0).reshape(2, 3), jnp.arange(4.0)
    state, metrics = many.update(many.init(params), batch, key)
    assert (state.step, metrics["sum"]) == (1, 3)
    for k, own_key in enumerate(jax.random.split(key)):
        alone, _ = update(ONE.init(params[k]), batch[2 * k : 2 * k + 2], own_key)
        chex.assert_trees_all_close(rows(state[1:], k), alone[1:], rtol=1e-6)
    with pytest.raises(ValueError, match="evenly"):
        many.update(state, batch[:3], key)
