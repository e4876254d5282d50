"""Choosing first and then scoring all steps at once, against the gradient through the steps."""

import dataclasses

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxseq import InputError, decoding, networks, problems
from jaxseq.decoding.choosers import drawn_ahead
from jaxseq.decoding.decoder import Decoder
from jaxseq.networks.policy import Cached
from jaxseq.problems.problem import traits_of

KEY = jax.random.key(0)
CASES = {
    "pointer": (networks.PointerNetwork(4), problems.TSP(6, min_size=4)),
    "in stages": (networks.PointerNetwork(4), problems.TSP(70, min_size=66)),
    "a view": (networks.DuelingPointer(4), problems.Knapsack(6, 1.5)),
    "attention": (networks.AttentionModel(4, 0, 2, coordinates=2), problems.TSP(5)),
    "shuffled": (
        networks.Shuffled(policy=networks.PointerNetwork(4, 0), order=np.array([2, 0, 3, 1])),
        problems.TSP(4),
    ),
}


def outcome(method, policy, problem):
    instance = problem.generate(KEY)
    params = decoding.init_params(getattr(policy, "policy", policy), KEY, problem, instance)

    def likelihood(params):
        decoder, start = Decoder.begin(policy, params, problem, instance, 1.0)
        played = getattr(decoder, method)(start, decoding.sample, KEY, None)
        return jnp.sum(played.log_probs), played._replace(final_state=None)

    return jax.jit(jax.grad(likelihood, has_aux=True))(params)


@pytest.mark.parametrize(
    "name", [x if x == "pointer" else pytest.param(x, marks=pytest.mark.slow) for x in CASES]
)
def test_the_episode_and_its_gradient_are_those_of_the_steps(name):
    found, expected = (outcome(method, *CASES[name]) for method in ("play_to_learn", "play"))
    chex.assert_trees_all_close(found, expected, atol=2e-5, rtol=1e-4)


def test_an_accelerators_program_computes_the_same(monkeypatch):
    expected = outcome("play", *CASES["pointer"])
    for module in (
        "_support.batching",
        "networks.layers",
        "networks.products",
        "decoding.choosers",
    ):
        monkeypatch.setattr(f"jaxseq.{module}.platform", lambda: "gpu")
    other = networks.PointerNetwork(4, name="traced_anew"), CASES["pointer"][1]
    with jax.default_matmul_precision("float32"):  # Or JAX would reuse the traces of the parts.
        found = outcome("play_to_learn", *other)
    chex.assert_trees_all_close(found, expected, atol=2e-5, rtol=1e-4)


def test_a_subclass_with_a_step_of_its_own_is_not_scored_by_its_parents_unroll():
    class Indifferent(networks.PointerNetwork):
        def step(self, *arguments):
            scores, carry = super().step(*arguments)
            return 0 * scores, carry

    policy, problem = Indifferent(4), problems.TSP(4)
    params = decoding.init_params(policy, KEY, problem, cities := problem.generate(KEY))
    played = jax.jit(lambda: decoding.replay(policy, params, problem, cities, jnp.arange(4)))()
    np.testing.assert_allclose(np.exp(played.log_probs), [1 / 4, 1 / 3, 1 / 2, 1], rtol=1e-6)


def test_a_subclass_with_a_mask_of_its_own_does_not_inherit_shrinking():
    @dataclasses.dataclass(frozen=True)
    class Revisiting(problems.TSP):
        def observe(self, instance, state):
            return None, instance.mask

    class Renamed(problems.TSP):
        cost_name = "distance"

    assert [traits_of(x()).shrinking for x in (Revisiting, Renamed)] == [False, True]


def test_noise_that_is_drawn_ahead_picks_what_jax_does():
    log_probs, steps = jnp.log(jnp.array([0.2, 0.3, 0.0, 0.5])), jnp.arange(100)
    choose = drawn_ahead(decoding.sample, KEY, 100, 4)
    expected = jax.vmap(jax.random.categorical, (0, None))(jax.random.split(KEY, 100), log_probs)
    np.testing.assert_array_equal(jax.vmap(lambda t: choose(None, t, log_probs))(steps), expected)


def test_an_episode_of_no_steps_can_be_sampled():
    problem = problems.WindowedTSP(3)
    parts = networks.NearestNeighbour(), {}, problem, problem.generate(KEY), decoding.sample, KEY
    assert jax.eval_shape(lambda: decoding.rollout(*parts, steps=0)).actions.shape == (0,)


def test_a_policy_with_a_cache_and_an_outdated_unroll_is_refused():
    class Keeping(networks.Policy):
        def encode(self, features, mask):
            return None, Cached(jnp.zeros(1), None)

        def unroll(self, memory, carry, previous_actions, views, allowed):
            return jnp.zeros(allowed.shape), None

    class Banning(Keeping):
        def step(self, memory, carry, previous_action, view, allowed):
            return -jnp.eye(3)[0], carry

    problem = problems.TSP(3)
    with pytest.raises(InputError, match="needs an unroll"):
        decoding.replay(Banning(), {}, problem, problem.generate(KEY), jnp.arange(3))
