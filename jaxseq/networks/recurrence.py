"""The loop of a recurrent cell, whose gradient keeps all that it can out of the loop."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.batching import steps_per_trip
from jaxseq.networks.products import times_tangent
from jaxseq.types import PyTree

# Maps a state, a step's input and `state[0] @ kernel` to the next state. It has no weights.
Cell = Callable[[tuple[Array, ...], Array, Array], tuple[Array, ...]]


def recur(cell: Cell, state: PyTree, inputs: Array, mask: Array, kernel: Array) -> PyTree:
    """The state after each of inputs [n, d]. Where `mask` [n] is False, the state stays."""
    return _recur(functools.partial(_masked, cell), state, inputs, kernel, mask)[0]


def _masked(cell: Cell, real: Array, state: PyTree, x: Array, product: Array) -> PyTree:
    return jax.tree.map(functools.partial(jnp.where, real), cell(state, x, product), state)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _recur(cell: Callable, state: PyTree, inputs: Array, kernel: Array, mask: Array) -> PyTree:
    def advance(state: PyTree, row: tuple[Array, Array]) -> PyTree:
        state = cell(row[0], state, row[1], product := state[0] @ kernel)
        return state, (state, product)

    return jax.lax.scan(advance, state, (mask, inputs), unroll=steps_per_trip())[1]


@_recur.defjvp
def _recur_jvp(cell: Callable, primals: PyTree, tangents: PyTree) -> PyTree:
    """The kernel's gradient is one product after the loop, and the gates are computed again."""
    (first, inputs, kernel, mask), (dfirst, dinputs, dkernel, _) = primals, tangents
    states, products = found = _recur(cell, *primals)
    before = jax.tree.map(lambda x, rest: jnp.concatenate([x[None], rest[:-1]]), first, states)
    transposed = kernel.T  # Or XLA would transpose it at every step.

    @functools.partial(jax.checkpoint, prevent_cse=False)
    def advance(dstate: PyTree, row: PyTree) -> PyTree:
        real, point, (dx, dproduct) = row
        dproduct += jnp.einsum("i,ji->j", dstate[0], transposed)
        dstate = jax.jvp(functools.partial(cell, real), point, (dstate, dx, dproduct))[1]
        return dstate, (dstate, dproduct)

    rows = mask, (before, inputs, products), (dinputs, times_tangent(before[0], dkernel))
    return found, jax.lax.scan(advance, dfirst, rows, unroll=steps_per_trip())[1]
