"""Sets of points in the plane, padded so that different sizes share a batch."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, DTypeLike

from jaxseq._support.shapes import check_each

_REACHES = (0.5, 1.0, 2.0)


class Points(NamedTuple):
    """One instance, or with a first axis added, a batch.

    Attributes:
        xy: [n, 2]
        mask: [n], False on padding.
    """

    xy: Array
    mask: Array


def stack_points(instances: Sequence[ArrayLike] | np.ndarray) -> Points:
    """Makes a batch of arrays [n_i, 2], padded to the largest: xy [batch, n, 2].

    >>> from jaxseq.problems import stack_points
    >>> stack_points([[[0, 0], [1, 1]], [[2, 2]]]).mask.tolist()
    [[True, True], [True, False]]
    """
    check_each("xy [n, 2]", [(xy,) for xy in instances])
    return Points(*stack_padded(instances, np.float32))


def stack_padded(
    arrays: Iterable[ArrayLike], dtype: DTypeLike, size: int = 0
) -> tuple[Array, Array]:
    """Arrays [n_i, ...] as one [batch, n, ...], padded with 0 to `size` or more; and its mask."""
    parts = [np.asarray(array) for array in arrays]
    sizes = np.array([len(part) for part in parts])
    mask = np.arange(max(size, *sizes)) < sizes[:, None]
    stacked = np.zeros(mask.shape + parts[0].shape[1:], dtype)
    stacked[mask] = np.concatenate(parts)
    return jax.device_put((stacked, mask))


def uniform_points(key: Array, min_size: int, size: int) -> Points:
    """Draws `min_size` to `size` points in the unit square, padded to `size`."""
    xy_key, size_key = jax.random.split(key)
    mask = jnp.arange(size) < jax.random.randint(size_key, (), min_size, size + 1)
    return Points(jax.random.uniform(xy_key, (size, 2)) * mask[:, None], mask)


def norm(vectors: Array, axis: int | None = None) -> Array:
    """Unlike the plain norm's, its gradient is not NaN where two points coincide."""
    import optax  # It is slow to import.

    return optax.safe_norm(vectors, 0.0, axis=axis)


def centered(points: Points) -> Array:
    """Moves and scales, keeping shape, so that the bounding box just fits [-1, 1]²: [n, 2]."""
    real = points.mask[:, None]
    low = jnp.min(points.xy, axis=0, where=real, initial=jnp.inf)
    high = jnp.max(points.xy, axis=0, where=real, initial=-jnp.inf)
    radius = jnp.max(high - low) / 2
    return jnp.where(real, points.xy - (low + high) / 2, 0.0) / jnp.where(radius > 0, radius, 1.0)


def surroundings(points: Points) -> Array:
    """How the other points lie around each one, within each of three reaches: [n, 15].

    For a reach, the others count with a Gaussian weight of their distance. The five figures are
    weighted sums of the cosine and sine of their direction, which tell the side that they are on;
    of those of twice the direction, which tell the line; and of 1, less its sum for even points.
    Reaches are in units of the spacing of as many points on a square grid, so any n looks alike.
    """
    x, y = centered(points).T * jnp.sqrt(jnp.sum(points.mask)) / 2
    mask, places = jnp.asarray(points.mask), jnp.arange(len(x))

    def around(place: Array) -> Array:
        dx, dy, others = x - x[place], y - y[place], mask & (places != place)
        squares = dx**2 + dy**2
        distances = jnp.sqrt(squares + 1e-12)
        cos, sin = dx / distances, dy / distances
        figures = []
        for reach in _REACHES:
            weights = others * jnp.exp(-squares / reach**2) / (2 * reach)
            waves = cos, sin, cos**2 - sin**2, 2 * cos * sin
            figures += [jnp.sum(weights * wave) for wave in waves]
            figures.append(jnp.sum(weights) - jnp.pi * reach / 2)
        return jnp.stack(figures) * mask[place]

    return jax.lax.map(around, places, batch_size=256)  # So that memory grows as n, and not as n².


def square_symmetries(xy: Array) -> Array:
    """Points [n, 2] under each turn and mirroring of the unit square, xy first: [8, n, 2]."""
    x, y = jnp.asarray(xy).T
    pairs = [(a, b) for a in (x, 1 - x) for b in (y, 1 - y)]
    return jnp.stack([jnp.stack(pair[::way], axis=1) for way in (1, -1) for pair in pairs])
