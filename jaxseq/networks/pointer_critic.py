"""A Q critic for text that points at the reference's tokens."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.networks.layers import GRU, AdditiveAttention
from jaxseq.networks.policy import Policy

_LONGEST = 4  # Longer runs and higher counts look the same.
_TALLY_SCALE = 4.0  # A tally's weight is near 1, and must get there in a few hundred steps.


class _Memory(NamedTuple):
    tokens: Array  # [m], -1 on padding
    annotations: Array  # [m, 2 width]
    keys: Array  # [m, width]


class _Carry(NamedTuple):
    state: Array  # [width]
    context: Array  # [2 width]
    written: Array  # [m], how often each place's token has been written
    runs: Array  # [m], how many last tokens written equal those just before each place
    steps: Array  # taken so far
    misses: Array  # tokens written that differ from the reference's at their own place


class PointerCritic(Policy):
    """Values each token of the reference by a pointer's score, and all other tokens alike.

    The critic of Bahdanau et al. (2016) has to learn of each word in turn that it is worth more
    where the reference has it. This one learns that once for all words. It knows a written token
    only by the places of the reference that hold it (the selective read of Gu et al., 2016).

    Attributes:
        size: the tokens that it reads and values.
        width: of the embeddings, the GRUs and the attention.
        aligned: for outputs that follow the reference place by place, as in spelling. It also sees
            each place's offset from the one being written, and counts misses and places left.
    """

    size: int  # type: ignore[misc]
    width: int = 48
    aligned: bool = False

    def setup(self) -> None:
        self.embed = nn.Embed(self.size, self.width)
        self.forward, self.backward, self.decoder = (GRU(self.width) for _ in range(3))
        self.facts = nn.Dense(self.width, use_bias=False)
        self.attention = AdditiveAttention(self.width)
        self.query = nn.Dense(self.width)
        self.advantage = nn.Dense(1, kernel_init=nn.initializers.zeros)
        self.value = nn.Dense(1)
        self.tally = nn.Dense(1, use_bias=False, kernel_init=nn.initializers.zeros)

    def encode(self, features: Array, mask: Array) -> tuple[_Memory, _Carry]:
        """Reads the reference's tokens [m], whose padding comes last."""
        words = self.embed(jnp.where(mask, features, 0))
        both = self.forward.read(words, mask), self.backward.read(words, mask, reverse=True)
        annotations, none = jnp.concatenate(both, axis=1), jnp.zeros(len(mask), jnp.int32)
        tokens, keys = jnp.where(mask, features, -1), self.attention.reference(annotations)
        blank = jnp.zeros_like(words[0]), jnp.zeros_like(annotations[0])
        start = _Carry(*blank, none, none, jnp.int32(0), jnp.int32(0))
        return _Memory(tokens, annotations, keys), start

    def step(
        self,
        memory: _Memory,
        carry: _Carry,
        previous_action: Array,
        view: Array | None,
        allowed: Array,
    ) -> tuple[Array, _Carry]:
        """Values the next token. A view [d], such as an actor's state, joins the GRU's input."""
        mask = memory.tokens >= 0
        same = mask & (memory.tokens == previous_action)
        written, runs = carry.written + same, jnp.pad(same * (carry.runs + 1), (1, 0))[:-1]
        offsets = jnp.arange(len(mask)) - carry.steps
        misses = carry.misses + ((carry.steps > 0) & ~jnp.any(same & (offsets == -1)))
        counts = [written, runs, offsets + _LONGEST // 2] if self.aligned else [written, runs]
        facts = jax.nn.one_hot(jnp.clip(jnp.stack(counts, 1), 0, _LONGEST), _LONGEST + 1)
        facts = facts.astype(memory.keys.dtype)
        keys = memory.keys + self.facts(facts.reshape(len(mask), -1))

        read = same @ memory.annotations / jnp.maximum(jnp.sum(same), 1)
        seen = [read, carry.context] if view is None else [read, carry.context, view]
        state = self.decoder.step(carry.state, jnp.concatenate(seen))
        context = self.attention.glimpse(
            self.attention.as_keys(keys), memory.annotations, state, mask
        )

        summary = jnp.concatenate([state, context])
        advantages = mask * self.advantage(jnp.tanh(keys + self.query(summary)))[:, 0]
        values = self.value(summary) + jnp.zeros(self.size).at[memory.tokens].add(advantages)
        if self.aligned:
            values += self.tally(_TALLY_SCALE * jnp.stack([misses, jnp.sum(mask & (offsets > 0))]))
        return values, _Carry(state, context, written, runs, carry.steps + 1, misses)
