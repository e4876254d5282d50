"""Has a CPU run a loop of many tiny operations as one piece of machine code.

XLA's runtime otherwise starts each operation by itself, which costs far more than a scalar's work.
"""

from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import Jaxpr, jaxprs_in_params

from jaxseq._support.batching import platform
from jaxseq.types import PyTree

# What XLA can put inside such a kernel. Sorts, scatters, products of matrices and callbacks need
# the runtime, so a function that has one is compiled as usual.
_PLAIN = frozenset(
    """
    abs add and argmax argmin asinh bitcast_convert_type broadcast_in_dim ceil clamp closed_call
    concatenate cond convert_element_type copy custom_jvp_call div dynamic_slice
    dynamic_update_slice eq exp floor gather ge gt integer_pow iota is_finite jit le log log1p lt
    max min mul ne neg not optimization_barrier or pad pow random_bits random_fold_in random_split
    random_unwrap random_wrap reduce_and reduce_max reduce_min reduce_or reduce_sum rem reshape
    round scan select_n shift_left shift_right_arithmetic shift_right_logical sign slice split sqrt
    square squeeze stack stop_gradient sub tanh transpose unstack while xor
    """.split()  # noqa: SIM905
)


def changed_if(condition: Array, change: Callable[[PyTree], PyTree], value: PyTree) -> PyTree:
    """`change(value)` or `value`. XLA runs this loop in place, where a `cond` would often copy."""
    start: tuple[Array | bool, PyTree] = condition, value
    return jax.lax.while_loop(lambda x: x[0], lambda x: (False, change(x[1])), start)[1]


def computed_if(condition: Array, compute: Callable[[], PyTree], otherwise: PyTree) -> PyTree:
    """Off the CPU it is always computed, as `vmap` of a `cond` copies what it reads to each row."""
    if platform() == "cpu":
        return jax.lax.cond(condition, compute, lambda: otherwise)
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), compute(), otherwise)


def pick(array: Array, *index: Array | int, large: int = 220_000) -> Array:
    """`array[index]`, for indices that are known to be in range.

    The arrays that one loop reads and that have under `large` bytes must fit in 256 KiB together.
    """

    def read(array: Array) -> Array:
        return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)

    array = jnp.asarray(array)
    if array.nbytes < large or jax.__version_info__ < (0, 12) or platform() != "cpu":
        return read(array)
    # From jax 0.12 on, two operations that could read large arrays at the same time keep a loop
    # from being one kernel. Those in branches do not count, so this is in one that is always taken.
    shape = jnp.broadcast_shapes(*map(jnp.shape, index)) + array.shape[len(index) :]
    always = jax.lax.optimization_barrier(jnp.bool_(True))
    return jax.lax.cond(always, read, lambda _: jnp.zeros(shape, array.dtype), array)


def as_one_kernel(function: Callable[..., PyTree], *arguments: PyTree) -> PyTree:
    """`function(*arguments)`. Under `vmap` a CPU takes one row after another, which is faster."""
    if platform() != "cpu":
        return function(*arguments)
    traced, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
    consts, leaves = list(map(jnp.asarray, traced.consts)), jax.tree.leaves(arguments)

    def run(consts: list[Array], leaves: list[Array]) -> list[Array]:
        return jax.core.eval_jaxpr(traced.jaxpr, consts, *leaves)

    @jax.jit
    def kernel(*inputs: list[Array]) -> PyTree:
        with set_xla_metadata(xla_cpu_small_call=None, inlineable=None):
            # Before jax 0.12, an argument that the kernel does not read ends the process.
            return run(*inputs), [x[(0,) * x.ndim] + 1 for x in map(_bits, jax.tree.leaves(inputs))]

    def marked(*inputs: list[Array]) -> list[Array]:
        # Or on jax 0.10, an argument that XLA can work out, such as `key(0)`, ends the process.
        inputs = jax.lax.optimization_barrier(inputs)
        with set_xla_metadata(xla_cpu_small_call="true", inlineable="false"):
            found = kernel(*inputs)
        return jax.lax.optimization_barrier(found)[0]

    plain = _PLAIN.issuperset(_primitives(traced.jaxpr)) and all(x.size for x in consts + leaves)
    outputs = (jax.custom_batching.sequential_vmap(marked) if plain else run)(consts, leaves)
    return jax.tree.unflatten(jax.tree.structure(shapes), outputs)


def _bits(x: Array) -> Array:
    return jax.random.key_data(x) if jnp.issubdtype(x.dtype, jax.dtypes.prng_key) else x


def _primitives(jaxpr: Jaxpr) -> Iterator[str]:
    for equation in jaxpr.eqns:
        yield equation.primitive.name
        for inner in jaxprs_in_params(equation.params):
            yield from _primitives(inner)
