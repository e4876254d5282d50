"""The two LSTMs that the pointer network and its baselines have in common."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.networks.layers import LSTM, LoopKernel, LSTMState, homogeneous, weight_init


class Encoding(NamedTuple):
    """What the encoder leaves for every decoding step."""

    inputs: Array  # [n, d + 1]
    input_to_gates: Array  # [d + 1, 4 width]
    start_gates: Array  # [4 width]
    hidden_kernel: LoopKernel
    outputs: Array  # [n, width]


class EncoderDecoder(nn.Module):
    """An LSTM reads the embedded inputs; a second one goes on from there, fed each chosen input."""

    width: int
    init_scale: float | None = None

    def setup(self) -> None:
        init = weight_init(self.init_scale)
        self.embedding = nn.Dense(self.width, use_bias=False, kernel_init=init)
        self.start = self.param("start", init, (1, self.width))
        self.encoder = LSTM(self.width, self.init_scale)
        self.decoder = LSTM(self.width, self.init_scale)
        self.view = nn.Dense(4 * self.width, use_bias=False, kernel_init=init)

    def encode(self, features: Array, mask: Array) -> tuple[Encoding, LSTMState]:
        """Reads features [n, d]. The decoder starts from the encoder's last state."""
        check_shapes("the mask [n], the features [n, d]", mask, features, advice="")
        inputs = homogeneous(features, mask)
        embedding = self.embedding(jnp.eye(inputs.shape[1], dtype=inputs.dtype))
        outputs, state = self.encoder.read(inputs, mask, embedding)
        gates = self.decoder.fold(embedding), self.decoder.fold(self.start)[0]
        return Encoding(inputs, *gates, LoopKernel.of(self.decoder.hidden_kernel), outputs), state

    def step(
        self, encoding: Encoding, state: LSTMState, previous_action: Array, view: Array | None
    ) -> LSTMState:
        """Feeds the decoder the input chosen last, and a view [d'] if there is one."""
        chosen = encoding.inputs[previous_action] @ encoding.input_to_gates
        gate_inputs = jnp.where(previous_action < 0, encoding.start_gates, chosen)
        if view is not None:
            advice = "for a row for each node, take PointwisePointer or AttentionModel"
            check_shapes("the view [d]", view, advice=advice)
            gate_inputs += self.view(view)
        return self.decoder.step(state, gate_inputs, encoding.hidden_kernel)
