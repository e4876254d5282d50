"""Returns, and how well a value function predicts them."""

import chex
import jax
import jax.numpy as jnp
from jax import Array


def discounted_returns(r_t: Array, discount: float | Array = 1.0) -> Array:
    """G_t = r_t + discount * G_{t+1}, with nothing after the last step.

    Args:
        r_t: [steps], the reward for the action at each step.
        discount: a scalar.

    Returns:
        [steps]
    """
    chex.assert_rank([r_t, discount], [1, 0])

    def accumulate(later: Array, reward: Array) -> tuple[Array, Array]:
        total = reward + discount * later
        return total, total

    nothing = jnp.zeros((), jnp.result_type(r_t, discount))
    return jax.lax.scan(accumulate, nothing, r_t, reverse=True)[1]


def value_loss(v_t: Array, return_t: Array, mask_t: Array) -> Array:
    """The mean squared error of predicted returns (Bello et al., 2016, equation 6).

    Args:
        v_t: [steps], the predictions.
        return_t: [steps], the targets. No gradient flows into them.
        mask_t: [steps], False after the episode's end. Those steps are left out of the mean.

    Returns:
        A scalar.
    """
    chex.assert_rank(v_t, 1)
    chex.assert_equal_shape([v_t, return_t, mask_t])
    error_t = jnp.where(mask_t, v_t - jax.lax.stop_gradient(return_t), 0.0)
    return jnp.sum(error_t**2) / jnp.maximum(jnp.sum(mask_t), 1)


def explained_variance(values: Array, returns: Array) -> Array:
    """1 - Var(returns - values) / Var(returns): 1 is perfect, and 0 no better than a constant.

    Args:
        values: any shape.
        returns: the same shape.

    Returns:
        A scalar; 0 if the returns do not vary.
    """
    chex.assert_equal_shape([values, returns])
    variance = jnp.var(returns)
    varies = variance > 0
    return jnp.where(varies, 1 - jnp.var(returns - values) / jnp.where(varies, variance, 1), 0.0)
