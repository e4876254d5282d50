import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from helpers import all_tours, cities, flat, length, replay, tiny_model, with_padding
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq.decoding import given, rollout, sample
from jaxseq.problems import TSP, stack_points


def sampled(model, instance, count, **options):
    keys = jax.random.split(jax.random.key(0), count)
    return jax.jit(jax.vmap(lambda key: rollout(*model, instance, sample, key, **options)))(keys)


@pytest.mark.slow
def test_the_24_tours_of_4_cities_sum_to_1_and_are_sampled_at_those_rates():
    model, instance, tours = tiny_model(), cities(4), all_tours(4)
    probabilities = np.exp(
        np.float64(replay(model, instance, tours, temperature=3).log_probs).sum(1)
    )
    assert_allclose(probabilities.sum(), 1, rtol=1e-5)

    actions = sampled(model, instance, 20_000, temperature=3).actions
    counts = (actions[:, None] == tours).all(-1).sum(0)
    assert counts.sum() == 20_000
    expected = 20_000 * probabilities / probabilities.sum()
    assert scipy.stats.chisquare(np.float64(counts), expected).pvalue > 1e-3


def test_a_large_vocabulary_is_sampled_at_its_own_rates():
    words, chances = np.array([0, 63, 64, 700, 1499]), np.array([0.1, 0.3, 0.05, 0.15, 0.4])
    log_probs = jnp.full(1500, -jnp.inf).at[words].set(np.log(chances))
    keys = jax.random.split(jax.random.key(0), 5000)
    drawn = jax.jit(jax.vmap(lambda key: sample(key, 0, log_probs)))(keys)
    counts = np.bincount(drawn, minlength=1500)[words]
    assert scipy.stats.chisquare(counts, 5000 * chances).pvalue > 1e-3


def test_zero_logits_on_10_cities_give_ln_10_factorial():
    model = tiny_model()
    model = model._replace(params=jax.tree.map(jnp.zeros_like, model.params))
    assert_allclose(-sampled(model, cities(10), 3).log_probs.sum(1), math.lgamma(11), rtol=1e-6)


@pytest.mark.slow
def test_greedy_takes_the_best_and_replaying_it_gives_the_same_episode():
    model, instance = tiny_model(), cities(7)
    played = rollout(*model, instance, record=lambda step: step.log_probs)
    assert_array_equal(played.actions, played.recorded.argmax(1))
    assert_allclose(played.rewards.sum(), -length(instance.xy, played.actions), rtol=1e-5)
    assert_allclose(played.score, played.rewards.sum(), rtol=1e-5)
    assert played.finished
    replayed = replay(model, instance, played.actions[None])
    assert_allclose(replayed.log_probs[0], played.log_probs, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("center", [True, False])
def test_padding_adds_nothing_to_rewards_log_probabilities_or_gradients(center):
    policy, params, _ = tiny_model()
    instance = cities(4)

    @jax.jit
    @jax.value_and_grad
    def objective(params, instance):
        played = rollout(policy, params, TSP(center=center), instance)
        return played.log_probs.sum() * played.rewards.sum()

    expected = objective(params, instance)
    found = objective(params, with_padding(instance, [0, 2, 4]))
    assert_allclose(flat(found), flat(expected), atol=1e-4, equal_nan=False)


def test_a_padded_slot_is_never_chosen_and_steps_after_the_end_are_empty():
    played = sampled(tiny_model(), with_padding(cities(3), [0, 3]), 200, temperature=100.0)
    assert_array_equal(np.sort(played.actions[:, :3]), [[1, 2, 3]] * 200)
    assert_array_equal(played.mask, [[True] * 3 + [False] * 2] * 200)
    assert_array_equal(played.actions[:, 3:], -1)
    assert_array_equal(played.log_probs[:, 3:], 0)
    assert_array_equal(played.rewards[:, 3:], 0)


@pytest.mark.slow
def test_mixed_sizes_in_one_batch_decode_as_they_do_alone():
    decode = jax.jit(lambda instance: rollout(*tiny_model(), instance).actions)
    instances = [cities(n, n) for n in (1, 3, 6)]
    together = jax.vmap(decode)(stack_points([instance.xy for instance in instances]))
    for actions, instance in zip(together, instances, strict=True):
        assert_array_equal(actions[actions >= 0], decode(instance))


def test_a_tiny_temperature_is_greedy_and_not_nan():
    played = sampled(tiny_model(), cities(7), 4, temperature=1e-8)
    assert_array_equal(played.actions, [rollout(*tiny_model(), cities(7)).actions] * 4)
    assert_allclose(played.log_probs, 0, atol=1e-6)


@pytest.mark.parametrize("actions", [[0, 1, 1, 2], [0, 1, 2, 9], [0, 1, 2]])
def test_given_actions_that_are_no_tour_are_impossible(actions):
    assert rollout(*tiny_model(), cities(4), given(actions)).log_probs.sum() == -np.inf


def test_an_episode_that_runs_out_of_steps_is_not_finished():
    class Hurried(TSP):
        def max_steps(self, instance):
            return 3

    assert not rollout(*tiny_model()._replace(problem=Hurried()), cities(4)).finished


def test_sampling_without_a_key_says_so():
    with pytest.raises(ValueError, match="needs a key"):
        rollout(*tiny_model(), cities(4), sample)
