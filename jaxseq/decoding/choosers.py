"""Ways to pick an action: `choose(key, t, log_probs [actions]) -> action`."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.batching import platform
from jaxseq._support.shapes import check_shapes

Chooser = Callable[[Array | None, Array, Array], Array]
_BLOCK, _MOST_AHEAD = 64, 128


def greedy(key: Array | None, t: Array, log_probs: Array) -> Array:
    """Picks the most probable action."""
    return jnp.argmax(log_probs)


def sample(key: Array | None, t: Array, log_probs: Array) -> Array:
    """Draws an action from the policy."""
    if key is None:
        raise ValueError("sampling needs a key: call rollout(..., sample, key)")
    if len(log_probs) <= _BLOCK**2 // 4:
        return _noisy_best(log_probs, jax.random.gumbel(key, log_probs.shape, log_probs.dtype))
    # A random number for each word of a vocabulary costs more than the network. So draw a block of
    # actions, and then one of its own.
    padded = jnp.pad(jnp.exp(log_probs), (0, -len(log_probs) % _BLOCK))
    blocks, (block_key, action_key) = padded.reshape(-1, _BLOCK), jax.random.split(key)
    block = jax.random.categorical(block_key, jnp.log(jnp.sum(blocks, axis=1)))
    return block * _BLOCK + jax.random.categorical(action_key, jnp.log(blocks[block]))


def _noisy_best(log_probs: Array, noise: Array) -> Array:
    """As `jax.random.categorical`. With a second use, a CPU draws the noise in vectors."""
    noisy = log_probs + noise
    return jnp.argmax(noisy - jnp.max(noisy) if platform() == "cpu" else noisy)


def drawn_ahead(choose: Chooser, key: Array | None, steps: int, actions: int) -> Chooser:
    """A chooser that picks the same in an episode with this key.

    For `sample`, it has drawn all of a short episode's random numbers at once, which is faster.
    """
    if choose is not sample or key is None or not steps or max(steps, actions) > _MOST_AHEAD:
        return choose
    noise = jax.vmap(lambda key: jax.random.gumbel(key, (actions,)))(jax.random.split(key, steps))
    return lambda key, t, log_probs: _noisy_best(log_probs, noise[t])


def given(actions: Array) -> Chooser:
    """Replays actions [steps], to score them. One that is not allowed has log-probability -inf."""
    actions = jnp.asarray(actions)
    check_shapes("actions [steps]", actions)

    def choose(key: Array | None, t: Array, log_probs: Array) -> Array:
        # Actions that run out before the episode does must not be stretched to fill it.
        return actions.at[t].get(mode="fill", fill_value=-1)

    return choose
