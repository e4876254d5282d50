import dataclasses
import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import (
    all_tours,
    cities,
    flat,
    length,
    tiny_model,
    with_padding,
)
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq import InputError
from jaxseq._support.trees import stack
from jaxseq.decoding import given, rollout, sample
from jaxseq.networks import Policy, Shuffled
from jaxseq.problems import TSP, ConvexHull, Delaunay, Points, SupervisedTSP
from jaxseq.search import active_search, ensemble_search, sample_search, tune_temperature
from jaxseq.search.active import active_rounds

KEY = jax.random.key(0)


class Table(Policy):
    """A free score for each action after each other one."""

    def encode(self, features, mask):
        return None, None

    def step(self, memory, carry, previous_action, view, allowed):
        return self.variables["params"]["scores"][previous_action], carry


@dataclasses.dataclass(frozen=True)
class Bits:
    """A user's problem, with two actions whatever its size: take each number, or leave it."""

    def inputs(self, numbers):
        return numbers[:, None], jnp.ones(len(numbers), bool)

    def max_steps(self, numbers):
        return len(numbers)

    def reset(self, numbers):
        return jnp.int32(0), jnp.float32(0)

    def observe(self, numbers, state):
        return None, jnp.full(2, state[0] < len(numbers))

    def step(self, numbers, state, action):
        return state[0] + 1, state[1] + action * numbers[state[0]]

    def score(self, numbers, state):
        return state[1]


def uniform(n):
    return Table(), {"scores": jnp.zeros((n, n))}


@pytest.mark.slow
def test_sampling_is_the_best_of_so_many_rollouts_whatever_the_batch():
    model, instance = (*uniform(7), TSP()), cities(7)
    keys = jax.vmap(jax.random.fold_in, (None, 0))(KEY, jnp.arange(50))
    plain = jax.jit(jax.vmap(lambda key: rollout(*model, instance, sample, key)))(keys)
    later = int(plain.score.argmax())
    assert later % 4  # So the batch that ends the shorter search holds a better tour.
    for samples, batch_size in [(later, 4), (50, 64)]:
        found = sample_search(*model, instance, KEY, samples, batch_size=batch_size)
        assert_array_equal(found.actions, plain.actions[plain.score[:samples].argmax()])
        assert_allclose(-found.score, length(instance.xy, found.actions), rtol=1e-6)


@pytest.mark.slow
def test_sampling_encodes_once_and_its_memory_does_not_grow():
    calls = []

    class Counted(Table):
        def encode(self, features, mask):
            jax.debug.callback(lambda: calls.append(1))
            return None, None

    def compiled(samples):
        search = functools.partial(sample_search, Counted(), uniform(5)[1], TSP(), samples=samples)
        return jax.jit(search).lower(cities(5), KEY).compile()

    few, many = compiled(1280), compiled(1_280_000)
    assert few.memory_analysis().temp_size_in_bytes == many.memory_analysis().temp_size_in_bytes
    found = few(cities(5), KEY)
    jax.effects_barrier()
    assert len(calls) == 1
    shortest = min(length(cities(5).xy, tour) for tour in all_tours(5))
    assert_allclose(-found.score, shortest, rtol=1e-6)


def test_an_episode_that_has_not_ended_never_wins():
    found = sample_search(*uniform(5), TSP(), cities(5), KEY, 8, steps=3)
    assert (found.finished, found.score) == (False, -np.inf)


@pytest.mark.parametrize(("sign", "best"), [(1, 0.1), (-1, 100.0)])
def test_tuning_cools_a_right_policy_and_heats_a_wrong_one(sign, best):
    params = {"scores": sign * jnp.array([[0, 1.0]] * 2)}
    found, scores = tune_temperature(Table(), params, Bits(), jnp.ones((3, 9)), KEY, 4, [0.1, 100])
    assert found == jnp.float32(best)
    assert scores[0] == (9 if sign > 0 else 0)


@pytest.mark.slow
def test_two_rounds_of_active_search_follow_algorithm_2():
    numbers, rate, decay = jnp.array([1.0, -2.0, 4.0]), 0.3, 0.75
    search = active_rounds(Table(), Bits(), 6, 1.0, None, optax.sgd(rate), decay)
    params, keys = {"scores": jnp.zeros((2, 2))}, jax.random.split(KEY, (2, 6))
    carry, _ = jax.jit(search.prepare)(params, numbers, keys[0])
    table, baseline, propose = np.zeros((2, 2)), None, jax.jit(search.propose)
    for round_keys in keys:
        carry, played = propose(params, numbers, carry, round_keys)
        actions = np.asarray(played.actions)
        scores = actions @ np.asarray(numbers)
        baseline = scores.mean() if baseline is None else baseline
        chances, gradient = np.exp(table) / np.exp(table).sum(1, keepdims=True), np.zeros((2, 2))
        for row, score in zip(actions, scores, strict=True):
            for before, action in zip([-1, *row], row, strict=False):
                gradient[before] += (score - baseline) * (np.eye(2)[action] - chances[before])
        table += rate * gradient / 6
        baseline = decay * baseline + (1 - decay) * scores.mean()
        assert_allclose(carry[0]["scores"], table, atol=1e-5)
        assert_allclose(carry[2], baseline, rtol=1e-5)
    assert np.abs(table).min() > 0


@pytest.mark.slow
def test_active_search_from_scratch_beats_random_search_on_a_batch():
    instances = stack([cities(12, seed) for seed in range(4)])

    def search(rate, instance):
        arguments = *uniform(12), TSP(), instance, KEY, 1000, optax.adam(rate)
        return active_search(*arguments, batch_size=16, average_decay=0.5, shuffle=False)

    both = jax.vmap(jax.vmap(search, (None, 0)), (0, None))
    best, curves = jax.jit(both)(jnp.array([0.0, 0.2]), instances)
    assert curves.shape == (2, 4, 63)
    assert np.all(np.diff(curves) >= 0)
    assert_array_equal(curves[..., -1], best.score)
    assert np.all(best.score[1] > best.score[0])
    assert_allclose(-best.score[1, 2], length(instances.xy[2], best.actions[1, 2]), rtol=1e-6)


def test_active_search_shuffles_for_each_sample():
    class First(Policy):
        def encode(self, features, mask):
            return None, None

        def step(self, memory, carry, previous_action, view, allowed):
            return -1000.0 * jnp.arange(len(allowed)), carry

    search = active_rounds(First(), TSP(), 8, 1.0, None, optax.sgd(0.0))
    keys, instance = jax.random.split(KEY, 8), with_padding(cities(7), [3])
    carry = {}, optax.sgd(0.0).init({}), 0.0, None
    _, played = jax.jit(search.propose)({}, instance, carry, keys)
    assert len(np.unique(played.actions, axis=0)) == 8
    assert np.all(np.sort(played.actions) == np.array([-1, 0, 1, 2, 4, 5, 6, 7]))


@pytest.mark.slow
def test_a_shuffled_policy_is_the_policy_on_the_shuffled_instance():
    policy, params, problem = tiny_model()
    instance, order, tour = cities(5), jnp.array([3, 0, 4, 1, 2]), jnp.array([2, 0, 1, 4, 3])

    def log_probs(policy, instance, tour):
        def total(params):
            return rollout(policy, params, problem, instance, given(tour)).log_probs.sum()

        return flat(jax.jit(jax.value_and_grad(total))(params))

    plain = log_probs(policy, Points(instance.xy[order], instance.mask), tour)
    assert_allclose(log_probs(Shuffled(policy, order), instance, order[tour]), plain, atol=1e-5)


def test_greedy_at_k_is_the_best_of_each_models_tour():
    policy, instance = Table(), cities(6)
    members = [{"scores": jax.random.normal(key, (6, 6))} for key in jax.random.split(KEY, 4)]
    play = jax.jit(lambda params: rollout(policy, params, TSP(), instance))
    tours = sorted(
        (play(params).actions for params in members), key=lambda t: length(instance.xy, t)
    )
    chex.assert_trees_all_equal(
        ensemble_search(policy, stack(members), TSP(), instance).actions, tours[0]
    )


@pytest.mark.parametrize("problem", [ConvexHull(), Delaunay(), SupervisedTSP(constrained=False)])
def test_no_search_chooses_by_a_score_that_reads_the_answer_or_misleads(problem):
    model = Table(), {}, problem, problem.example()
    for search, more in [
        (sample_search, (KEY, 4)),
        (active_search, (KEY, 4, optax.sgd(1.0))),
        (ensemble_search, ()),
    ]:
        with pytest.raises(InputError, match=r"reads the answer|must be constrained"):
            search(*model, *more)
