"""T5 and Flan-T5 (Raffel et al., 2020): an encoder, and a decoder that attends to it."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq.networks.language import LanguageModel, Memory, Pairs, Shapes, masked, stack_of
from jaxseq.networks.policy import Cached
from jaxseq.types import Params


class T5(LanguageModel):  # type: ignore[misc]
    """A `LanguageModel` with an encoder, in which attention has a learned bias for each distance.

    Attributes:
        encoder_layers: as `layers` are the decoder's.
        buckets: of distances.
        max_distance: all from here on share the last bucket.
        scaled: the last states are divided by the root of the width, as in the first T5.
        start: the token that the decoder reads first.
    """

    encoder_layers: int = 2
    buckets: int = 32
    max_distance: int = 128
    scaled: bool = True
    start: int = 0

    @nn.nowrap
    def shapes(self) -> Shapes:
        """Of each weight in "base". "memory_k" and "memory_v" map the encoder's output."""
        shapes = super().shapes() | self._layer_shapes("encoder_", self.encoder_layers)
        shapes |= {f"decoder_cross_{x}": shapes[f"decoder_{x}"] for x in "qo"}
        shapes |= {f"memory_{x}": shapes[f"decoder_{x}"] for x in "kv"}
        shapes |= {"decoder_cross_norm": (self.layers, self.width), "source_norm": (self.width,)}
        return shapes | dict.fromkeys(("source_places", "own_places"), (self.buckets, self.heads))

    def encode(self, features: tuple[Array, Array], mask: Array) -> tuple[Memory, Cached]:
        """Runs the encoder, and maps its output to each decoder layer's keys and values."""
        weights, places = self._weights(), jnp.cumsum(mask) - 1
        carry = self._first_carry(features, mask, weights["final_norm"])
        ahead, half = places - places[:, None], self.buckets // 2
        buckets = half * (ahead > 0) + self._bucket(jnp.abs(ahead), half)
        bias = masked(mask, weights["source_places"].T[:, buckets])
        x = weights["embedding"].take(jnp.where(mask, features[0], 0), axis=0)
        x, _ = self._stack(stack_of(weights, "encoder_"), x, places, bias)
        x = self._normed(x, weights["source_norm"])
        pairs = jax.lax.map(
            lambda layer: (self._heads(layer, "k", x), self._heads(layer, "v", x)),
            stack_of(weights, "memory_"),
        )
        return Memory(pairs, mask, jnp.int32(self.start)), carry

    def _decoder(
        self, weights: Params, memory: Memory, x: Array, places: Array, seen: Array, earlier: list
    ) -> tuple[Array, Pairs]:
        behind = places[:, None] - seen
        bias = masked(behind >= 0, weights["own_places"].T[:, self._bucket(behind, self.buckets)])
        return self._stack(stack_of(weights, "decoder_"), x, places, bias, earlier, memory)

    def _to_score(self, states: Array) -> Array:
        return states * self.width**-0.5 if self.scaled else states

    def _bucket(self, distances: Array, buckets: int) -> Array:
        """Half of the buckets hold one distance each, and the rest widen geometrically."""
        exact, every = buckets // 2, np.arange(self.max_distance + 1)
        share = np.log(np.maximum(every, exact) / exact) / np.log(self.max_distance / exact)
        far = np.minimum(exact + (share * (buckets - exact) + 1e-9).astype(int), buckets - 1)
        table = jnp.asarray(np.where(every < exact, every, far))
        return table[jnp.clip(distances, 0, self.max_distance)]
