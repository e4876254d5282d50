"""Losses whose gradient is a policy gradient."""

import chex
import jax
import jax.numpy as jnp
from jax import Array


def policy_gradient_loss(log_prob_t: Array, advantage_t: Array, mask_t: Array) -> Array:
    """REINFORCE (Williams, 1992): the gradient is -Σ_t advantage_t ∇log π(a_t | s_t).

    With one advantage for all steps this is a term of equation 5 in Bello et al. (2016).

    Args:
        log_prob_t: [steps], of the sampled actions.
        advantage_t: [steps], return less baseline. No gradient flows into it.
        mask_t: [steps], False after the episode's end.

    Returns:
        A scalar, summed over the steps.
    """
    chex.assert_rank(log_prob_t, 1)
    chex.assert_equal_shape([log_prob_t, advantage_t, mask_t])
    advantage_t = jax.lax.stop_gradient(jnp.where(mask_t, advantage_t, 0.0))
    return -jnp.sum(advantage_t * jnp.where(mask_t, log_prob_t, 0.0))
