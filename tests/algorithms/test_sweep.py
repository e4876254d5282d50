import chex
import jax
import jax.numpy as jnp
import optax
import pytest
from dead_ends import Table
from helpers import cities

from jaxseq import algorithms
from jaxseq._support.trees import rows, stack
from jaxseq.algorithms import Algorithm, TrainState, sweep
from jaxseq.networks import StateCritic
from jaxseq.problems import TSP, Text, stack_texts

KEY, SGD = jax.random.key(0), optax.sgd(1.0)
TABLE = {"scores": jnp.sin(jnp.arange(20.0)).reshape(5, 4)}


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


def reinforce(entropy_bonus, temperature, decay, clip, forced):
    return algorithms.reinforce(
        Table(logit_clip=clip), Text(4, cut=1), SGD, algorithms.moving_average_baseline(decay),
        entropy_bonus=entropy_bonus, temperature=temperature, forced_steps=lambda _: forced,
    )  # fmt: skip


def state_value(discount):
    inputs = TSP().inputs(cities(4))
    baseline = algorithms.state_value_baseline(StateCritic(2), SGD, KEY, inputs, discount)
    return algorithms.reinforce(Table(), TSP(), SGD, baseline)


def actor_critic(**settings):
    critic = algorithms.QCritic(Table()), TABLE, SGD
    return algorithms.q_actor_critic(Table(), Text(4, cut=1), SGD, *critic, **settings)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "values"),
    [
        (reinforce, {"entropy_bonus": [0, 0.5], "temperature": [2, 1], "decay": [0.5, 0.9],
                     "clip": [0, 2], "forced": [0, 1]}),
        (state_value, {"discount": [0.5, 1]}),
        (actor_critic, {"likelihood_weight": [0, 0.5], "variance_weight": [1, 0],
                        "actor_delay_rate": [0.5, 1], "critic_delay_rate": [0.1, 1]}),
    ],
)  # fmt: skip
def test_every_numeric_setting_sweeps(make, values):
    batch = stack([cities(4)]) if make is state_value else stack_texts([[1]] * 3, [[2, 3]] * 3)
    many = sweep(lambda setting: make(**setting), values)
    state, _ = jax.jit(many.update)(many.init(stack([TABLE] * 2)), stack([batch] * 2), KEY)
    for k, key in enumerate(jax.random.split(KEY)):
        one = make(**{name: column[k] for name, column in values.items()})
        alone, _ = jax.jit(one.update)(one.init(TABLE), batch, key)
        chex.assert_trees_all_close(rows(state[1:], k), alone[1:], atol=1e-5)


def test_a_list_of_dicts_sweeps_too():
    many = sweep(lambda setting: make_algorithm(setting["rate"]), [{"rate": 2}, {"rate": 3}])
    assert many.init(jnp.ones(2)).opt_state.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"a": [1, 2], "b": [1]}, "equally many values .*'b': 1"),
        ({"a": [1, 2], "b": 1}, "'b' must list a number"),
        ({"a": ["x", "y"]}, "'a' must list a number"),
        ([], "values must list a number"),
        ({"samples": [2, 3]}, "samples shapes the program"),
    ],
)
def test_what_cannot_be_swept_is_named(values, cause):
    def make(setting):
        baseline = algorithms.leave_one_out_baseline()
        return algorithms.reinforce(Table(), TSP(), SGD, baseline, **setting)

    with pytest.raises(ValueError, match=cause):
        sweep(make, values).init(jnp.zeros(2))
