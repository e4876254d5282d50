"""Llama, SmolLM2 and Qwen2: a decoder alone, with rotary positions (Touvron et al., 2023)."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq.networks.language import LanguageModel, Memory, Pairs, Shapes, masked, stack_of
from jaxseq.networks.policy import Cached
from jaxseq.types import Params


class Llama(LanguageModel):  # type: ignore[misc]
    """A `LanguageModel` that continues its prompt.

    Attributes:
        theta: the base of the rotations' wavelengths.
        stretch: Llama 3's scaling of them, if any: its factor, its low and its high frequency
            factor, and the context that it was first trained on.
        biased: queries, keys and values have biases, as in Qwen2.
    """

    activation: str = "silu"
    gated: bool = True
    theta: float = 10_000.0
    stretch: tuple[float, ...] = ()
    biased: bool = False

    @nn.nowrap
    def shapes(self) -> Shapes:
        """Of each weight in "base"."""
        shapes = super().shapes()
        biased = "qkv" if self.biased else ""
        return shapes | {f"decoder_{x}_bias": shapes[f"decoder_{x}"][::2] for x in biased}

    def encode(self, features: tuple[Array, Array], mask: Array) -> tuple[Memory, Cached]:
        """Caches the prompt but for its last token, which the first step reads."""
        weights, places = self._weights(), jnp.cumsum(mask) - 1
        carry = self._first_carry(features, mask, weights["final_norm"])
        tokens, before = jnp.where(mask, features[0], 0), mask & (places < places[-1])
        x, bias = (
            weights["embedding"].take(tokens, axis=0),
            masked(mask & (places <= places[:, None])),
        )
        _, pairs = self._stack(stack_of(weights, "decoder_"), x, places, bias)
        return Memory(pairs, before, jnp.sum(tokens, where=~before)), carry

    def _decoder(
        self, weights: Params, memory: Memory, x: Array, places: Array, seen: Array, earlier: list
    ) -> tuple[Array, Pairs]:
        prompt = jnp.broadcast_to(memory.mask, (len(x), len(memory.mask)))
        bias = masked(jnp.concatenate([prompt, seen <= places[:, None]], axis=1))
        layers, places = stack_of(weights, "decoder_"), places + jnp.sum(memory.mask)
        return self._stack(layers, x, places, bias, [memory.pairs, *earlier])

    def _placed(self, q: Array, k: Array, places: Array) -> Pairs:
        rates = self.theta ** (-np.arange(0, self.head_width, 2) / self.head_width)
        if self.stretch:
            factor, low, high, context = self.stretch
            kept = np.clip((context * rates / (2 * np.pi) - low) / (high - low), 0, 1)
            rates *= kept + (1 - kept) / factor
        angles = places[:, None] * rates.astype(np.float32)
        cos, sin = jnp.cos(angles).astype(q.dtype), jnp.sin(angles).astype(q.dtype)

        def turned(x: Array) -> Array:
            a, b = jnp.split(x, 2, axis=-1)
            return jnp.concatenate([a * cos - b * sin, b * cos + a * sin], axis=-1)

        return turned(q) * self.head_width**-0.5, turned(k)
