"""A schedule as a graph that is changed in place, one cell at a time, and its longest paths.

A node is an operation, or else one of the rows after them: one for each machine, which closes the
ring of its operations, and a last one that stands for no operation. These take no time.

Whatever has a `side` serves both directions: 0 looks back in time, and 1 looks ahead.

XLA copies an array that is still to be read after it has been written. So what is needed after a
`put` is read again from the new array.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.kernels import changed_if, pick
from jaxseq.problems.shops.instance import Shop


class Graph(NamedTuple):
    """The schedule in which every operation starts as early as its job and its machine allow."""

    job: Array  # [2, nodes], the neighbour in the job on each side
    ring: Array  # [2, nodes], the neighbour on the machine on each side
    reach: Array  # [2, nodes], its own duration and the longest path on each side
    machine: Array  # [nodes]
    duration: Array  # [nodes]
    order: Array  # [operations], each after all that it waits for
    place: Array  # [nodes], in that order


class Move(NamedTuple):
    """Puts an operation between two neighbours of a machine's ring."""

    operation: Array
    before: Array
    after: Array
    machine: Array
    duration: Array


def put(array: Array, *index_and_value: Array | int) -> Array:
    """`array.at[index].set(value)` for one cell, without the scatter that would split a kernel."""
    *index, value = (jnp.int32(x) for x in index_and_value)
    cell = jax.lax.reshape(value, (1,) * array.ndim)
    return jax.lax.dynamic_update_slice(array, cell, index, allow_negative_indices=False)


def job_links(shop: Shop) -> Array:
    """The field `job` of the shop's graphs."""
    nodes = jnp.arange(len(shop.machines) + len(shop.loads) + 1, dtype=jnp.int32)
    opens = (nodes >= shop.offsets[-1]).at[shop.offsets].set(True)
    ends = jnp.stack([opens, jnp.append(opens[1:], True)])
    return jnp.where(ends, nodes[-1], jnp.stack([nodes - 1, nodes + 1]))


def graph_of(shop: Shop, job: Array, order: Array, machine: Array) -> Graph:
    """From an order [operations] and each node's machine. Its `reach` is yet to be `timed`."""
    nodes, operations = jnp.arange(job.shape[1], dtype=jnp.int32), len(order)
    duration = jnp.sum(shop.durations, axis=1, where=shop.machines == machine[:operations, None])
    duration = jnp.pad(jnp.int32(duration), (0, len(nodes) - operations))

    def append(at: Array, arrays: tuple[Array, Array]) -> tuple[Array, Array]:
        (ring, place), operation = arrays, pick(order, at)
        head = operations + pick(machine, operation)
        ring = _linked(ring, (pick(ring, 0, head), operation), (operation, head))
        return ring, put(place, operation, at)

    empty = jnp.stack([nodes, nodes]), jnp.zeros_like(nodes)
    ring, place = jax.lax.fori_loop(jnp.int32(0), shop.offsets[-1], append, empty)
    return Graph(job, ring, jnp.zeros_like(ring), machine, duration, order, place)


def timed(graph: Graph, count: Array, first: Array, last: Array) -> Graph:
    """Brings `reach` up to date, where only the places from `first` to `last` have changed."""

    def update(side: int, at: Array, reach: Array) -> Array:
        node = pick(graph.order, last - at if side else at)
        by_job, by_ring = (pick(reach, side, pick(x, side, node)) for x in (graph.job, graph.ring))
        return put(reach, side, node, jnp.maximum(by_job, by_ring) + pick(graph.duration, node))

    reach = jax.lax.fori_loop(first, count, lambda *x: update(0, *x), graph.reach)
    reach = jax.lax.fori_loop(jnp.int32(0), last + 1, lambda *x: update(1, *x), reach)
    return graph._replace(reach=reach)


def may_lead(graph: Graph, side: Array | int, start: Array, end: Array) -> Array:
    """False only if no path leads from one operation to the other, on that side of it."""
    behind, ahead = (
        pick(graph.reach, x, end) - pick(graph.reach, x, start) for x in (1 - side, side)
    )
    has_room = (behind >= pick(graph.duration, end)) & (-ahead >= pick(graph.duration, start))
    are_operations = jnp.maximum(start, end) < len(graph.order)
    return are_operations & (has_room | (start == end))


def moved(graph: Graph, move: Move) -> tuple[Graph, Array, Array]:
    """Makes a move that closes no cycle. It also returns the first and last place that changed."""
    operation, before, after = move[:3]
    gap = pick(graph.ring, 0, operation), pick(graph.ring, 1, operation)
    graph = graph._replace(
        ring=_linked(graph.ring, gap, (before, operation), (operation, after)),
        machine=put(graph.machine, operation, move.machine),
        duration=put(graph.duration, operation, move.duration),
    )
    origin = pick(graph.place, operation)
    earliest, latest = (
        jnp.where(x < len(graph.order), pick(graph.place, x), origin) for x in (before, after)
    )
    first, last = jnp.minimum(latest, origin), jnp.maximum(earliest, origin)
    return _reordered(graph, origin, first + last - origin), first, last


def _linked(ring: Array, *pairs: tuple[Array, Array]) -> Array:
    def link(ring: Array) -> Array:
        for before, after in pairs:
            ring = put(put(ring, 1, before, after), 0, after, before)
        return ring

    # The condition always holds. All that the loop uses is read before it, whatever XLA fuses.
    return changed_if(pairs[0][0] >= 0, link, ring)


def _reordered(graph: Graph, origin: Array, target: Array) -> Graph:
    """Carries the operation at `origin` past `target`, and with it all that it pushes ahead.

    For the moment, `place` counts those that stay up from 0, and those that go down from -1.
    """
    behind, step = jnp.int32(target < origin), jnp.where(target < origin, -1, 1)
    span = jnp.abs(target - origin) + 1

    def sort(i: Array, loop: tuple[Array, ...]) -> tuple[Array, ...]:
        place, kept = loop
        node = pick(graph.order, origin + step * i)
        by_job, by_ring = (pick(place, pick(x, behind, node)) for x in (graph.job, graph.ring))
        is_pushed = (i == 0) | (jnp.minimum(by_job, by_ring) < 0)
        place = put(place, node, jnp.where(is_pushed, kept - i - 1, kept))
        return place, kept + (pick(place, node) >= 0)

    place, kept = jax.lax.fori_loop(jnp.int32(0), span, sort, (graph.place, jnp.int32(0)))

    def settle(i: Array, loop: tuple[Array, ...]) -> tuple[Array, ...]:
        (order, place), node = loop, pick(graph.order, origin + step * i)
        rank = pick(place, node)
        place = put(place, node, origin + step * jnp.where(rank < 0, kept - rank - 1, rank))
        return put(order, pick(place, node), node), place

    order, place = jax.lax.fori_loop(jnp.int32(0), span, settle, (graph.order, place))
    return graph._replace(order=order, place=place)
