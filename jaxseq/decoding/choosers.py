"""Ways to pick an action: `choose(key, t, log_probs [actions]) -> action`."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes

Chooser = Callable[[Array | None, Array, Array], Array]
_BLOCK = 64


def greedy(key: Array | None, t: Array, log_probs: Array) -> Array:
    """Picks the most probable action."""
    return jnp.argmax(log_probs)


def sample(key: Array | None, t: Array, log_probs: Array) -> Array:
    """Draws an action from the policy."""
    if key is None:
        raise ValueError("sampling needs a key: call rollout(..., sample, key)")
    if len(log_probs) <= _BLOCK**2 // 4:
        # As `jax.random.categorical`. With a second use, a CPU draws the noise in vectors.
        noisy = log_probs + jax.random.gumbel(key, log_probs.shape, log_probs.dtype)
        return jnp.argmax(noisy - jnp.max(noisy))
    # A random number for each word of a vocabulary costs more than the network. So draw a block of
    # actions, and then one of its own.
    padded = jnp.pad(jnp.exp(log_probs), (0, -len(log_probs) % _BLOCK))
    blocks, (block_key, action_key) = padded.reshape(-1, _BLOCK), jax.random.split(key)
    block = jax.random.categorical(block_key, jnp.log(jnp.sum(blocks, axis=1)))
    return block * _BLOCK + jax.random.categorical(action_key, jnp.log(blocks[block]))


def given(actions: Array) -> Chooser:
    """Replays actions [steps], to score them. One that is not allowed has log-probability -inf."""
    actions = jnp.asarray(actions)
    check_shapes("actions [steps]", actions)

    def choose(key: Array | None, t: Array, log_probs: Array) -> Array:
        # Actions that run out before the episode does must not be stretched to fill it.
        return actions.at[t].get(mode="fill", fill_value=-1)

    return choose
