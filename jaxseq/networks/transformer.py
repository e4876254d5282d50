"""The encoder layer of the Attention Model."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.batching import INSTANCES
from jaxseq.networks.products import dense
from jaxseq.types import PyTree

NORMALISATIONS = ("batch", "instance", "layer")
_EPSILON, _MOST_LOGIT = 1e-5, 60.0


def linear(width: int, name: str, bias: bool = False) -> nn.Dense:
    """Its weights start uniform in ±1 / √fan-in, as in Kool et al. (2019)."""
    init = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
    return dense(width, use_bias=bias, kernel_init=init, name=name)


def by_head(rows: Array, heads: int) -> Array:
    """Splits [n, width] into [heads, n, width / heads]."""
    return rows.reshape(len(rows), heads, -1).swapaxes(0, 1)


def attend(logits: Array, values: Array, mask: Array) -> Array:
    """Each head's mean of values [heads, n, d] in `mask` [n], for logits [heads, ..., n].

    Logits count as at most ±60, so that the softmax needs no maximum, which is slow on a CPU.
    """

    def head(logits: Array, values: Array) -> Array:
        weights = _exponential(jnp.float32(logits), mask)
        # The gradient of a division would square the sum, and overflow.
        scale = jnp.exp(-jnp.log(jnp.sum(weights, axis=-1, keepdims=True) + 1e-35))
        return (weights.astype(values.dtype) @ values * scale).astype(values.dtype)

    return jax.vmap(head)(logits, values)


@jax.custom_jvp
def _exponential(logits: Array, mask: Array) -> Array:
    return jnp.exp(jnp.where(mask, jnp.clip(logits, -_MOST_LOGIT, _MOST_LOGIT), -jnp.inf))


@_exponential.defjvp
def _through_the_clip(inputs: tuple[Array, Array], tangents: tuple[Array, Array]) -> PyTree:
    weights = _exponential(*inputs)
    return weights, weights * tangents[0]


class EncoderLayer(nn.Module):
    """Attention and then a feed-forward layer, each added to its input and then normalised."""

    heads: int
    hidden: int
    normalisation: str

    @nn.compact
    def __call__(self, nodes: Array, edges: Array, mask: Array, training: bool) -> Array:
        """Maps nodes [n, width] to the same. Edges [kinds, n, n] bias the attention."""
        n, width = nodes.shape
        projected = linear(3 * width, "attention", bias=True)(nodes)
        queries, keys, values = (by_head(x, self.heads) for x in jnp.split(projected, 3, axis=1))
        logits = jnp.einsum("hid,hjd->hij", queries * (self.heads / width) ** 0.5, keys)
        if len(edges):  # At first, from a head that looks everywhere to one that follows the edges.
            spread = jnp.linspace(0.0, 3.0, self.heads)[:, None, None]
            slopes = self.param("slopes", lambda _: jnp.stack([spread] * len(edges)))
            logits += sum(slope * kind for slope, kind in zip(slopes, edges, strict=True))
        read = attend(logits, values, mask).swapaxes(0, 1).reshape(n, width)
        nodes += linear(width, "read", bias=True)(read)
        nodes = self._normalised(nodes, mask, training, "first_norm")
        hidden = nn.relu(linear(self.hidden, "hidden", bias=True)(nodes))
        nodes += linear(width, "output", bias=True)(hidden)
        return self._normalised(nodes, mask, training, "second_norm")

    def _normalised(self, nodes: Array, mask: Array, training: bool, name: str) -> Array:
        if self.normalisation == "layer":
            return nn.LayerNorm(_EPSILON, name=name)(nodes)
        real = (mask | ~jnp.any(mask))[:, None]  # The mean of no inputs would be NaN.
        if self.normalisation == "instance":
            norm = nn.LayerNorm(_EPSILON, reduction_axes=0, use_fast_variance=False, name=name)
            return norm(nodes, mask=real)
        shared = nn.BatchNorm(not training, -1, 0.9, _EPSILON, axis_name=INSTANCES, name=name)
        return shared(nodes, mask=real)
