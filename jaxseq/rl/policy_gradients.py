"""Losses whose gradient is a policy gradient."""

import chex
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.rl.action_values import expected_values
from jaxseq.rl.prediction import td_error


def policy_gradient_loss(log_prob_t: Array, advantage_t: Array, mask_t: Array) -> Array:
    """REINFORCE (Williams, 1992): the gradient is -Σ_t advantage_t ∇log π(a_t | s_t).

    With one advantage for all steps this is a term of equation 5 in Bello et al. (2016).

    Args:
        log_prob_t: [steps], of the sampled actions.
        advantage_t: [steps], return less baseline. No gradient flows into it.
        mask_t: [steps], False after the episode's end.

    Returns:
        A scalar, summed over the steps.

    >>> import jax, jax.numpy as jnp
    >>> from jaxseq.rl import policy_gradient_loss
    >>> advantage_t, mask_t = jnp.array([2.0, 5.0]), jnp.array([True, False])
    >>> jax.grad(policy_gradient_loss)(jnp.array([-0.1, -0.7]), advantage_t, mask_t).tolist()
    [-2.0, 0.0]
    """
    chex.assert_rank(log_prob_t, 1)
    chex.assert_equal_shape([log_prob_t, advantage_t, mask_t])
    advantage_t = jax.lax.stop_gradient(jnp.where(mask_t, advantage_t, 0.0))
    return -jnp.sum(advantage_t * jnp.where(mask_t, log_prob_t, 0.0))


def all_actions_loss(log_probs_t: Array, q_values_t: Array, mask_t: Array) -> Array:
    """Proposition 1 of Bahdanau et al. (2016): the gradient is -Σ_t Σ_a ∇p(a | s_t) Q(a; s_t).

    Args:
        log_probs_t: [steps, actions], along a sampled episode; -inf where not allowed.
        q_values_t: [steps, actions]. No gradient flows into them.
        mask_t: [steps], False after the episode's end.

    Returns:
        A scalar, summed over the steps.

    >>> import jax.numpy as jnp
    >>> from jaxseq.rl import all_actions_loss
    >>> log_probs_t, q_values_t = jnp.log(jnp.array([[0.5, 0.5]])), jnp.array([[2.0, 6.0]])
    >>> round(float(all_actions_loss(log_probs_t, q_values_t, jnp.array([True]))), 3)
    -4.0
    """
    chex.assert_rank([log_probs_t, mask_t], [2, 1])
    q_values_t = jax.lax.stop_gradient(jnp.where(mask_t[:, None], q_values_t, 0.0))
    return -jnp.sum(expected_values(log_probs_t, q_values_t))


def one_step_actor_critic_loss(
    log_prob_t: Array, v_t: Array, r_t: Array, mask_t: Array, discount: float | Array = 1.0
) -> Array:
    """The TD error drives both: the gradient is -Σ_t δ_t (∇log π(a_t | s_t) + ∇V(s_t)).

    Args:
        log_prob_t: [steps], of the sampled actions.
        v_t: [steps], the value of the state before each of them. Nothing follows the last step.
        r_t: [steps]
        mask_t: [steps], False after the episode's end.
        discount: a scalar or [steps].

    Returns:
        A scalar, summed over the steps.
    """
    v_t, r_t = jnp.where(mask_t, v_t, 0.0), jnp.where(mask_t, r_t, 0.0)
    error_t = td_error(v_t, r_t, discount, jnp.append(v_t[1:], 0.0))
    return policy_gradient_loss(log_prob_t, error_t, mask_t) + jnp.sum(error_t**2) / 2
