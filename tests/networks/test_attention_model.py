import dataclasses
import functools
import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import all_tours, cities, flat, with_padding
from numpy.testing import assert_allclose

import jaxseq
from jaxseq.decoding import init_params, replay, rollout
from jaxseq.networks import AttentionModel, Policy, Shuffled
from jaxseq.networks.transformer import attend
from jaxseq.problems import TSP, Knapsack, PlainCVRP
from jaxseq.search import active_search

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
        return {"edges": jnp.where(allowed, instance.xy @ instance.xy.T, jnp.inf)}, allowed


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


def showing(features, view=lambda xy: None):
    """A tour of 4 cities, with these functions of their coordinates as its features and view."""

    class Shown(TSP):
        def inputs(self, instance):
            return features(instance.xy), instance.mask

        def observe(self, instance, state):
            return view(instance.xy), super().observe(instance, state)[1]

    return Shown(4)


def shapes_drawn(problem):
    return jax.eval_shape(lambda: init_params(AttentionModel(8, 0, 2), KEY, problem, cities(4)))


@pytest.mark.parametrize(
    "other",
    [
        {"links": np.zeros((6, 2), int)},
        {"links": np.zeros((4, 2), int)},
        {"links": np.zeros((2, 6))},
        {"senders": np.zeros(6, int)},
        {"edges": np.zeros((6, 2), int)},
        {"totals": np.zeros(4)},
        {"table": np.zeros((4, 4))},
    ],
)
def test_an_edge_list_or_an_array_that_reads_two_ways_is_refused_by_name(other):
    with pytest.raises(jaxseq.InputError, match=rf"features\['{min(other)}'\] has the shape"):
        shapes_drawn(showing(lambda xy: {"xy": xy, **other}))


def declared(xy):
    """Every axis is 4 long."""
    totals = jnp.concatenate([xy.min(0), xy.max(0)])
    return {"edges": xy @ xy.T + xy[:, 0], "nodes": jnp.hstack([xy, xy**2]), "whole": totals}


def test_declared_axes_hold_whatever_their_lengths():
    problem, order = showing(declared, declared), jnp.array([3, 0, 1, 2])
    policy, params, _ = model(problem, cities(4), layers=0, coordinates=0)
    for half in params.values():
        assert {"edges_0", "rows_1", "whole_2"} <= set(half)

    def log_probs(policy):
        return jax.jit(lambda: replay(policy, params, problem, cities(4), order).log_probs)()

    # The network is indifferent to the order, so shuffling the right axes changes nothing.
    assert_allclose(log_probs(Shuffled(policy, order)), log_probs(policy), atol=1e-5)
    with pytest.raises(jaxseq.InputError, match="view has the shape"):
        shapes_drawn(showing(lambda xy: xy, lambda xy: xy[:, 0]))


class Echo(Policy):
    """Surely takes the inputs in the order of a ranking [n] that it finds in what it is shown."""

    find: object = None

    def encode(self, features, mask):
        return features, None

    def step(self, memory, carry, previous_action, view, allowed):
        return 100.0 * self.find(memory, view), carry


RANKS = jnp.arange(4.0)


@pytest.mark.parametrize(
    ("features", "view", "find"),
    [
        ({"xy": jnp.eye(4, 2), "listed": RANKS}, None, lambda x, _: x["listed"][::-1] * -1),
        (jnp.tile(RANKS, (4, 1)), None, lambda x, _: x[0]),
        (jnp.eye(4, 2), RANKS, lambda _, view: view),
    ],
)
def test_active_search_shuffles_no_axis_that_it_is_unsure_of(features, view, find):
    problem = showing(lambda _: features, lambda _: view)
    search = jax.jit(
        lambda key: active_search(Echo(find), {}, problem, cities(4), key, 1, optax.sgd(0.0))
    )
    for key in jax.random.split(KEY, 3):
        assert search(key)[0].actions.tolist() == [3, 2, 1, 0]


@dataclasses.dataclass(frozen=True)
class Unnamed(TSP):
    key: str = "distances"

    def inputs(self, instance):
        return {self.key: instance.xy @ instance.xy.T, "xy": instance.xy}, instance.mask


def test_stored_weights_need_no_declaration(tmp_path):
    policy, params, named = model(Unnamed(4, key="edges"), cities(4), layers=0, coordinates=0)
    jaxseq.save_model(tmp_path / "model", jaxseq.Model(policy, params, Unnamed(4)))
    loaded = jaxseq.load_model(tmp_path / "model", problem=Unnamed(4))
    ours, theirs = (
        jax.jit(lambda x=x: rollout(*x, cities(4)).log_probs)()
        for x in (loaded, (policy, params, named))
    )
    assert_allclose(ours, theirs)
