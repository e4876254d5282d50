"""Sources of batches: pure functions of (step, key), which `fit` compiles with the update."""

from collections.abc import Callable

import jax
from jax import Array
from jax.tree_util import Partial

from jaxseq.types import PyTree

Batches = Callable[[Array, Array], PyTree]


def generated_batches(generate: Callable[[Array], PyTree], batch_size: int) -> Batches:
    """Fresh instances at each step, from a function of a key such as `problem.generate`."""

    def draw(step: Array, key: Array) -> PyTree:
        return jax.vmap(generate)(jax.random.split(key, batch_size))

    return draw


def resampled_batches(instances: PyTree, batch_size: int) -> Batches:
    """Instances drawn with replacement from a fixed set, stacked along a first axis."""

    def draw(instances: PyTree, step: Array, key: Array) -> PyTree:
        rows = jax.random.randint(key, (batch_size,), 0, len(jax.tree.leaves(instances)[0]))
        return jax.tree.map(lambda x: x[rows], instances)

    # As a Partial, the data is an argument of the compiled program and not a constant inside it.
    return Partial(draw, instances)
