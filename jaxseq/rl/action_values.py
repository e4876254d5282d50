"""The parts of the critic of Bahdanau et al. (2016), which has a value for each action."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.types import Params


def shaped_rewards(prefix_scores: Array) -> Array:
    """r_t = R(t tokens) - R(t - 1 tokens): maps [steps + 1], from the empty one, to [steps].

    >>> import jax.numpy as jnp
    >>> from jaxseq.rl import shaped_rewards
    >>> shaped_rewards(jnp.array([-3, -2, -2])).tolist()
    [1, 0]
    """
    check_shapes("prefix_scores [prefixes]", prefix_scores)
    return jnp.diff(prefix_scores)


def expected_values(log_probs: Array, q_values: Array) -> Array:
    """Σ_a p(a) Q(a), to which impossible actions add nothing: maps [..., actions] to [...]."""
    check_shapes("log_probs [...], q_values [...]", log_probs, q_values)
    return jnp.sum(jnp.exp(log_probs) * jnp.where(jnp.isneginf(log_probs), 0.0, q_values), axis=-1)


def critic_targets(r_t: Array, log_probs_t: Array, q_values_t: Array, mask_t: Array) -> Array:
    """q_t = r_t + Σ_a p(a) Q(a) at the next step, with nothing after the last. It has no gradient.

    Args:
        r_t: [steps]
        log_probs_t: [steps, actions], the policy before each step's choice.
        q_values_t: [steps, actions], likewise.
        mask_t: [steps], False after the episode's end.

    Returns:
        [steps], 0 after the end.
    """
    shapes = "r_t [steps], log_probs_t [steps, n], q_values_t [steps, n], mask_t [steps]"
    check_shapes(shapes, r_t, log_probs_t, q_values_t, mask_t)
    v_t = jnp.where(mask_t, expected_values(log_probs_t, q_values_t), 0.0)
    return jax.lax.stop_gradient(jnp.where(mask_t, r_t + jnp.append(v_t[1:], 0.0), 0.0))


def variance_penalty(q_values: Array, allowed: Array) -> Array:
    """Pulls the values of rarely sampled actions towards the mean.

    Args:
        q_values: [steps, actions]
        allowed: [steps, actions], False for actions that take no part.

    Returns:
        [steps], the summed squared distance from each step's mean value.
    """
    check_shapes("q_values [steps, actions], allowed [steps, actions]", q_values, allowed)
    q_values = jnp.where(allowed, q_values, 0.0)
    mean = jnp.sum(q_values, axis=1) / jnp.maximum(jnp.sum(allowed, axis=1), 1)
    return jnp.sum(jnp.where(allowed, q_values - mean[:, None], 0.0) ** 2, axis=1)


def polyak_update(delayed: Params, current: Params, rate: float | Array) -> Params:
    """θ' ← rate * θ + (1 - rate) * θ', for each leaf. At a rate of 1 nothing is delayed."""
    import optax  # It is slow to import.

    return optax.incremental_update(current, delayed, rate)
