"""A vocabulary of 3 and at most 3 steps: few enough outputs to list. The networks are tables."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import cities, flat, row, tiny_model
from numpy.testing import assert_allclose
from rapidfuzz.distance import Levenshtein
from scipy.special import softmax

from jaxseq import algorithms, rl
from jaxseq._support.trees import stack
from jaxseq.decoding import given, rollout
from jaxseq.networks import PointerNetwork, Policy
from jaxseq.problems import Text, stack_texts

REFERENCE, KEY = (2, 1), jax.random.key(0)
PROBLEM = Text(3, cut=1)
PREFIXES = [prefix for n in range(3) for prefix in itertools.product((1, 2), repeat=n)]
LOGITS = np.random.default_rng(0).normal(0, 0.5, (7, 3)).astype(np.float32)


class Tree(Policy):
    """A free row of scores for each prefix, in the order of `PREFIXES`."""

    def encode(self, features, mask):
        return None, jnp.zeros(1)

    def step(self, memory, carry, previous_action, view, allowed):
        node = jnp.where(previous_action < 0, 0, 2 * carry + previous_action)
        return self.variables["params"]["rows"][jnp.int32(node[0])], node


def true_q(logits, prefix):
    """The score still to be gained after each action."""

    def gain(action):
        longer = (*prefix, action)
        step = Levenshtein.distance(prefix, REFERENCE) - Levenshtein.distance(longer, REFERENCE)
        return step + (true_value(logits, longer) if len(longer) < 3 else 0)

    return np.array([0, gain(1), gain(2)])


def true_value(logits, prefix=()):
    return softmax(logits[PREFIXES.index(prefix)]) @ true_q(logits, prefix)


def exact_gradient(objective):
    nudges, logits = 1e-5 * np.eye(21).reshape(21, 7, 3), np.float64(LOGITS)
    return (
        np.reshape([objective(logits + h) - objective(logits - h) for h in nudges], (7, 3)) / 2e-5
    )


def log_likelihood(logits, steps=3):
    pairs = [((), 2), ((2,), 1), ((2, 1), 0)][:steps]
    return sum(np.log(softmax(logits[PREFIXES.index(prefix)])[token]) for prefix, token in pairs)


TRUE_Q = np.float32([true_q(LOGITS, prefix) for prefix in PREFIXES])


def batch(size):
    return jax.tree.map(lambda x: x.repeat(size, axis=0), stack_texts([[1]], [REFERENCE]))


def one_step(algorithm):
    return jax.jit(algorithm.update)(algorithm.init({"rows": LOGITS}), batch(20_000), KEY)[0]


def actor_critic(optimizer, values, critic_optimizer, **options):
    critic = algorithms.QCritic(Tree()), {"rows": values}, critic_optimizer
    return algorithms.q_actor_critic(
        Tree(), PROBLEM, optimizer, *critic, chunk_size=10**5, **options
    )


@pytest.mark.slow
@pytest.mark.parametrize(("all_actions", "weight"), [(True, 0.0), (False, 0.1)])
def test_with_the_true_q_the_actor_follows_the_exact_gradient(all_actions, weight):
    options = {"all_actions": all_actions, "likelihood_weight": weight, "actor_delay_rate": 0.25}
    state = one_step(actor_critic(optax.sgd(1.0), TRUE_Q, optax.sgd(0.0), **options))
    expected = exact_gradient(lambda x: true_value(x) + weight * log_likelihood(x))
    assert_allclose(state.params["rows"] - LOGITS, expected, atol=6e-3)
    assert_allclose(state.extra.delayed_actor["rows"] - LOGITS, expected / 4, atol=2e-3)
    if all_actions:  # Every sample starts at the empty prefix, so its row has no sampling noise.
        assert_allclose(state.params["rows"][0] - LOGITS[0], expected[0], atol=1e-4)


def test_minimum_risk_has_the_reference_among_its_candidates():
    """The policy is so sure of the empty output that both samples are that."""
    logits = LOGITS + np.float32([[40, 0, 0]] + [[0, 0, 0]] * 6)
    algorithm = algorithms.minimum_risk(Tree(), Text(3), optax.sgd(1.0), samples=2, sharpness=0.05)
    state, metrics = jax.jit(algorithm.update)(algorithm.init({"rows": logits}), batch(1), KEY)

    def chance_of_the_reference(x):
        x = x + logits - LOGITS
        return softmax(0.05 * np.array([log_likelihood(x), np.log(softmax(x[0])[0])]))[0]

    # It gains the reference's two tokens over the empty output.
    expected = 2 * exact_gradient(chance_of_the_reference)
    assert_allclose(state.params["rows"] - logits, expected, atol=1e-5)
    assert metrics["score"] == -2


def test_over_all_outputs_the_all_actions_gradient_is_the_exact_one():
    outputs = [(*prefix, 0, -1, -1)[:3] for prefix in PREFIXES]
    outputs += itertools.product((1, 2), repeat=3)

    def weighted_loss(logits, actions):
        episode = Tree(), {"rows": logits}, PROBLEM, row(batch(1)), given(actions)
        played = rollout(*episode, record=lambda step: (step.log_probs, step.carry))
        log_probs, nodes = played.recorded
        loss = rl.all_actions_loss(
            log_probs, jnp.array(TRUE_Q)[jnp.int32(nodes[:, 0])], played.mask
        )
        return jax.lax.stop_gradient(jnp.exp(played.log_probs.sum())) * loss

    gradients = jax.jit(jax.vmap(jax.grad(weighted_loss), (None, 0)))(LOGITS, jnp.array(outputs))
    assert_allclose(-gradients.sum(axis=0), exact_gradient(true_value), atol=1e-5)


@pytest.mark.slow
def test_the_delayed_actor_samples_the_delayed_critic_gives_targets_and_values_are_drawn_together():
    values, delayed = np.random.default_rng(1).normal(size=(2, 7, 3)).astype(np.float32)
    nodes, actions, certain = [0, 1, 4], [1, 2, 0], np.zeros_like(LOGITS)
    certain[nodes, actions] = 50
    options = {"variance_weight": 0.3, "critic_delay_rate": 0.25}
    algorithm = actor_critic(optax.sgd(1.0), values, optax.sgd(1.0), **options)
    state = algorithm.init({"rows": LOGITS})
    extra = state.extra._replace(delayed_actor={"rows": certain}, delayed_critic={"rows": delayed})
    extra = jax.jit(algorithm.update)(state._replace(extra=extra), batch(8), KEY)[0].extra

    targets, expected = np.array([1 + delayed[1, 2], -1 + delayed[4, 0], 0]), values.copy()
    expected[nodes] -= 2 * 0.3 * (values - values.mean(axis=1, keepdims=True))[nodes]
    expected[nodes, actions] -= 2 * (values[nodes, actions] - targets)
    assert_allclose(extra.params["rows"], expected, atol=1e-5)
    assert_allclose(extra.delayed_critic["rows"], 0.75 * delayed + 0.25 * expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("shaping", [True, False])
def test_the_critic_of_a_fixed_actor_converges_to_the_true_q(shaping):
    options = {"variance_weight": 0.0, "critic_delay_rate": 0.1, "shaping": shaping}
    algorithm = actor_critic(None, np.zeros_like(TRUE_Q), optax.sgd(1.0), **options)

    def step(state, key):
        return algorithm.update(state, batch(64), key)[0], None

    state, _ = jax.lax.scan(step, algorithm.init({"rows": LOGITS}), jax.random.split(KEY, 600))
    earned = [[0 if shaping else 2 - Levenshtein.distance(p, REFERENCE)] for p in PREFIXES]
    assert_allclose(state.extra.params["rows"], TRUE_Q + earned, atol=0.01)
    assert np.all(state.params["rows"] == LOGITS)


def test_mixer_imitates_the_first_token_and_reinforces_the_rest():
    baseline = algorithms.linear_baseline(1, optax.sgd(1.0))
    mixer = functools.partial(algorithms.reinforce, forced_steps=lambda step: step + 1)
    state = one_step(mixer(Tree(), PROBLEM, optax.sgd(1.0), baseline, chunk_size=10**5))
    expected = exact_gradient(lambda x: log_likelihood(x, 1) + true_value(x, (2,)))
    assert_allclose(state.params["rows"] - LOGITS, expected, atol=6e-3)
    assert np.all(flat(state.extra[0]))


@pytest.mark.slow
def test_a_pointer_network_is_the_critic_of_a_tour_and_reads_the_actors_states():
    actor, params, problem = tiny_model(glimpses=0)
    critic = algorithms.QCritic(PointerNetwork(4, glimpses=0), actor_states=True)
    weights = critic.init(KEY, actor, problem, cities(5))
    assert weights["view"]["kernel"].shape == (2 * 8, 4 * 4)
    algorithm = algorithms.q_actor_critic(
        actor, problem, optax.sgd(1.0), critic, weights, optax.sgd(1.0)
    )
    state, _ = jax.jit(algorithm.update)(algorithm.init(params), stack([cities(5)] * 2), KEY)
    moved = jax.tree.map(jnp.subtract, (state.params, state.extra.params), (params, weights))
    assert all(np.isfinite(leaf).all() and np.any(leaf) for leaf in jax.tree.leaves(moved))
