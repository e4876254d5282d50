import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import cities, flat, row
from jax.extend.core import jaxprs_in_params

from jaxseq import networks, problems
from jaxseq.decoding import init_params, replay, rollout, sample
from jaxseq.networks import layers

KEY = jax.random.key(0)
TEXT = row(problems.stack_texts([[1, 2, 3]], [[2, 1]]))
CASES = {
    "pointer": (networks.PointerNetwork(8), problems.TSP(), cities(5)),
    "view": (networks.PointerNetwork(8), problems.Knapsack(5), None),
    "lstm": (networks.Seq2SeqLSTM(5, 8, attention=True), problems.TSP(), cities(5)),
    "gru": (networks.Seq2SeqGRU(4, 4, 8), problems.Text(4), TEXT),
    "convolution": (networks.Seq2SeqGRU(4, 4, 8, "convolutional"), problems.Text(4), TEXT),
    "window": (networks.WindowPointer(8), problems.WindowedTSP(5), None),
    "routes": (networks.WindowPointer(8), problems.CVRP(5), None),
}


def case(name):
    policy, problem, instance = CASES[name]
    return policy, problem, problem.generate(KEY) if instance is None else instance


def products(jaxpr):
    for equation in jaxpr.eqns:
        if re.match("dot_general|conv_general", equation.primitive.name):
            yield equation
        for inner in jaxprs_in_params(equation.params):
            yield from products(inner)


@pytest.mark.parametrize("name", CASES)
def test_products_are_bfloat16_or_else_exact_and_all_results_are_float32(name):
    policy, problem, instance = case(name)
    policy = policy.clone(bfloat16=True)
    params = jax.eval_shape(lambda: init_params(policy, KEY, problem, instance))

    def play(params):
        played = rollout(policy, params, problem, instance)
        again = replay(policy, params, problem, instance, played.actions)
        return played.log_probs, played.rewards, played.score, again.log_probs

    with jax.default_matmul_precision(None):
        traced = jax.jit(play).trace(params)
    assert {x.dtype for x in jax.tree.leaves((params, traced.out_info))} == {np.dtype("float32")}
    found = list(products(traced.jaxpr.jaxpr))
    wide = [x for x in found if x.invars[0].aval.dtype != jnp.bfloat16]
    assert len(wide) < len(found)
    assert all("HIGHEST" in str(x.params["precision"]) for x in wide), wide


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pointer", "gru"])
def test_remat_keeps_the_gradient_in_less_memory_and_bfloat16_nearly_keeps_it(name):
    policy, problem, instance = case(name)
    params, actions = init_params(policy, KEY, problem, instance), jnp.array([2, 1, 3, 0])

    def gradient_and_kept(policy):
        def likelihood(params):
            return replay(policy, params, problem, instance, actions).log_probs.sum()

        kept = jax.eval_shape(lambda params: jax.vjp(likelihood, params)[1], params)
        return flat(jax.jit(jax.grad(likelihood))(params)), sum(
            x.size for x in jax.tree.leaves(kept)
        )

    plain, plain_kept = gradient_and_kept(policy)
    again, kept = gradient_and_kept(policy.clone(remat=True))
    narrow, _ = gradient_and_kept(policy.clone(bfloat16=True))
    np.testing.assert_allclose(again, plain, atol=1e-5)
    assert kept < plain_kept
    assert 1e-5 < np.linalg.norm(narrow - plain) / np.linalg.norm(plain) < 0.05


PAPER = {"width": 128, "init_scale": 0.08}
AT_FIRST_WEIGHTS = CASES | {
    "pointer": (networks.PointerNetwork(**PAPER, logit_clip=10.0), problems.TSP(), cities(20)),
    "view": (networks.PointerNetwork(**PAPER), problems.Knapsack(20), None),
    "lstm": (networks.Seq2SeqLSTM(20, attention=True, **PAPER), problems.TSP(), cities(20)),
    "gru": (networks.Seq2SeqGRU(4, 4, 100), problems.Text(4), TEXT),
    "convolution": (networks.Seq2SeqGRU(4, 4, 100, "convolutional"), problems.Text(4), TEXT),
    "tied": (networks.Seq2SeqGRU(4, 4, 100, readout="tied", hidden=8), problems.Text(4), TEXT),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [pytest.param(x, marks=[] if x == "pointer" else pytest.mark.slow) for x in AT_FIRST_WEIGHTS],
)
def test_bfloat16_keeps_the_preferences_and_the_gradient_at_the_papers_first_weights(name):
    """Those weights are so small that every action is almost equally likely."""
    policy, problem, instance = AT_FIRST_WEIGHTS[name]
    instance = problem.generate(KEY) if instance is None else instance
    params = init_params(policy, KEY, problem, instance)
    actions = rollout(policy, params, problem, instance, sample, KEY).actions

    def preferences_and_gradient(policy):
        def likelihood(params):
            played = replay(policy, params, problem, instance, actions, record=lambda step: step)
            return played.log_probs.sum(), played.recorded

        gradient, steps = jax.jit(jax.grad(likelihood, has_aux=True))(params)
        allowed = np.asarray(steps.allowed)
        uniform = -np.log(np.maximum(allowed.sum(axis=1, keepdims=True), 1))
        return (np.asarray(steps.log_probs) - uniform)[allowed], flat(gradient)

    narrow, wide = map(preferences_and_gradient, (policy.clone(bfloat16=True), policy))
    errors = [np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(narrow, wide, strict=True)]
    assert max(errors) < 0.1, errors


def test_the_attentions_own_derivative_is_that_of_tanh():
    keys, query, v = jax.random.normal(KEY, (3, 5, 4)) * jnp.array([3, 3, 1])[:, None, None]

    def ours(keys, query, v):
        return layers._additive_scores(jnp.exp(2 * keys), jnp.exp(2 * query), v)

    def plain(keys, query, v):
        return jnp.tanh(keys + query) @ v

    for jacobian in (jax.jacfwd, jax.jacrev):
        found, true = (jax.jit(jacobian(f, (0, 1, 2)))(keys, query[0], v[0]) for f in (ours, plain))
        np.testing.assert_allclose(flat(found), flat(true), atol=1e-5)
