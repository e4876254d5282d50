"""The two baselines of Vinyals et al. (2015), which name an input by a fixed vocabulary."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.networks.encoder_decoder import EncoderDecoder, Encoding
from jaxseq.networks.layers import AdditiveAttention, LSTMState, weight_init
from jaxseq.networks.policy import Policy

_Carry = tuple[LSTMState, Array | None]  # and what attention read at the step before, [width]


class _Memory(NamedTuple):
    encoding: Encoding
    mask: Array  # [n]
    keys: Array | None  # [n, width]


class Seq2SeqLSTM(Policy):
    """The pointer network's two LSTMs, with a dense layer over positions in place of the pointer.

    Its weights fit one number of inputs only.

    Attributes:
        positions: the number of inputs, and so of actions. The end token counts as one.
        width: of every layer.
        attention: blend the encoder's outputs by attention (section 2.2). The blend joins the
            decoder's state to predict, and is fed to the next step.
        init_scale: as in `PointerNetwork`.
    """

    positions: int  # type: ignore[misc]  # The default before it is keyword-only.
    width: int = 128
    attention: bool = False
    init_scale: float | None = None

    @property
    def input_counts(self) -> range:
        """It takes only as many inputs as it has `positions`."""
        return range(self.positions, self.positions + 1)

    def setup(self) -> None:
        self.lstms = EncoderDecoder(self.width, self.init_scale)
        nn.share_scope(self, self.lstms)
        self.blend = AdditiveAttention(self.width, self.init_scale)
        self.output = nn.Dense(self.positions, kernel_init=weight_init(self.init_scale))

    def encode(self, features: Array, mask: Array) -> tuple[_Memory, _Carry]:
        """Reads features [positions, d]."""
        check_shapes(f"the features [{self.positions}, d]", features, advice="")
        encoding, state = self.lstms.encode(features, mask)
        if not self.attention:
            return _Memory(encoding, mask, None), (state, None)
        keys = self.blend.keys(encoding.outputs)
        return _Memory(encoding, mask, keys), (state, jnp.zeros_like(state[0]))

    def step(
        self,
        memory: _Memory,
        carry: _Carry,
        previous_action: Array,
        view: Array | None,
        allowed: Array,
    ) -> tuple[Array, _Carry]:
        """Scores the positions. A view [d'], if the problem has one, joins the decoder's input."""
        state, blended = carry
        if blended is not None:
            view = blended if view is None else jnp.concatenate([view, blended])
        state = self.lstms.step(memory.encoding, state, previous_action, view)
        if memory.keys is None:
            return self.output(state[0]), (state, None)
        blended = self.blend.glimpse(memory.keys, memory.encoding.outputs, state[0], memory.mask)
        return self.output(jnp.concatenate([state[0], blended])), (state, blended)
