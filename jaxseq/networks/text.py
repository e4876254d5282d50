"""The actor and the critic of Bahdanau et al. (2016), which are one network."""

from typing import NamedTuple

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.networks.layers import AdditiveAttention
from jaxseq.networks.policy import Policy

_WINDOW, _POSITIONS = 5, 200  # Later positions share the last one's embedding.


class GRU(nn.Module):
    """A GRU with one matrix for its input and one for its state, where Flax's cell has six."""

    width: int

    def setup(self) -> None:
        self.input = nn.Dense(3 * self.width)
        shape = (self.width, 3 * self.width)
        self.hidden_kernel = self.param("hidden_kernel", nn.initializers.lecun_normal(), shape)

    def step(self, state: Array, x: Array) -> Array:
        """Maps a state [width] and an input [d] to the next state."""
        return _gru_step(state, self.input(x), self.hidden_kernel)

    def read(self, xs: Array, mask: Array, reverse: bool = False) -> Array:
        """Maps xs [n, d] to states [n, width], skipping padding."""
        hidden_kernel = self.hidden_kernel

        def read_one(state: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
            state = jnp.where(row[1], _gru_step(state, row[0], hidden_kernel), state)
            return state, state

        zeros = jnp.zeros(self.width, xs.dtype)
        return jax.lax.scan(read_one, zeros, (self.input(xs), mask), reverse=reverse)[1]


def _gru_step(state: Array, gate_inputs: Array, hidden_kernel: Array) -> Array:
    given, recurrent = jnp.split(gate_inputs, 3), jnp.split(state @ hidden_kernel, 3)
    reset, keep = (nn.sigmoid(given[gate] + recurrent[gate]) for gate in range(2))
    return keep * state + (1 - keep) * jnp.tanh(given[2] + reset * recurrent[2])


class TextMemory(NamedTuple):
    """All that is the same at every decoding step."""

    annotations: Array  # [n, d]
    keys: Array  # [n, width]
    mask: Array  # [n]


class Seq2SeqGRU(Policy):
    """An encoder, and a GRU decoder with additive soft attention, over tokens.

    As a critic it reads the reference, and its scores are the values of the tokens.

    Attributes:
        input_size: the tokens that it reads.
        output_size: the tokens that it scores.
        width: of the embeddings, the GRUs and the attention.
        encoder: "bidirectional", two GRUs; or "convolutional", the mean of the word and position
            embeddings over a window of 5 (Ranzato et al., 2015).
    """

    input_size: int  # type: ignore[misc]
    output_size: int  # type: ignore[misc]
    width: int = 256
    encoder: str = "bidirectional"

    def setup(self) -> None:
        if self.encoder not in ("bidirectional", "convolutional"):
            raise ValueError(f"encoder must be bidirectional or convolutional: {self.encoder!r}")
        init = nn.initializers.normal(1.0)
        self.read_tokens = nn.Embed(self.input_size, self.width, embedding_init=init)
        self.positions = nn.Embed(_POSITIONS, self.width, embedding_init=init)
        self.forward, self.backward = GRU(self.width), GRU(self.width)
        self.written_tokens = nn.Embed(self.output_size + 1, self.width, embedding_init=init)
        self.decoder = GRU(self.width)
        self.attention = AdditiveAttention(self.width)
        self.readout = nn.Dense(self.output_size)

    def encode(self, features: Array, mask: Array) -> tuple[TextMemory, tuple[Array, Array]]:
        """Reads tokens [n], whose padding comes last. The carry is the state and the context."""
        chex.assert_equal_shape([features, mask])
        words = self.read_tokens(jnp.where(mask, features, 0))
        if self.encoder == "bidirectional":
            both = self.forward.read(words, mask), self.backward.read(words, mask, reverse=True)
            annotations = jnp.concatenate(both, axis=1)
        else:
            places = jnp.arange(len(mask))
            near = (jnp.abs(places[:, None] - places) <= _WINDOW // 2) & mask
            words += self.positions(jnp.minimum(places, _POSITIONS - 1))
            annotations = near @ words / jnp.maximum(jnp.sum(near, axis=1, keepdims=True), 1)
        memory = TextMemory(annotations, self.attention.keys(annotations), mask)
        return memory, (jnp.zeros_like(words[0]), jnp.zeros_like(annotations[0]))

    def step(
        self,
        memory: TextMemory,
        carry: tuple[Array, Array],
        previous_action: Array,
        view: Array | None,
        allowed: Array,
    ) -> tuple[Array, tuple[Array, Array]]:
        """Scores the next token. A view [d'], such as an actor's state, joins the GRU's input."""
        chex.assert_shape(allowed, (self.output_size,))
        state, context = carry
        seen = [
            self.written_tokens(previous_action + 1),
            context,
            *([] if view is None else [view]),
        ]
        state = self.decoder.step(state, jnp.concatenate(seen))
        context = self.attention.glimpse(memory.keys, memory.annotations, state, memory.mask)
        return self.readout(jnp.concatenate([state, context])), (state, context)
