"""The clipping that the key `clipping` calls adaptive."""

from typing import NamedTuple

import jax.numpy as jnp
import optax
from jax import Array

# The settings of Bahdanau et al.'s code.
_FIRST_NORM, _DECAY, _BURN_IN = 100.0, 0.998, 500


class LogNorms(NamedTuple):
    """Running means of the logarithm of the gradient's norm, and of its square."""

    steps: Array
    mean: Array
    mean_square: Array


def clip_adaptively(most: float) -> optax.GradientTransformation:
    """Clips at one standard deviation above the recent norms' mean, both on a log scale."""

    def update(
        updates: optax.Updates, state: LogNorms, params: optax.Params | None = None
    ) -> tuple[optax.Updates, LogNorms]:
        count, mean, mean_square = state
        learned = jnp.exp(mean + jnp.sqrt(jnp.maximum(mean_square - mean**2, 0)))
        trust = jnp.minimum(count / _BURN_IN, 1)
        limit = jnp.minimum(trust * learned + (1 - trust) * _FIRST_NORM, most)
        norm = jnp.maximum(optax.tree.norm(updates), 1e-30)
        latest = jnp.log(norm), jnp.log(norm) ** 2
        means = optax.incremental_update(latest, (mean, mean_square), 1 - _DECAY)
        return optax.tree.scale(jnp.minimum(limit / norm, 1), updates), LogNorms(count + 1, *means)

    return optax.GradientTransformation(
        lambda _: LogNorms(jnp.int32(0), jnp.float32(0), jnp.float32(0)), update
    )
