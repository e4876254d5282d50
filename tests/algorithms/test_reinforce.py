import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import all_tours, cities, flat, length, replay, tiny_model, with_padding
from jax.flatten_util import ravel_pytree
from numpy.testing import assert_allclose

from jaxseq import algorithms
from jaxseq._support.batching import batch_mesh
from jaxseq.algorithms import Episodes
from jaxseq.decoding import given, rollout
from jaxseq.decoding.decoder import Decoder
from jaxseq.networks import Critic, StateCritic
from jaxseq.problems import TSP, stack_points

KEY, TEMPERATURE = jax.random.key(0), 0.8
INSTANCE, TOURS = cities(4), all_tours(4)
LENGTHS = np.array([length(INSTANCE.xy, tour) for tour in TOURS])
BASELINES = ["critic", "state_value", "moving_average", "leave_one_out"]


def make_baseline(name, rate=1.0):
    inputs = TSP().inputs(INSTANCE)
    if name == "critic":
        return algorithms.critic_baseline(Critic(8), optax.sgd(rate), KEY, inputs)
    if name == "state_value":
        return algorithms.state_value_baseline(StateCritic(8), optax.sgd(rate), KEY, inputs)
    if name == "moving_average":
        return algorithms.moving_average_baseline(0.9)._replace(params=jnp.float32(-2))
    return algorithms.leave_one_out_baseline()


def make_algorithm(baseline, rate=1.0, **options):
    """With plain descent at rate 1, the change in the weights is minus the gradient."""
    policy, params, problem = tiny_model(logit_clip=2.0)
    algorithm = algorithms.reinforce(
        policy, problem, optax.sgd(rate), baseline, temperature=TEMPERATURE, **options
    )
    return jax.jit(algorithm.update), algorithm.init(params)


def repeated(instance, count):
    return jax.tree.map(lambda x: jnp.stack([x] * count), instance)


def tour_log_probs(params):
    model = tiny_model(logit_clip=2.0)._replace(params=params)
    return replay(model, INSTANCE, TOURS, temperature=TEMPERATURE).log_probs.sum(1)


@pytest.fixture(scope="module")
def exact_gradient():
    params = tiny_model(logit_clip=2.0).params
    return flat(jax.grad(lambda params: jnp.exp(tour_log_probs(params)) @ LENGTHS)(params))


@pytest.mark.slow
@pytest.mark.parametrize("name", BASELINES)
def test_the_gradient_enumerated_over_all_tours_is_that_of_the_expected_length(
    name, exact_gradient, monkeypatch
):
    baseline, play = make_baseline(name), Decoder.play

    def gradient_given(pair):
        """The real update's gradient, when its two samples turn out to be these tours."""
        first_key = jax.random.split(jax.random.split(KEY, 1)[0])[0]

        def rigged(decoder, start, choose, key, *options):
            tour = jnp.where(key == first_key, pair[0], pair[1])
            return play(decoder, start, given(tour), key, *options)

        monkeypatch.setattr(Decoder, "play", rigged)
        update, state = make_algorithm(baseline, samples=2)
        after, _ = update(state, repeated(INSTANCE, 1), KEY)
        return ravel_pytree(state.params)[0] - ravel_pytree(after.params)[0]

    # Every pair of tours, since one of the baselines looks at the other sample.
    pairs = np.indices((24, 24)).reshape(2, -1).T
    chances = np.exp(tour_log_probs(tiny_model(logit_clip=2.0).params))[pairs].prod(1)
    expected = np.float64(chances) @ np.asarray(jax.jit(jax.vmap(gradient_given))(TOURS[pairs]))
    assert np.abs(exact_gradient).max() > 1e-3
    assert_allclose(expected, exact_gradient, atol=3e-6)


def test_the_state_value_baseline_discounts_what_is_still_to_come():
    arguments = StateCritic(8), optax.sgd(1.0), KEY, TSP().inputs(INSTANCE)
    baseline = algorithms.state_value_baseline(*arguments, discount=0.5)
    assert_allclose(baseline.returns(jnp.array([1.0, 2.0, 4.0])), [3, 4, 4])


@pytest.mark.slow
def test_the_sampled_update_follows_the_exact_gradient(exact_gradient):
    update, state = make_algorithm(make_baseline("leave_one_out"), samples=200)
    after, metrics = update(state, repeated(INSTANCE, 500), KEY)
    error = flat(state.params) - flat(after.params) - exact_gradient
    assert np.linalg.norm(error) < 0.15 * np.linalg.norm(exact_gradient)

    log_probs = tour_log_probs(state.params)
    assert_allclose(-metrics["score"], np.exp(log_probs) @ LENGTHS, rtol=2e-3)
    assert_allclose(4 * metrics["entropy"], -np.exp(log_probs) @ log_probs, rtol=2e-3)
    assert_allclose(metrics["gradient_norm"], np.linalg.norm(exact_gradient), rtol=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["critic", "state_value"])
def test_every_weight_moves_and_the_critic_learns(name):
    update, state = make_algorithm(make_baseline(name, 0.03), rate=0.03)
    batch = stack_points([cities(5, seed).xy for seed in range(16)])
    after, first = update(state, batch, KEY)
    for before, now in zip(jax.tree.leaves(state), jax.tree.leaves(after), strict=True):
        assert np.any(before != now)
    for step in range(60):
        after, last = update(after, batch, jax.random.fold_in(KEY, step))
    assert last["baseline_loss"] < first["baseline_loss"] / 5


@pytest.mark.slow
def test_the_moving_average_starts_at_the_first_mean_and_then_decays():
    update, state = make_algorithm(algorithms.moving_average_baseline(0.9))
    state, first = update(state, repeated(INSTANCE, 4), KEY)
    assert_allclose(state.extra[0], first["score"], rtol=1e-5)
    state, second = update(state, repeated(cities(4, 1), 4), KEY)
    assert_allclose(state.extra[0], 0.9 * first["score"] + 0.1 * second["score"], rtol=1e-5)


def test_leave_one_out_is_the_mean_of_the_others():
    predict = algorithms.leave_one_out_baseline().predict
    episodes = Episodes(None, None, None, None, jnp.array([[1.0], [2.0], [6.0]]), None)
    assert_allclose(predict((), episodes), [[4], [3.5], [1.5]])
    with pytest.raises(ValueError, match="samples=2"):
        predict((), episodes._replace(returns=jnp.ones((1, 1))))


@pytest.mark.slow
def test_the_entropy_bonus_raises_entropy():
    bonus = optax.linear_schedule(1.0, 0.0, 10)
    update, state = make_algorithm(
        make_baseline("leave_one_out"), 0.01, samples=2, entropy_bonus=bonus
    )
    # All tours of three cities are equally long, so only the bonus moves the weights.
    batch = repeated(cities(3), 64)
    after, first = update(state, batch, KEY)
    assert update(after, batch, KEY)[1]["entropy"] > first["entropy"]


@pytest.mark.slow
def test_chunks_devices_and_the_contents_of_padding_leave_the_update_as_it_is():
    def updated(junk, chunk_size):
        update, state = make_algorithm(make_baseline("critic"), samples=2, chunk_size=chunk_size)
        instances = [with_padding(cities(4, seed), [seed % 5], junk) for seed in range(7)]
        return flat(update(state, jax.tree.map(lambda *x: jnp.stack(x), *instances), KEY))

    expected = updated(0.0, 7)
    with jax.set_mesh(batch_mesh()):
        assert_allclose(updated(np.nan, 3), expected, atol=1e-4, equal_nan=False)


@pytest.mark.slow
def test_it_learns_from_the_choosers_episodes_against_a_baseline_that_plays_the_policy():
    policy, params, problem = tiny_model(logit_clip=2.0)

    def greedy_return(_, episodes):
        return episodes.rewards_of(
            rollout(policy, episodes.params, problem, episodes.instance)
        ).sum()

    baseline = algorithms.leave_one_out_baseline()._replace(predict=greedy_return)
    update, state = make_algorithm(baseline, choose=given(TOURS[2]))
    after, metrics = update(state, repeated(INSTANCE, 1), KEY)
    assert_allclose(-metrics["score"], LENGTHS[2], rtol=1e-6)
    advantage = length(INSTANCE.xy, rollout(policy, params, problem, INSTANCE).actions) - LENGTHS[2]
    assert abs(advantage) > 0.01
    slope = flat(jax.jit(jax.grad(lambda params: tour_log_probs(params)[2]))(params))
    assert_allclose(flat(after.params) - flat(params), advantage * slope, atol=1e-5)
