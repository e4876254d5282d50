"""The two LSTMs that the pointer network and its baselines have in common."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.networks.layers import LSTM, LSTMState, homogeneous, weight_init
from jaxseq.networks.products import LoopKernel, times


class Encoding(NamedTuple):
    """What the encoder leaves for every decoding step."""

    inputs: Array  # [n, d + 1]
    to_gates: Array  # [d + 3, 4 width], from an input, the start and a 1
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
        gates = self.decoder.fold(jnp.concatenate([embedding, self.start]))
        return Encoding(inputs, gates, LoopKernel.of(self.decoder.hidden_kernel), outputs), state

    def step(
        self, encoding: Encoding, state: LSTMState, previous_action: Array, view: Array | None
    ) -> LSTMState:
        """Feeds the decoder the input chosen last, and a view [d'] if there is one."""
        gate_inputs = self._gate_inputs(encoding, previous_action, view)
        return self.decoder.step(state, gate_inputs, encoding.hidden_kernel)

    def unroll(
        self, encoding: Encoding, state: LSTMState, previous_actions: Array, views: Array | None
    ) -> LSTMState:
        """What `step` gives for each of the previous actions [steps], along a first axis."""
        gate_inputs = self._gate_inputs(encoding, previous_actions, views)
        return self.decoder.unroll(state, gate_inputs, previous_actions >= -1)

    def _gate_inputs(self, encoding: Encoding, actions: Array, views: Array | None) -> Array:
        starting = jnp.expand_dims(actions, -1) < 0
        parts = [
            jnp.where(starting, 0, encoding.inputs[actions]),
            starting,
            jnp.ones_like(starting),
        ]
        gate_inputs = times(jnp.concatenate(parts, axis=-1), encoding.to_gates)
        if views is None:
            return gate_inputs
        advice = "for a row for each node, take PointwisePointer or AttentionModel"
        check_shapes(f"the view [{'steps, ' * jnp.ndim(actions)}d]", views, advice=advice)
        return gate_inputs + self.view(views)
