"""Runs a function of one instance over a batch: shared among devices, in cache-sized chunks.

The devices are those of the mesh in force (`jax.set_mesh`), if it has an axis named "batch".
Neither the devices nor the chunks change a result beyond rounding.
"""

import contextlib
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import AbstractMesh, AxisType, Mesh, PartitionSpec

from jaxseq._support.memory import parts_that_fit
from jaxseq.types import Params, PyTree

AXIS = "batch"
INSTANCES = "instances"  # Names the axis of a chunk that is differentiated, for batch norm.
_CPU_INSTANCES, _CPU_EPISODES = 16, 128  # The most of each in a chunk.
_CPU_INPUTS = 64  # Of larger instances, half as many fit the cache.
_CPU_SCORES = 1600  # Episodes times inputs: their attention then takes under a megabyte.


def platform() -> str:
    """Of the devices that new work is for, such as "cpu": the default device's, or the mesh's."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined, unused-ignore]
    chosen = chosen or jax.sharding.get_abstract_mesh().abstract_device
    return getattr(chosen, "platform", chosen) or jax.default_backend()


def on_host() -> contextlib.AbstractContextManager:
    """Sends this thread's work to the host's cores, unless the user's JAX_PLATFORMS has none."""
    if "cpu" not in (jax.config.jax_platforms or "cpu"):  # type: ignore[attr-defined, unused-ignore]
        return contextlib.nullcontext()
    return jax.default_device(jax.local_devices(backend="cpu")[0])


def batch_mesh(all_hosts: bool = False) -> Mesh:
    """Returns a mesh that shares a batch among this host's devices, or among those of all."""
    devices = jax.devices() if all_hosts else jax.local_devices(backend=platform())
    return Mesh(np.array(devices), (AXIS,), axis_types=(AxisType.Auto,))


def compiler_options() -> dict[str, str | int] | None:
    """For an outermost `jit`: a CPU uses its widest vectors."""
    if platform() != "cpu":
        return None
    options: dict[str, str | int] = {"xla_cpu_prefer_vector_width": 512}
    if jax.__version_info__ < (0, 11):  # Its library of kernels is very slow at some sums.
        options["xla_cpu_experimental_ynn_fusion_type"] = "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"
    return options


def steps_per_trip() -> int:
    """How far to unroll a loop of small steps. An accelerator then launches fewer kernels."""
    return 1 if platform() == "cpu" else 5


def default_chunk_size(episodes_per_instance: int = 1, inputs: int = 1) -> int | None:
    """Instances to run at once: few enough for a CPU's cache, and elsewhere all that fit (None)."""
    if platform() != "cpu":
        return None
    instances = _CPU_INSTANCES if inputs <= _CPU_INPUTS else _CPU_INSTANCES // 2
    return max(1, min(instances, _CPU_EPISODES // episodes_per_instance))


def default_sample_chunk_size(inputs: int) -> int | None:
    """Like `default_chunk_size`, for episodes that share one encoded instance of this size."""
    if platform() != "cpu":
        return None
    return max(1, min(_CPU_EPISODES, _CPU_SCORES // inputs))


def as_own(tree: PyTree) -> PyTree:
    """Gives arrays that a mapped function closes over the type that one device's own have."""

    def retyped(x: Array) -> Array:
        is_key = jnp.issubdtype(jnp.result_type(x), jax.dtypes.prng_key)
        return x if is_key else x * jnp.ones((), jnp.result_type(x))  # XLA drops this product.

    return jax.tree.map(retyped, tree)


def map_batch(
    function: Callable[[Params, PyTree], PyTree],
    params: Params,
    batch: PyTree,
    chunk_size: int | None,
) -> PyTree:
    """Returns `function(params, instance)` for each instance, stacked along a first axis."""

    def run_chunk(params: Params, chunk: PyTree, _: Array) -> tuple[None, PyTree]:
        return None, jax.vmap(function, (None, 0))(params, chunk)

    return _over_chunks(run_chunk, params, batch, chunk_size)[1]


def map_weights(function: Callable[..., PyTree], *stacked: PyTree) -> PyTree:
    """Like `vmap`, for arguments that hold a set of weights for each row.

    A CPU takes one row at a time, since its batched matrix products are slow. An accelerator takes
    as many as fit its memory.
    """
    together = None
    if platform() != "cpu":
        if (parts := parts_that_fit(jax.vmap(function), *stacked)) == 1:
            return jax.vmap(function)(*stacked)
        together = max(1, len(jax.tree.leaves(stacked)[0]) // parts)
    return jax.lax.map(lambda row: function(*row), stacked, batch_size=together)


def mean_gradient(
    loss: Callable[[Params, PyTree], tuple[Array, PyTree]],
    params: Params,
    batch: PyTree,
    chunk_size: int | None,
) -> tuple[Params, PyTree]:
    """Differentiates the batch's mean loss, holding the activations of one chunk at a time.

    Args:
        loss: maps (params, one instance) to a scalar and any auxiliary output.
        params: what to differentiate.
        batch: instances, stacked along a first axis.
        chunk_size: instances that a device runs at once; None for as many as fit its memory.

    Returns:
        The gradient, and the auxiliary outputs stacked along a first axis.
    """

    def chunk_loss(params: Params, chunk: PyTree, weights: Array) -> tuple[Array, PyTree]:
        losses, aux = jax.vmap(loss, (None, 0), axis_name=INSTANCES)(params, chunk)
        return jnp.sum(weights * losses), aux

    return _over_chunks(jax.grad(chunk_loss, has_aux=True), params, batch, chunk_size)


def _over_chunks(
    run_chunk: Callable[[Params, PyTree, Array], tuple[PyTree, PyTree]],
    params: Params,
    batch: PyTree,
    chunk_size: int | None,
) -> tuple[PyTree, PyTree]:
    """Sums the first output of `run_chunk(params, chunk, weights)` and concatenates the second.

    An instance weighs 1 / batch size. A batch that does not divide evenly is filled up with
    repeats that weigh nothing, and their outputs are dropped.
    """
    size = jax.tree.leaves(batch)[0].shape[0]
    mesh = jax.sharding.get_abstract_mesh()
    devices = mesh.shape[AXIS] if AXIS in mesh.auto_axes else 1
    share = -(-size // devices)
    # Tracing `run_chunk` for its shapes and again in the scan costs one trace under jit.
    run_chunk = jax.jit(run_chunk)
    if chunk_size:
        chunks = -(-share // chunk_size)
    else:
        whole = jax.tree.map(lambda x: jax.ShapeDtypeStruct((share, *x.shape[1:]), x.dtype), batch)
        alone = AbstractMesh((), (), abstract_device=mesh.abstract_device)  # One of the devices.
        with jax.sharding.use_abstract_mesh(alone):
            like = jax.tree.map(
                lambda x: jax.ShapeDtypeStruct(jnp.shape(x), jnp.result_type(x)), params
            )
            chunks = min(share, parts_that_fit(run_chunk, like, whole, np.zeros(share, np.float32)))
    shape = (devices * chunks, -(-share // chunks))
    filled = shape[0] * shape[1]

    def split(x: Array) -> Array:
        if filled > size:
            x = jnp.concatenate([x, jnp.broadcast_to(x[0], (filled - size, *x.shape[1:]))])
        return x.reshape(*shape, *x.shape[1:])

    def run_share(params: Params, share: tuple[PyTree, Array]) -> tuple[PyTree, PyTree]:
        def add_chunk(total: PyTree, chunk: tuple[PyTree, Array]) -> tuple[PyTree, PyTree]:
            summand, outputs = run_chunk(params, *chunk)
            return jax.tree.map(jnp.add, total, summand), outputs

        summand, _ = jax.eval_shape(run_chunk, params, *jax.tree.map(lambda x: x[0], share))
        zero = jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), summand)
        total, outputs = jax.lax.scan(add_chunk, zero, share)
        return (jax.lax.psum(total, AXIS) if devices > 1 else total), outputs

    run = run_share
    if devices > 1:
        # Left to itself, the partitioner would sum weight gradients across devices at every
        # decoding step. Here the devices meet once.
        specs = (PartitionSpec(), PartitionSpec(AXIS))
        run = jax.shard_map(run_share, in_specs=specs, out_specs=specs, check_vma=False)
    weights = ((jnp.arange(filled) < size) / size).reshape(shape)
    total, outputs = run(params, (jax.tree.map(split, batch), weights))
    return total, jax.tree.map(lambda x: x.reshape(filled, *x.shape[2:])[:size], outputs)
