"""The pointer network of Vinyals et al. (2015), with the glimpses of Bello et al. (2016)."""

import itertools
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.batching import platform
from jaxseq._support.shapes import check_shapes
from jaxseq._support.trees import rows
from jaxseq.networks.encoder_decoder import EncoderDecoder, Encoding
from jaxseq.networks.layers import AdditiveAttention, LSTMState
from jaxseq.networks.policy import Policy

_STAGES, _FEWEST_STAGED, _MOST_STAGED = 3, 64, 1000  # On fewer inputs, stages gain nothing.


class PointerMemory(NamedTuple):
    """All that is the same at every decoding step."""

    encoding: Encoding
    outputs: Array  # [n, width], the encoder's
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
        keys = self.pointer.keys(outputs := encoding.outputs)
        glimpse_keys = self.glimpse.keys(outputs) if self.glimpses else None
        return PointerMemory(encoding, outputs, keys, glimpse_keys), state

    def step(
        self,
        memory: PointerMemory,
        carry: LSTMState,
        previous_action: Array,
        view: Array | None,
        allowed: Array,
    ) -> tuple[Array, LSTMState]:
        """Scores the n inputs. A view [d'], if the problem has one, joins the decoder's input."""
        carry = self.lstms.step(memory.encoding, carry, previous_action, view)
        return self._point(*memory[1:], carry[0], allowed), carry

    def unroll(
        self,
        memory: PointerMemory,
        carry: LSTMState,
        previous_actions: Array,
        views: Array | None,
        allowed: Array,
    ) -> tuple[Array, LSTMState]:
        """All steps at once. The decoder never reads what it points at, so it runs first."""
        carries = self.lstms.unroll(memory.encoding, carry, previous_actions, views)
        return self._point(*memory[1:], carries[0], allowed), carries

    def unroll_shrinking(
        self,
        memory: PointerMemory,
        carry: LSTMState,
        previous_actions: Array,
        views: Array | None,
        allowed: Array,
    ) -> tuple[Array, LSTMState]:
        """On a CPU, it attends in stages, each to no more inputs than can still be allowed."""
        steps, n = allowed.shape
        if platform() != "cpu" or not _FEWEST_STAGED <= steps <= n <= _MOST_STAGED:
            return self.unroll(memory, carry, previous_actions, views, allowed)
        carries = self.lstms.unroll(memory.encoding, carry, previous_actions, views)
        order = jnp.argsort(-jnp.sum(allowed, axis=0))
        # As a product, since the gradient of indexing is slower.
        moves = jax.nn.one_hot(order, n, dtype=memory.outputs.dtype)
        parts = jax.tree.map(moves.__matmul__, memory[1:])
        stages = []
        for start, stop in itertools.pairwise(steps * i // _STAGES for i in range(_STAGES + 1)):
            left, now = slice(n - start), slice(start, stop)
            outputs, pointer_keys, glimpse_keys = rows(parts, left)
            seen = carries[0][now], allowed[now, order[left]]
            scores = self._point(outputs, pointer_keys, glimpse_keys, *seen)
            stages.append(scores @ moves[left])
        return jnp.concatenate(stages), carries

    def _point(
        self,
        outputs: Array,
        pointer_keys: Array,
        glimpse_keys: Array | None,
        query: Array,
        allowed: Array,
    ) -> Array:
        advice = "PointerNetwork needs an action for each input; if not, try PointwisePointer"
        shape = f"allowed [{'steps, ' * (query.ndim - 1)}{len(pointer_keys)}]"
        check_shapes(shape, allowed, advice=advice)
        if glimpse_keys is not None:
            for _ in range(self.glimpses):
                query = self.glimpse.glimpse(glimpse_keys, outputs, query, allowed)
        return self.pointer(pointer_keys, query)
