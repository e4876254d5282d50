import chex
import jax
import jax.numpy as jnp

from jaxseq._support.trees import rows
from jaxseq.algorithms import Algorithm, TrainState, sweep


def make_algorithm(rate):
    def update(state, batch, key):
        params = state.params + rate * batch.sum() + jax.random.normal(key, (3,))
        return TrainState(state.step + 1, params, state.opt_state + params), {"sum": batch.sum()}

    return Algorithm(lambda params: TrainState(jnp.int32(0), params, rate * params), update)


def test_each_member_moves_as_it_would_alone_with_its_own_rate_batch_and_key():
    rates, key = [0.5, 3.0], jax.random.key(0)
    params, batches = jnp.arange(6.0).reshape(2, 3), jnp.arange(4.0).reshape(2, 2)
    many = sweep(make_algorithm, rates)
    state, metrics = many.update(many.init(params), batches, key)
    assert (state.step, metrics["sum"].tolist()) == (1, [1, 5])
    for k, own_key in enumerate(jax.random.split(key)):
        one = make_algorithm(rates[k])
        alone, _ = one.update(one.init(params[k]), batches[k], own_key)
        chex.assert_trees_all_close(rows(state[1:], k), alone[1:], rtol=1e-6)
