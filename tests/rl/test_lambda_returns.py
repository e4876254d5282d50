import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxseq import rl


@pytest.mark.parametrize("lambda_", [0.0, 0.7, 1.0])
@pytest.mark.parametrize("length", [1, 4, 6])
def test_the_lambda_return_is_the_weighted_mean_of_the_n_step_returns(lambda_, length):
    rewards, values, discounts = np.random.default_rng(length).random((3, 6))
    mask, after = np.arange(6) < length, np.append(values[1:length], 0.3)

    def n_step(t, n):
        weights = np.cumprod([1, *discounts[t : t + n]])
        return weights @ [*rewards[t : t + n], after[t + n - 1]]

    expected = np.zeros(6)
    for t in range(length):
        most = length - t
        shorter = sum((1 - lambda_) * lambda_ ** (n - 1) * n_step(t, n) for n in range(1, most))
        expected[t] = shorter + lambda_ ** (most - 1) * n_step(t, most)
    padded = (np.where(mask, x, np.nan) for x in (rewards, values))
    arguments = *padded, mask, discounts, lambda_, 0.3
    assert_allclose(jax.jit(rl.lambda_returns)(*arguments), expected, atol=1e-5)
    advantages = jax.jit(rl.generalized_advantages)(*arguments)
    assert_allclose(advantages, expected - mask * values, atol=1e-5)


def test_tabular_updates_take_a_discount_for_each_step():
    arguments = jnp.array([0.0, 10, 20]), jnp.arange(3), jnp.ones(3), 1.0, jnp.array([0.5, 0.1, 9])
    assert_allclose(rl.td_update(*arguments), [6, 3, 1])
    assert_allclose(rl.monte_carlo_update(*arguments), [1.55, 1.1, 1], rtol=1e-5)
