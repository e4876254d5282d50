"""What is left of a shop as a `Graph`, for `networks.GraphPointer`."""

from typing import TYPE_CHECKING

import jax.numpy as jnp
from jax import Array

from jaxseq.problems.graph import Graph
from jaxseq.problems.shops.instance import Shop, job_of, mean_duration

if TYPE_CHECKING:
    from jaxseq.problems.shops.problem import Floor, ShopView


def disjunctive_graph(shop: Shop, floor: "Floor", view: "ShopView") -> Graph:
    """Its nodes are the jobs, with their rows of the view, then operations, then machines.

    An operation is joined to its neighbours in its job, and reports to the job's node. Operations
    that share a machine meet at the machine's node, so edges grow only as operations times choices.
    """
    from jax.scipy.linalg import block_diag  # It is slow to import.

    jobs, (count, choices) = len(floor.next), shop.machines.shape
    unit, operations = mean_duration(shop.loads, shop.offsets), jnp.arange(count)
    job = job_of(shop.offsets, count)
    ahead = operations - floor.next[jnp.minimum(job, jobs - 1)]
    now = jnp.min(floor.machine_free, where=shop.loads > 0, initial=floor.machine_free.max())

    def rows(*columns: Array) -> Array:
        return jnp.arcsinh(jnp.column_stack([*columns, jnp.ones(len(columns[0]))]))

    nodes = block_diag(
        jnp.column_stack([view.jobs, jnp.tile(view.machine, (jobs, 1))]),
        rows(shop.durations[:, 0] / unit, shop.work / unit, ahead),
        rows((floor.machine_free - now) / unit, floor.loads / unit),
    )
    mask = jnp.concatenate(
        [floor.next < shop.offsets[1:], (job < jobs) & (ahead >= 0), shop.loads > 0]
    )

    def arcs(senders: Array, receivers: Array, exist: Array, feature: Array | int) -> tuple:
        edges = jnp.where(exist[:, None], jnp.stack([senders, receivers], axis=1), -1)
        return edges, jnp.broadcast_to(jnp.float32(feature), exist.shape)

    own, in_one_job = jobs + operations, job[:-1] == job[1:]
    users, machines = jnp.repeat(own, choices), jobs + count + shop.machines.ravel()
    able, durations = shop.machines.ravel() >= 0, jnp.arcsinh(shop.durations.ravel() / unit)
    edges, features = zip(
        arcs(own, job, job < jobs, 0),
        arcs(own[:-1], own[1:], in_one_job, -1),
        arcs(own[1:], own[:-1], in_one_job, 1),
        arcs(users, machines, able, durations),
        arcs(machines, users, able, durations),
        strict=True,
    )
    return Graph(nodes, jnp.concatenate(edges), jnp.concatenate(features)[:, None], mask)
