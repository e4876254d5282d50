"""A Q critic for a large language model: a small head on the actor's own states."""

from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.networks.pointer_critic import PointerCritic
from jaxseq.networks.policy import Policy
from jaxseq.types import PyTree

_USUAL_TOKENS = 16.0  # Divides the sums over a text.
_UNIT = 0.1  # Of a value, so that rewards from 0 to 1 are not lost in the optimiser's noise.


class TokenCritic(Policy):
    """Values every token of the vocabulary. Use it as `QCritic(network, actor_states=True)`.

    A token's value is the state's, plus a low-rank advantage, plus a `PointerCritic`'s score if the
    reference holds that token. Each token has a few learned traits. Their sums over the prompt, the
    reference and the output so far tell the head what the actor's state does not. With a blank
    reference, the first two parts do all the work.

    Attributes:
        size: of the vocabulary.
        width: of its hidden layers.
        rank: traits of a token. `first_traits` gives better first ones than chance.
    """

    size: int  # type: ignore[misc]
    width: int = 128
    rank: int = 32

    def setup(self) -> None:
        self.traits = self.param("traits", nn.initializers.normal(0.3), (self.size, self.rank))
        self.pointer, self.norm = PointerCritic(size=self.size), nn.LayerNorm()
        self.state, self.counts, self.hidden = (nn.Dense(self.width) for _ in range(3))
        self.out = nn.Dense(self.rank + 1, kernel_init=nn.initializers.zeros)

    def encode(self, features: tuple[Array, Array], mask: Array) -> tuple[PyTree, PyTree]:
        """Reads the prompt [n] and the reference [m], each padded by -1. The mask is the last's."""
        memory, carry = self.pointer.encode(features[1], mask)
        sums = jnp.concatenate([self._summed(tokens) for tokens in features])
        return (memory, sums), (carry, jnp.zeros(self.rank))

    def step(
        self, memory: PyTree, carry: PyTree, previous_action: Array, view: Array, allowed: Array
    ) -> tuple[Array, PyTree]:
        """Values the next token. The view is the actor's state [d]."""
        written = carry[1] + self._summed(previous_action[None])
        left = memory[1] - jnp.tile(written, 2)
        seen = self.state(self.norm(view)) / 2 + self.counts(jnp.append(4 * left, written))
        hidden = nn.relu(self.hidden(nn.relu(seen)))
        pointed, read = self.pointer.step(memory[0], carry[0], previous_action, hidden, allowed)
        out = self.out(hidden)
        return _UNIT * (out[0] + self.traits @ out[1:] / 4 + pointed), (read, written)

    def _summed(self, tokens: Array) -> Array:
        return (tokens >= 0) @ self.traits.take(tokens, axis=0) / _USUAL_TOKENS

    @nn.nowrap
    def first_traits(self, key: Array, embedding: Array, lengths: Sequence[int]) -> Array:
        """For the weight "traits": a 1, the token's length, and a sketch of its embedding [d]."""
        sketch = embedding @ jax.random.normal(key, (embedding.shape[1], self.rank - 2))
        known = jnp.stack([jnp.ones(self.size), jnp.asarray(lengths) / 4], axis=1)
        return jnp.concatenate([known, 0.3 * jax.nn.standardize(sketch, axis=0)], axis=1)
