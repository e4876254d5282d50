"""A policy that points at the right spelling of a word."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxseq.networks.policy import Policy
from jaxseq.problems.text.typos import SYMBOLS


class SpellingPointer(Policy):
    """For `problems.Typos`. It reads each spelling's letters beside the typed ones, and its facts.

    Row 0 aligns the typed word with itself, so there the same layers judge whether an unknown word
    looks like a real one.

    Attributes:
        width: of the two layers over the letters, each of which sees three neighbouring columns.
        certainty: outside training, the typed word wins unless a spelling is at least so probable.
    """

    width: int = 48
    certainty: float = 0.8

    @nn.compact
    def encode(self, features: tuple[Array, Array], mask: Array) -> tuple[Array, None]:
        """Scores the spellings [n], from their letters [n, columns, 2] and facts [n, d]."""
        letters, facts = features
        real = letters[..., :1] > 0
        symbols = nn.one_hot(letters, SYMBOLS).reshape(*letters.shape[:2], -1)
        changed = letters[..., :1] != letters[..., 1:]
        columns = nn.Dense(self.width)(jnp.concatenate([symbols, changed], axis=-1)) * real
        for _ in range(2):
            padded = jnp.pad(columns, ((0, 0), (1, 1), (0, 0)))
            window = jnp.concatenate([padded[:, :-2], columns, padded[:, 2:]], axis=-1)
            columns += nn.relu(nn.Dense(self.width)(window)) * real
        pooled = [jnp.sum(columns * x, axis=1) / 4 for x in (changed, ~changed)]
        hidden = jnp.concatenate([*pooled, jnp.float32(facts)], axis=-1)
        for _ in range(2):
            hidden = nn.relu(nn.Dense(2 * self.width)(hidden))
        return nn.Dense(1, use_bias=False)(hidden)[:, 0], None

    def step(
        self, memory: Array, carry: None, previous_action: Array, view: None, allowed: Array
    ) -> tuple[Array, None]:
        """The scores of `encode`, with the typed word's raised above all where it is in doubt."""
        if self.is_training():
            return memory, None
        unsure = jnp.max(nn.softmax(memory, where=allowed)) < self.certainty
        return memory.at[0].set(jnp.where(unsure, jnp.max(memory) + 1, memory[0])), None
