"""Ways to pick an action: `choose(key, t, log_probs [actions]) -> action`."""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
from jax import Array

Chooser = Callable[[Array | None, Array, Array], Array]


def greedy(key: Array | None, t: Array, log_probs: Array) -> Array:
    """Picks the most probable action."""
    return jnp.argmax(log_probs)


def sample(key: Array | None, t: Array, log_probs: Array) -> Array:
    """Draws an action from the policy."""
    if key is None:
        raise ValueError("sampling needs a key: call rollout(..., sample, key)")
    return jax.random.categorical(key, log_probs)


def given(actions: Array) -> Chooser:
    """Replays actions [steps], to score them. One that is not allowed has log-probability -inf."""
    actions = jnp.asarray(actions)
    chex.assert_rank(actions, 1)

    def choose(key: Array | None, t: Array, log_probs: Array) -> Array:
        # Actions that run out before the episode does must not be stretched to fill it.
        return actions.at[t].get(mode="fill", fill_value=-1)

    return choose
