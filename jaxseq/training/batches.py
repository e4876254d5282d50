"""Sources of batches: pure functions of (step, key), which `fit` compiles with the update."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxseq._support.trees import rows
from jaxseq.types import PyTree

Batches = Callable[[Array, Array], PyTree]


class Buckets(NamedTuple):
    """Sources whose batches differ in shape. Each step of `fit` draws from one of them.

    Attributes:
        sources: each is compiled once, into the same program.
        shares: [sources], the probability of each.
    """

    sources: tuple[Batches, ...]
    shares: Array


class Strata(NamedTuple):
    """A set of instances, cut into a stretch for each place in a batch."""

    instances: PyTree  # [batch, length, ...]
    offsets: Any  # [batch], how much of its first instance belongs to the stretch before


def generated_batches(generate: Callable[[Array], PyTree], batch_size: int) -> Batches:
    """Fresh instances at each step, from a function of a key such as `problem.generate`."""

    def draw(step: Array, key: Array) -> PyTree:
        return jax.vmap(generate)(jax.random.split(key, batch_size))

    return draw


def resampled_batches(
    instances: PyTree, batch_size: int, augment: Callable[[Array, PyTree], PyTree] | None = None
) -> Batches:
    """Instances drawn with replacement from a fixed set, stacked along a first axis.

    Each place in the batch draws from its own stretch of the set, and every instance is equally
    likely. So a device holds only the stretches of its own places, however many devices there are.
    `augment(key, instance)`, such as `random_symmetry`, is applied to each one drawn.
    """
    count = _count(instances)
    # On a scale where an instance is `batch_size` long, a stretch is `count` long.
    firsts, offsets = np.divmod(np.arange(batch_size, dtype=np.int64) * count, batch_size)
    length = (offsets.max() + count - 1) // batch_size + 1
    members = np.minimum(firsts[:, None] + np.arange(length), count - 1)

    def draw_one(stratum: Strata, key: Array) -> PyTree:
        row_key, augment_key = jax.random.split(key)
        row = (stratum.offsets + jax.random.randint(row_key, (), 0, count)) // batch_size
        instance = rows(stratum.instances, row)
        return instance if augment is None else augment(augment_key, instance)

    def draw(strata: Strata, step: Array, key: Array) -> PyTree:
        return jax.vmap(draw_one)(strata, jax.random.split(key, batch_size))

    # As a Partial, the data is an argument of the compiled program and not a constant inside it.
    return Partial(draw, Strata(rows(jax.device_get(instances), members), np.int32(offsets)))


def bucketed_batches(
    groups: Sequence[PyTree],
    batch_size: int,
    augment: Callable[[Array, PyTree], PyTree] | None = None,
) -> Buckets:
    """Like `resampled_batches`, for sets padded to different lengths. A batch is from one set.

    Every instance is equally likely, and short ones do not pay for the padding of long ones.
    """
    counts = jnp.array([_count(group) for group in groups])
    sources = tuple(resampled_batches(group, batch_size, augment) for group in groups)
    return Buckets(sources, counts / jnp.sum(counts))


def stacked_batches(batches: Batches | Buckets, count: int) -> Batches | Buckets:
    """For `algorithms.sweep`: `count` independent batches at each step, along a new first axis."""
    if isinstance(batches, Buckets):
        sources: tuple = tuple(stacked_batches(source, count) for source in batches.sources)
        return batches._replace(sources=sources)

    def draw(source: Batches, step: Array, key: Array) -> PyTree:
        return jax.vmap(source, (None, 0))(step, jax.random.split(key, count))

    return Partial(draw, batches if isinstance(batches, Partial) else Partial(batches))


def _count(instances: PyTree) -> int:
    return len(jax.tree.leaves(instances)[0])
