"""Sources of batches: pure functions of (step, key), which `fit` compiles with the update."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial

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


def generated_batches(generate: Callable[[Array], PyTree], batch_size: int) -> Batches:
    """Fresh instances at each step, from a function of a key such as `problem.generate`."""

    def draw(step: Array, key: Array) -> PyTree:
        return jax.vmap(generate)(jax.random.split(key, batch_size))

    return draw


def resampled_batches(
    instances: PyTree, batch_size: int, augment: Callable[[Array, PyTree], PyTree] | None = None
) -> Batches:
    """Instances drawn with replacement from a fixed set, stacked along a first axis.

    `augment(key, instance)`, such as `random_symmetry`, is applied to each one drawn.
    """

    def draw(instances: PyTree, step: Array, key: Array) -> PyTree:
        rows_key, augment_key = jax.random.split(key)
        rows = jax.random.randint(rows_key, (batch_size,), 0, _count(instances))
        batch = jax.tree.map(lambda x: x[rows], instances)
        if augment is None:
            return batch
        return jax.vmap(augment)(jax.random.split(augment_key, batch_size), batch)

    # As a Partial, the data is an argument of the compiled program and not a constant inside it.
    return Partial(draw, instances)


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


def _count(instances: PyTree) -> int:
    return len(jax.tree.leaves(instances)[0])
