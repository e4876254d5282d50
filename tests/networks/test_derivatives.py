"""Each hand-written derivative, to the second order, against finite differences."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import cities
from jax.test_util import check_grads

from jaxseq.decoding import init_params, replay
from jaxseq.networks import AttentionModel, PointerNetwork
from jaxseq.networks.layers import LSTM, AdditiveAttention
from jaxseq.networks.transformer import attend
from jaxseq.problems import TSP

KEY, MASK = jax.random.key(0), np.array([True, True, False, True])


def layer(module, method, *arguments):
    params = jax.eval_shape(lambda: module.init(KEY, *arguments, method=method))
    return lambda params: module.apply(params, *arguments, method=method), params


def lstm():
    return layer(LSTM(3), "read", np.eye(4, 2), MASK, np.ones((2, 3)))


def additive_attention():
    return layer(AdditiveAttention(3), lambda x: x(x.keys(np.eye(4, 2)), np.ones(2)))


def softmax_attention():
    return lambda x: attend(*x, MASK), (np.zeros((2, 4)), np.zeros((2, 4, 3)))


def at_random(shapes):
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda x: np.float32(rng.normal(0, 0.7, x.shape)), shapes)


@pytest.mark.parametrize("make", [lstm, additive_attention, softmax_attention])
def test_a_layers_second_derivatives_are_right_in_every_mode(make):
    function, shapes = make()
    check_grads(jax.jit(function), (at_random(shapes),), 2, eps=3e-3, atol=1e-2, rtol=1e-2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "policy", [PointerNetwork(4), AttentionModel(4, 0, 2, coordinates=2)], ids=["lstm", "attention"]
)
def test_a_policys_gradient_and_curvature_are_those_of_its_likelihood(policy):
    shapes = jax.eval_shape(lambda: init_params(policy, KEY, TSP(), cities(4)))
    start, unflatten = jax.flatten_util.ravel_pytree(at_random(shapes))

    @jax.jit
    def likelihood(weights):
        return replay(policy, unflatten(weights), TSP(), cities(4), jnp.arange(4)).log_probs.sum()

    def by_differences(function):
        moves = 2e-3 * np.eye(len(start), dtype=np.float32)
        return np.array([function(start + x) - function(start - x) for x in moves]) / 4e-3

    gradient = jax.jit(jax.grad(likelihood))
    for order, function in ((gradient, likelihood), (jax.jit(jax.hessian(likelihood)), gradient)):
        found = order(start)
        np.testing.assert_allclose(found, by_differences(function), atol=2e-3 * abs(found).max())
