"""Categorical distributions in which some actions are not allowed."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes


def masked_log_softmax(logits: Array, allowed: Array) -> Array:
    """Normalises over the allowed actions. Neither it nor its gradient is NaN if there are none.

    Args:
        logits: [..., actions]
        allowed: [..., actions]

    Returns:
        [..., actions], log-probabilities in float32 at least: -inf where an action is not allowed.

    >>> import jax.numpy as jnp
    >>> from jaxseq.rl import masked_log_softmax
    >>> masked_log_softmax(jnp.array([3.0, 9.0]), jnp.array([True, False])).tolist()
    [0.0, -inf]
    """
    check_shapes("logits [...], allowed [...]", logits, allowed)
    logits = jnp.asarray(logits, jnp.promote_types(logits.dtype, jnp.float32))
    log_probs = jax.nn.log_softmax(jnp.where(allowed, logits, jnp.finfo(logits.dtype).min))
    return jnp.where(allowed, log_probs, -jnp.inf)


def entropy(log_probs: Array) -> Array:
    """Entropy in nats, to which impossible actions add nothing.

    Args:
        log_probs: [..., actions], may hold -inf.

    Returns:
        [...]

    >>> import jax.numpy as jnp
    >>> from jaxseq.rl import entropy
    >>> round(float(entropy(jnp.log(jnp.array([0.5, 0.5, 0.0])))), 3)
    0.693
    """
    finite = jnp.where(jnp.isneginf(log_probs), 0.0, log_probs)
    return -jnp.sum(jnp.exp(log_probs) * finite, axis=-1)
