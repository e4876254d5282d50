"""Losses whose gradient is a policy gradient."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.rl.action_values import expected_values
from jaxseq.rl.distributions import masked_log_softmax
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
    shapes = "log_prob_t [steps], advantage_t [steps], mask_t [steps]"
    check_shapes(shapes, log_prob_t, advantage_t, mask_t)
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
    shapes = "log_probs_t [steps, actions], q_values_t [steps, actions], mask_t [steps]"
    check_shapes(shapes, log_probs_t, q_values_t, mask_t)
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
    shapes = "log_prob_t [steps], v_t [steps], r_t [steps], mask_t [steps], discount [steps |]"
    check_shapes(shapes, log_prob_t, v_t, r_t, mask_t, discount)
    v_t, r_t = jnp.where(mask_t, v_t, 0.0), jnp.where(mask_t, r_t, 0.0)
    error_t = td_error(v_t, r_t, discount, jnp.append(v_t[1:], 0.0))
    return policy_gradient_loss(log_prob_t, error_t, mask_t) + jnp.sum(error_t**2) / 2


def clipped_surrogate_loss(
    log_prob_t: Array,
    old_log_prob_t: Array,
    advantage_t: Array,
    mask_t: Array,
    clip: float | Array = 0.2,
) -> Array:
    """PPO's loss, -Σ_t min(r_t A_t, clip(r_t, 1 ± ε) A_t) (Schulman et al., 2017, equation 7).

    Args:
        log_prob_t: [steps], of the sampled actions, under the weights that are differentiated.
        old_log_prob_t: [steps], under those that sampled. No gradient flows into them.
        advantage_t: [steps]. No gradient flows into them.
        mask_t: [steps], False after the episode's end.
        clip: ε.

    >>> import jax.numpy as jnp
    >>> from jaxseq.rl import clipped_surrogate_loss
    >>> now, before = jnp.log(jnp.array([0.8])), jnp.log(jnp.array([0.4]))
    >>> float(clipped_surrogate_loss(now, before, jnp.ones(1), jnp.array([True]), 0.5))
    -1.5
    """
    shapes = "log_prob_t [steps], old_log_prob_t [steps], advantage_t [steps], mask_t [steps]"
    check_shapes(shapes, log_prob_t, old_log_prob_t, advantage_t, mask_t)
    advantage_t = jax.lax.stop_gradient(jnp.where(mask_t, advantage_t, 0.0))
    ratio_t = jnp.exp(jnp.where(mask_t, log_prob_t - jax.lax.stop_gradient(old_log_prob_t), 0.0))
    clipped_t = jnp.clip(ratio_t, 1 - clip, 1 + clip)
    return -jnp.sum(jnp.minimum(ratio_t * advantage_t, clipped_t * advantage_t))


def expected_risk(
    log_probs: Array, costs: Array, mask: Array, sharpness: float | Array = 1.0
) -> Array:
    """Σ_y Q(y) cost(y), with Q ∝ p(y)^s among a few sequences (Shen et al., 2016, equation 12).

    Args:
        log_probs: [sequences], each of a whole one.
        costs: [sequences]. No gradient flows into them.
        mask: [sequences], False for one that is to be left out, such as a repeat.
        sharpness: s.

    >>> import jax.numpy as jnp
    >>> from jaxseq.rl import expected_risk
    >>> log_probs, costs = jnp.log(jnp.array([0.1, 0.3])), jnp.array([8.0, 4.0])
    >>> round(float(expected_risk(log_probs, costs, jnp.array([True, True]))), 3)
    5.0
    """
    check_shapes(
        "log_probs [sequences], costs [sequences], mask [sequences]", log_probs, costs, mask
    )
    weights = jnp.exp(masked_log_softmax(sharpness * log_probs, mask))
    return weights @ jax.lax.stop_gradient(jnp.where(mask, costs, 0.0))
