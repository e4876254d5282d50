import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.special
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq import rl

five_floats = st.lists(st.floats(-30, 30, width=32), min_size=5, max_size=5).map(np.float32)
five_flags = st.lists(st.booleans(), min_size=5, max_size=5).map(np.array)


@given(five_floats, five_flags.filter(np.any))
def test_masked_distribution_is_scipys_over_the_allowed(logits, allowed):
    log_probs = rl.masked_log_softmax(logits, allowed)
    expected = scipy.special.log_softmax(logits[allowed])
    assert_allclose(log_probs[allowed], expected, atol=1e-5)
    assert np.isneginf(log_probs[~allowed]).all()
    assert_allclose(rl.entropy(log_probs), scipy.stats.entropy(np.exp(expected)), atol=1e-5)


@pytest.mark.parametrize("allowed", [[True, False, True], [False, False, False]])
def test_masked_logits_give_no_nan_and_get_no_gradient(allowed):
    allowed = jnp.array(allowed)
    value, gradient = jax.value_and_grad(
        lambda logits: rl.entropy(rl.masked_log_softmax(logits, allowed))
    )(jnp.array([1.0, jnp.nan, 3.0]))
    assert np.isfinite(value)
    assert np.isfinite(gradient).all()
    assert_array_equal(gradient != 0, allowed)


@given(five_floats, st.floats(0, 1))
def test_returns_are_the_discounted_sums(rewards, discount):
    expected = [sum(discount**k * r for k, r in enumerate(rewards[t:])) for t in range(5)]
    assert_allclose(rl.discounted_returns(rewards, discount), expected, atol=1e-4)


def test_policy_gradient_skips_padding_and_leaves_the_advantage_alone():
    log_probs, advantages = jnp.array([-1.0, -2.0, -jnp.inf]), jnp.array([3.0, -4.0, jnp.nan])
    value, gradients = jax.value_and_grad(rl.policy_gradient_loss, (0, 1))(
        log_probs, advantages, jnp.array([True, True, False])
    )
    assert value == -5
    assert_array_equal(gradients, [[-3, 4, 0], [0, 0, 0]])


def test_value_loss_skips_padding_and_leaves_the_target_alone():
    value, gradients = jax.value_and_grad(rl.value_loss, (0, 1))(
        jnp.array([1.0, 5.0, 9.0]), jnp.array([2.0, 2.0, jnp.nan]), jnp.array([True, True, False])
    )
    assert value == 5
    assert_array_equal(gradients, [[-1, 3, 0], [0, 0, 0]])


def test_explained_variance():
    returns = jnp.array([1.0, 2.0, 6.0])
    assert rl.explained_variance(returns + 7, returns) == 1
    assert_allclose(rl.explained_variance(returns / 2, returns), 0.75)
    assert rl.explained_variance(jnp.ones(3), returns) == 0
    assert rl.explained_variance(returns, jnp.ones(3)) == 0
