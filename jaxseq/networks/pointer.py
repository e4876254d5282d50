"""The pointer network of Vinyals et al. (2015), with the glimpses of Bello et al. (2016)."""

from typing import NamedTuple

import flax.linen as nn
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.networks.encoder_decoder import EncoderDecoder, Encoding
from jaxseq.networks.layers import AdditiveAttention, LSTMState
from jaxseq.networks.policy import Policy


class PointerMemory(NamedTuple):
    """All that is the same at every decoding step."""

    encoding: Encoding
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
        self.lstms = EncoderDecoder(self.width, self.init_scale)
        nn.share_scope(self, self.lstms)
        self.glimpse = AdditiveAttention(self.width, self.init_scale)
        self.pointer = AdditiveAttention(self.width, self.init_scale)

    def encode(self, features: Array, mask: Array) -> tuple[PointerMemory, LSTMState]:
        """Reads features [n, d]. The decoder starts from the encoder's last state."""
        encoding, state = self.lstms.encode(features, mask)
        glimpse_keys = self.glimpse.keys(encoding.outputs) if self.glimpses else None
        return PointerMemory(encoding, self.pointer.keys(encoding.outputs), glimpse_keys), state

    def step(
        self,
        memory: PointerMemory,
        carry: LSTMState,
        previous_action: Array,
        view: Array | None,
        allowed: Array,
    ) -> tuple[Array, LSTMState]:
        """Scores the n inputs. A view [d'], if the problem has one, joins the decoder's input."""
        encoding, pointer_keys, glimpse_keys = memory
        advice = "PointerNetwork needs an action for each input; if not, try PointwisePointer"
        check_shapes(f"allowed [{len(pointer_keys)}]", allowed, advice=advice)
        carry = self.lstms.step(encoding, carry, previous_action, view)
        query = carry[0]
        if glimpse_keys is not None:
            for _ in range(self.glimpses):
                query = self.glimpse.glimpse(glimpse_keys, encoding.outputs, query, allowed)
        return self.pointer(pointer_keys, query), carry
