import functools
import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import all_tours, cities, flat, with_padding
from numpy.testing import assert_allclose

import jaxseq
from jaxseq.decoding import init_params, replay, rollout
from jaxseq.networks import AttentionModel
from jaxseq.networks.transformer import attend
from jaxseq.problems import TSP, Knapsack, PlainCVRP

KEY = jax.random.key(0)


def model(problem, instance, **fields):
    """With no weight at its first 0 or 1, where a fault could hide."""
    policy = AttentionModel(8, 1, 2, 8, coordinates=2, logit_clip=10.0).clone(**fields)
    params = jax.jit(functools.partial(init_params, policy), static_argnums=1)(
        KEY, problem, instance
    )
    noise = np.random.default_rng(0).uniform
    return policy, jax.tree.map(lambda x: x + noise(0, 0.3, x.shape), params), problem


def test_attention_is_a_softmax_over_what_is_allowed():
    logits, values = 9 * jax.random.normal(KEY, (2, 5)), jax.random.normal(KEY, (2, 5, 3))
    mask = jnp.array([True, False, True, True, False])

    def plain(logits, values, mask):
        return jnp.einsum("hn,hnd->hd", jax.nn.softmax(logits, where=mask), values)

    for wrap in (lambda f: f, jax.jacrev):
        ours, theirs = (jax.jit(wrap(f))(logits, values, mask) for f in (attend, plain))
        assert_allclose(ours, theirs, atol=1e-5)
    assert np.isfinite(jax.jit(jax.jacrev(attend))(1e4 * logits, values, mask)).all()


@pytest.mark.parametrize("normalisation", ["batch", "instance", "layer"])
def test_padding_and_the_order_of_the_inputs_change_nothing(normalisation):
    plain, order = cities(5), np.array([3, 0, 4, 1, 2])
    parts = model(TSP(5), plain, normalisation=normalisation, logit_clip=None)
    moved = with_padding(plain._replace(xy=plain.xy[order]), [0, 2, 5])
    first, second = (jax.jit(lambda x: rollout(*parts, x))(x) for x in (plain, moved))
    assert_allclose(moved.xy[second.actions[:5]], plain.xy[first.actions])
    assert_allclose(second.log_probs[:5], first.log_probs, atol=1e-5)


def test_a_table_of_logits_has_the_gradient_of_the_queries(monkeypatch):
    policy, params, problem = model(TSP(4), cities(4), normalisation="instance")

    def expected_score(params):
        played = jax.vmap(lambda x: replay(policy, params, problem, cities(4), x))(all_tours(4))
        chances = jnp.exp(played.log_probs.sum(1))
        return chances @ played.score, chances.sum()

    tabled, total = jax.jit(jax.grad(expected_score, has_aux=True))(params)
    monkeypatch.setattr("jaxseq.networks.attention_model._MOST_TABLED", 0)
    queried, _ = jax.jit(jax.grad(expected_score, has_aux=True))(params)
    assert total == pytest.approx(1, abs=1e-5)
    assert np.abs(flat(queried)).max() > 1e-2
    assert_allclose(flat(tabled), flat(queried), atol=1e-5)


def test_bfloat16_stays_near_float32():
    policy, params, problem = model(TSP(6), cities(6), normalisation="instance", logit_clip=None)

    def log_probs(policy):
        return jax.jit(
            lambda: replay(policy, params, problem, cities(6), jnp.arange(6))
        )().log_probs

    assert_allclose(log_probs(policy.clone(bfloat16=True)), log_probs(policy), rtol=0.1, atol=0.1)


def orienteering():
    return runpy.run_path(Path(__file__).parents[2] / "examples/orienteering.py")["Orienteering"](6)


@pytest.mark.parametrize("make", [lambda: Knapsack(6), lambda: PlainCVRP(6), orienteering])
def test_it_serves_other_problems_and_reads_their_views(make):
    problem = make()
    instance = problem.generate(KEY)
    policy, params, _ = model(problem, instance, coordinates=0)
    played = jax.jit(lambda: rollout(policy, params, problem, instance))()
    assert played.finished
    assert np.isfinite(played.log_probs).all()
    view = problem.observe(instance, problem.reset(instance))[0]
    assert ("decoder" in params) == (view is not None)


def test_a_saved_one_opens_with_its_fields_and_statistics(tmp_path):
    policy, params, problem = model(TSP(5), cities(5))
    jaxseq.save_model(tmp_path / "model", jaxseq.Model(policy, params, problem))
    loaded = jaxseq.load_model(tmp_path / "model")
    assert loaded.policy == policy
    assert_allclose(flat(loaded.params), flat(params))


class Jammed(TSP):
    """The view is the travel times, which are infinite to a city that has been visited."""

    def observe(self, instance, state):
        allowed = super().observe(instance, state)[1]
        return jnp.where(allowed, instance.xy @ instance.xy.T, jnp.inf), allowed


def test_edges_in_the_view_are_read_and_masked_ones_spoil_no_gradient():
    policy, params, problem = model(Jammed(4), cities(4), layers=0, logit_clip=None)

    def likelihood(params):
        return replay(policy, params, problem, cities(4), jnp.arange(4)).log_probs.sum()

    gradient = jax.jit(jax.grad(likelihood))(params)
    assert np.isfinite(flat(gradient)).all()
    assert gradient["decoder"]["edges_0"] != 0


def test_weights_drawn_on_as_many_inputs_as_features_serve_other_sizes():
    parts = model(TSP(2), cities(2), layers=0)
    assert jax.eval_shape(lambda: rollout(*parts, cities(5))).actions.shape == (5,)
