"""The KL penalty, which keeps a policy near the weights that an algorithm began with.

Those are the `reference`, a copy in the algorithm's state. With `with_frozen`, it is a copy of the
adapter alone.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.algorithms.algorithm import may_count
from jaxseq.decoding import Trajectory, replay
from jaxseq.decoding.decoder import Decoder
from jaxseq.rl import expected_values
from jaxseq.types import Params


def reference_for(params: Params, kl_weight: float | Array) -> Params | None:
    """What the first state keeps: the weights, or nothing if there is no penalty."""
    return params if may_count(kl_weight) else None


def log_ratios(decoder: Decoder, reference: Params | None, played: Trajectory) -> Array:
    """log p - log p_reference [samples, steps] of a decoder's episodes. It has no gradient.

    The sum over an episode is an unbiased estimate of the KL divergence between whole episodes. As
    a cost in the reward, it gives that divergence's policy gradient.
    """
    if reference is None:
        return jnp.zeros_like(played.rewards)
    parts = decoder.policy, reference, decoder.problem, decoder.instance
    same: Any = {"temperature": decoder.temperature, "dropout_key": decoder.dropout_key}
    before = jax.vmap(lambda actions: replay(*parts, actions, **same).log_probs)(played.actions)
    return jax.lax.stop_gradient(jnp.where(played.forbidden, 0.0, played.log_probs - before))


def divergence(log_probs: Array, reference_log_probs: Array) -> Array:
    """The exact KL divergence of each step: maps two of [..., actions] to [...]."""
    return expected_values(log_probs, log_probs - reference_log_probs)
