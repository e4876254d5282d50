"""The pointer network of Vinyals et al. (2015), with the glimpses of Bello et al. (2016)."""

from typing import NamedTuple

import chex
import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxseq.networks.layers import LSTM, AdditiveAttention, LSTMState, homogeneous, weight_init
from jaxseq.networks.policy import Policy


class PointerMemory(NamedTuple):
    """All that is the same at every decoding step."""

    inputs: Array  # [n, d + 1]
    input_to_gates: Array  # [d + 1, 4 width]
    start_gates: Array  # [4 width]
    encoded: Array  # [n, width]
    pointer_keys: Array  # [n, width]
    glimpse_keys: Array | None  # [n, width]


class PointerNetwork(Policy):
    """An LSTM reads the inputs; a second one, fed each choice, points at the next by attention.

    Attributes:
        width: of the embedding, both LSTMs and the attention.
        glimpses: how often the query is replaced by an attention-weighted mean of the encoder's
            outputs before it points. All glimpses share their weights.
        init_scale: weights start uniform in ± this (0.08 in the papers), or if None, scaled by
            fan-in, which learns much sooner.
    """

    width: int = 128
    glimpses: int = 1
    init_scale: float | None = None

    def setup(self) -> None:
        init = weight_init(self.init_scale)
        self.embedding = nn.Dense(self.width, use_bias=False, kernel_init=init)
        self.start = self.param("start", init, (1, self.width))
        self.encoder = LSTM(self.width, self.init_scale)
        self.decoder = LSTM(self.width, self.init_scale)
        self.view = nn.Dense(4 * self.width, use_bias=False, kernel_init=init)
        self.glimpse = AdditiveAttention(self.width, self.init_scale)
        self.pointer = AdditiveAttention(self.width, self.init_scale)

    def encode(self, features: Array, mask: Array) -> tuple[PointerMemory, LSTMState]:
        """Reads features [n, d]. The decoder starts from the encoder's last state."""
        chex.assert_shape(features, (len(mask), None))
        inputs = homogeneous(features, mask)
        embedding = self.embedding(jnp.eye(inputs.shape[1], dtype=inputs.dtype))
        encoded, state = self.encoder.read(inputs, mask, embedding)
        memory = PointerMemory(
            inputs=inputs,
            input_to_gates=self.decoder.fold(embedding),
            start_gates=self.decoder.fold(self.start)[0],
            encoded=encoded,
            pointer_keys=self.pointer.keys(encoded),
            glimpse_keys=self.glimpse.keys(encoded) if self.glimpses else None,
        )
        return memory, state

    def step(
        self,
        memory: PointerMemory,
        carry: LSTMState,
        previous_action: Array,
        view: Array | None,
        allowed: Array,
    ) -> tuple[Array, LSTMState]:
        """Scores the n inputs. A view [d'], if the problem has one, joins the decoder's input."""
        chex.assert_shape(allowed, (len(memory.inputs),))
        chosen = memory.inputs[previous_action] @ memory.input_to_gates
        gate_inputs = jnp.where(previous_action < 0, memory.start_gates, chosen)
        if view is not None:
            gate_inputs += self.view(view)
        carry = self.decoder.step(carry, gate_inputs)
        query = carry[0]
        if memory.glimpse_keys is not None:
            for _ in range(self.glimpses):
                query = self.glimpse.glimpse(memory.glimpse_keys, memory.encoded, query, allowed)
        return self.pointer(memory.pointer_keys, query), carry
