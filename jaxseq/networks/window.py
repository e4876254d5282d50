"""Policies that read a `problems.Window` afresh at each step, and keep no state."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.networks.policy import Stateless
from jaxseq.problems import Window


class WindowPointer(Stateless):
    """A Transformer over a window's tokens, whose attention falls with a power of the distance.

    Attributes:
        width: of a token.
        layers: each has attention, and a hidden layer of twice the width.
        heads: must divide the width.
    """

    width: int = 64
    layers: int = 4
    heads: int = 4

    @nn.compact
    def step(
        self, memory: None, carry: None, previous_action: Array, view: Window, allowed: Array
    ) -> tuple[Array, None]:
        """Scores each token."""
        import chex  # It is slow to import.

        check_shapes("allowed [tokens], the view's mask [tokens]", allowed, view.mask)
        chex.assert_is_divisible(self.width, self.heads)
        tokens = nn.Dense(self.width, name="embed")(view.features)
        for layer in range(self.layers):
            tokens = _Layer(self.heads, name=f"layer_{layer}")(tokens, view)
        return nn.Dense(1, use_bias=False, name="score")(_normalised(tokens))[:, 0], None


class _Layer(nn.Module):
    heads: int

    @nn.compact
    def __call__(self, tokens: Array, view: Window) -> Array:
        (count, width), kinds = tokens.shape, len(view.distances)

        def first_powers(_: Array) -> Array:
            """From a head that looks everywhere to one that looks next door."""
            kind = nn.one_hot(jnp.arange(self.heads) % kinds, kinds)
            return jnp.linspace(0.0, 3.0, self.heads)[:, None] * kind

        powers, seen = self.param("powers", first_powers), _normalised(tokens)
        queries, keys, values = (
            nn.Dense(width, use_bias=name == "query", name=name)(seen).reshape(
                count, self.heads, -1
            )
            for name in ("query", "key", "value")
        )
        logits = jnp.einsum("ihd,jhd->hij", queries, keys) * (self.heads / width) ** 0.5
        logits -= sum(powers[:, kind, None, None] * view.distances[kind] for kind in range(kinds))
        attention = nn.softmax(jnp.where(view.mask, jnp.float32(logits), -1e9)).astype(values.dtype)
        read = jnp.einsum("hij,jhd->ihd", attention, values).reshape(count, width)
        tokens += nn.Dense(width, use_bias=False, name="read")(read)
        hidden = nn.relu(nn.Dense(2 * width, name="hidden")(_normalised(tokens)))
        return tokens + nn.Dense(width, use_bias=False, name="output")(hidden)


def _normalised(tokens: Array) -> Array:
    return tokens * (jnp.mean(tokens**2, axis=1, keepdims=True) + 1e-6) ** -0.5


class NearestNeighbour(Stateless):
    """The control for a `WindowPointer`: no weights, and the nearer to token 0 the likelier.

    Attributes:
        power: a token's probability falls with this power of its distance.
    """

    power: float = 6.0

    def step(
        self, memory: None, carry: None, previous_action: Array, view: Window, allowed: Array
    ) -> tuple[Array, None]:
        """Scores each token."""
        return -self.power * view.distances[0, 0], None
