"""Products with a matrix of weights, with gradients laid out as a CPU computes them fastest."""

from typing import Any, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.batching import platform
from jaxseq.types import PyTree


@jax.custom_jvp
def times(x: Array, kernel: Array) -> Array:
    """`x @ kernel`, for many rows x [..., d]."""
    return x @ kernel


@times.defjvp
def _times_jvp(primals: PyTree, tangents: PyTree) -> tuple[Array, Array]:
    (x, kernel), (dx, dkernel) = primals, tangents
    return times(x, kernel), dx @ kernel + times_tangent(x, dkernel)


def times_tangent(x: Array, dkernel: Array) -> Array:
    """`x @ dkernel`. XLA would merge the gradient's transposes into a much slower product."""
    return x @ (jax.lax.optimization_barrier(dkernel.T).T if platform() == "cpu" else dkernel)


def dense(width: int, **options: Any) -> nn.Dense:
    """Flax's layer, with `times` as its product if it is given rows."""

    def product(x: Array, kernel: Array, *_: Any, **__: Any) -> Array:
        return times(x, kernel) if x.ndim > 1 else x @ kernel

    return nn.Dense(width, dot_general=product, **options)


class LoopKernel(NamedTuple):
    """A matrix that a loop multiplies by, with the transpose that the loop's gradient needs.

    Left to itself, XLA transposes it again at every step, which took a quarter of a CPU's time.
    """

    matrix: Array
    transposed: Array

    @classmethod
    def of(cls, matrix: Array) -> Self:
        """Call this outside the loop."""
        return cls(matrix, matrix.T)


@jax.custom_jvp
def times_in_loop(x: Array, kernel: LoopKernel) -> Array:
    """`x @ kernel.matrix`, for one row [d]."""
    return x @ kernel.matrix


@times_in_loop.defjvp
def _times_in_loop_jvp(primals: PyTree, tangents: PyTree) -> tuple[Array, Array]:
    (x, kernel), (dx, dkernel) = primals, tangents
    moved = jnp.einsum("i,ji->j", dx, kernel.transposed) + x @ dkernel.matrix
    return times_in_loop(x, kernel), moved
