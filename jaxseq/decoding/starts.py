"""Episodes whose first choice is made for them, as in POMO (Kwon et al., 2020)."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.decoding.choosers import Chooser


def first_choices(allowed: Array, count: int, key: Array | None = None) -> Array:
    """Actions [count] of `allowed` [actions]: in order, or with a key, at random.

    None comes twice until all have come once.
    """
    ranks = jnp.zeros(allowed.shape) if key is None else jax.random.uniform(key, allowed.shape)
    order = jnp.argsort(jnp.where(allowed, ranks, jnp.inf))
    return order[jnp.arange(count) % jnp.maximum(jnp.sum(allowed), 1)]


def starting_with(first: Array, choose: Chooser) -> Chooser:
    """A chooser that takes the action `first`, and leaves the later ones to `choose`."""
    return lambda key, t, log_probs: jnp.where(t == 0, first, choose(key, t, log_probs))
