"""The actor and the critic of Bahdanau et al. (2016), which are one network."""

from typing import Any, NamedTuple, Self

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxseq._support.batching import steps_per_trip
from jaxseq._support.shapes import check_shapes
from jaxseq.networks.layers import (
    GRU,
    AdditiveAttention,
    homogeneous,
    uniform_or_lecun,
    weight_init,
)
from jaxseq.networks.policy import Policy
from jaxseq.types import PyTree

_WINDOW, _POSITIONS = 5, 200  # Later positions share the last one's embedding.
Carry = tuple[Array, Array]  # the decoder's state and its context


class TextMemory(NamedTuple):
    """All that is the same at every decoding step."""

    annotations: Array  # [n, d]
    keys: Array  # [n, width]
    mask: Array  # [n]
    bias: Array | None  # [1], of every score


def summed_annotations(memory: TextMemory) -> Array:
    """[d + 1]: with their count. The bias of the authors' spelling critic reads the actor's."""
    return jnp.sum(homogeneous(memory.annotations, memory.mask), axis=0, where=memory.mask[:, None])


class Seq2SeqGRU(Policy):
    """An encoder, and a GRU decoder with additive soft attention, over tokens.

    As a critic it reads the reference, and its scores are the values of the tokens.

    Attributes:
        input_size: the tokens that it reads.
        output_size: the tokens that it scores.
        width: of the embeddings, the GRUs and the attention.
        encoder: "bidirectional", two GRUs; or "convolutional", the mean of the word and position
            embeddings over a window of 5 (Ranzato et al., 2015).
        readout: "linear", of the state and the context, as in the paper; or "tied", a layer of
            `width` that is multiplied by the output's embeddings (Press and Wolf, 2017), which
            costs a third as much for each word of the vocabulary.
        hidden: ReLU units whose output joins the state and the context before the readout. The
            paper has none.
        init_scale: weights start uniform in ± this (0.05 in the authors' code), or if None, scaled
            by fan-in.
        input_bias: add to every score the sum of a linear function of the annotations. A
            softmax would not notice it.
    """

    input_size: int  # type: ignore[misc]
    output_size: int  # type: ignore[misc]
    width: int = 256
    encoder: str = "bidirectional"
    readout: str = "linear"
    hidden: int = 0
    init_scale: float | None = None
    input_bias: bool = False

    def setup(self) -> None:
        if self.encoder not in ("bidirectional", "convolutional"):
            raise ValueError(f"encoder must be bidirectional or convolutional: {self.encoder!r}")
        if self.readout not in ("linear", "tied"):
            raise ValueError(f"readout must be linear or tied: {self.readout!r}")
        scale, kernel_init = self.init_scale or None, uniform_or_lecun(self.init_scale)
        unit = self.width**-0.5  # Undone by `_embed`.
        init = weight_init(scale * unit) if scale else nn.initializers.normal(unit)
        self.read_tokens = nn.Embed(self.input_size, self.width, embedding_init=init)
        self.positions = nn.Embed(_POSITIONS, self.width, embedding_init=init)
        self.forward, self.backward = GRU(self.width, scale), GRU(self.width, scale)
        self.written_tokens = nn.Embed(self.output_size + 1, self.width, embedding_init=init)
        self.decoder = GRU(self.width, scale)
        self.attention = AdditiveAttention(self.width, scale)
        self.deep = nn.Dense(self.hidden, kernel_init=kernel_init)
        outputs = self.width if self.readout == "tied" else self.output_size
        self.output = nn.Dense(outputs, kernel_init=kernel_init)
        self.summand = nn.Dense(1, kernel_init=kernel_init)
        if self.readout == "tied":
            self.bias = self.param("bias", nn.initializers.zeros, (self.output_size,))

    def encode(self, features: Array, mask: Array) -> tuple[TextMemory, Carry]:
        """Reads tokens [n], whose padding comes last."""
        check_shapes("the mask [n], the features [n]", mask, features, advice="")
        words = self._embed(self.read_tokens, jnp.where(mask, features, 0))
        if self.encoder == "bidirectional":
            both = self.forward.read(words, mask), self.backward.read(words, mask, reverse=True)
            annotations = jnp.concatenate(both, axis=1)
        else:
            places = jnp.arange(len(mask))
            near = (jnp.abs(places[:, None] - places) <= _WINDOW // 2) & mask
            words += self._embed(self.positions, jnp.minimum(places, _POSITIONS - 1))
            counts = jnp.maximum(jnp.sum(near, axis=1, keepdims=True), 1)
            annotations = near.astype(words.dtype) @ words / counts
        bias = None
        if self.input_bias:
            bias = jnp.sum(self.summand(annotations), axis=0, where=mask[:, None])
        memory = TextMemory(annotations, self.attention.keys(annotations), mask, bias)
        return memory, (jnp.zeros_like(words[0]), jnp.zeros_like(annotations[0]))

    def step(
        self,
        memory: TextMemory,
        carry: Carry,
        previous_action: Array,
        view: Array | None,
        allowed: Array,
    ) -> tuple[Array, Carry]:
        """Scores the next token. A view [d'], such as an actor's state, joins the GRU's input."""
        check_shapes(f"allowed [{self.output_size}]", allowed, advice="that is the output_size")
        word = self._embed(self.written_tokens, previous_action + 1)
        carry = self._advance(memory, carry, word, view)
        return self._scores(memory, carry), carry

    def unroll(
        self,
        memory: TextMemory,
        carry: Carry,
        previous_actions: Array,
        views: Array | None,
        allowed: Array,
    ) -> tuple[Array, Carry]:
        """All steps at once, for `replay`. Nothing of the vocabulary's size is inside the loop."""

        def advance(network: Self, carry: Carry, seen: PyTree) -> tuple[Carry, Carry]:
            carry = network._advance(memory, carry, *seen)
            return carry, carry

        words = self._embed(self.written_tokens, previous_actions + 1)
        options: Any = {"check_constancy_invariants": False, "unroll": steps_per_trip()}
        loop = nn.scan(advance, variable_broadcast="params", **options)
        carries = loop(self, carry, (words, views))[1]
        return self._scores(memory, carries), carries

    def _embed(self, table: nn.Embed, tokens: Array) -> Array:
        """The tables are small in scale, so that a step of the optimiser moves a rare word far."""
        return self.width**0.5 * table(tokens)

    def _advance(self, memory: TextMemory, carry: Carry, word: Array, view: Array | None) -> Carry:
        state, context = carry
        seen = [word, context] if view is None else [word, context, view]
        state = self.decoder.step(state, jnp.concatenate(seen))
        return state, self.attention.glimpse(memory.keys, memory.annotations, state, memory.mask)

    def _scores(self, memory: TextMemory, carry: Carry) -> Array:
        seen = jnp.concatenate(carry, axis=-1)
        if self.hidden:
            seen = jnp.concatenate([seen, nn.relu(self.deep(seen))], axis=-1)
        scores = self.output(seen)
        if self.readout == "tied":
            scores = scores @ self.written_tokens.embedding[1:].T + self.bias
        return scores if memory.bias is None else scores + memory.bias
