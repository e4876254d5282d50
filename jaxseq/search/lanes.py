"""Lanes: independent searches of one instance, which the devices share out among themselves."""

from collections.abc import Callable

import jax
from jax.sharding import Mesh, NamedSharding

from jaxseq._support.batching import AXIS, batch_mesh
from jaxseq.types import PyTree


def on_lanes(lanes: PyTree) -> PyTree:
    """Puts arrays [lanes, ...] where `map_lanes` leaves its results, so that one program serves."""
    return jax.device_put(lanes, NamedSharding(_mesh_for(lanes), jax.P(AXIS)))


def map_lanes(
    function: Callable[[PyTree, PyTree], PyTree], shared: PyTree, lanes: PyTree
) -> PyTree:
    """`function(shared, lane)` for each lane. A device takes its lanes one after another.

    Unlike `map_batch` it has no `vmap`, so a loop of scalars stays one, and is quick to trace.
    """

    def run_share(shared: PyTree, own: PyTree) -> PyTree:
        return jax.lax.map(lambda lane: function(shared, lane), own)

    split, mesh = jax.P(AXIS), _mesh_for(lanes)
    run = jax.shard_map(
        run_share, mesh=mesh, in_specs=(jax.P(), split), out_specs=split, check_vma=False
    )
    return run(shared, lanes)


def _mesh_for(lanes: PyTree) -> Mesh:
    """As many devices as can have equal shares."""
    count, whole = len(jax.tree.leaves(lanes)[0]), batch_mesh()
    devices = max(n for n in range(1, whole.size + 1) if count % n == 0)
    return Mesh(whole.devices[:devices], whole.axis_names, axis_types=whole.axis_types)
