"""Tabu search on the critical path of a shop's schedule, in one compiled loop."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.kernels import as_one_kernel, changed_if, pick
from jaxseq.problems.shops.graph import Graph, Move, graph_of, job_links, moved, put, timed
from jaxseq.problems.shops.instance import LONGEST, Shop, job_of
from jaxseq.problems.shops.moves import Judge, best_move

_TENURE = range(6, 14)  # Iterations until a move may be undone, drawn anew for each.
_PATIENCE = 20_000  # Iterations with no new best, after which the search returns to the best.
_SLOT_BITS = 13  # Of the table of what is tabu. Pairs that share a slot are tabu together.


class Plan(NamedTuple):
    """A schedule, as the two fields of a `Graph` from which the others follow."""

    order: Array
    machine: Array


class TabuSearch(NamedTuple):
    """Where a search stands. `best_order` reads its answer.

    Attributes:
        makespan: of the best schedule, in the `Shop`'s unit.
        bound: no schedule is shorter. The search stops if it gets there.
        iterations: so far.
    """

    makespan: Array
    bound: Array
    iterations: Array
    best: Plan
    current: Plan
    return_at: Array  # The iteration in which it goes back to the best schedule.
    tabu_until: Array  # [slots], an iteration


def begin_tabu(shop: Shop, order: Array) -> TabuSearch:
    """A search that stands at a schedule [operations, 2], as `JobShop.solution` gives one.

    It is not checked. `reference.shops.shop_times` checks one that comes from elsewhere.
    """
    import chex  # It is slow to import.

    chex.assert_shape(order, (len(shop.machines), 2))
    shop, (operations, machines) = jax.tree.map(jnp.asarray, shop), jnp.int32(order).T
    job, zero = job_links(shop), jnp.int32(0)
    machine = jnp.arange(job.shape[1], dtype=jnp.int32) - len(order)
    plan = Plan(operations, machine.at[operations].set(machines))
    graph = graph_of(shop, job, *plan)
    makespan = jnp.max(timed(graph, shop.offsets[-1], zero, zero - 1).reach)
    nothing = jnp.zeros(2**_SLOT_BITS, jnp.int32)
    return TabuSearch(makespan, _lower_bound(shop), zero, plan, plan, zero, nothing)


def tabu_search(shop: Shop, search: TabuSearch, key: Array, iterations: int | Array) -> TabuSearch:
    """Goes on for some iterations, whose number may be traced. Each makes the best move.

    A move is tabu if it puts two operations back in an order that a recent move changed, or takes a
    recently moved one to another machine, unless it promises a new best. After many iterations with
    no new best, the search returns to the best schedule.

    An iteration's luck follows from the key and its number, so calls with one key give together
    what one call does.
    """
    seed, end = jax.random.bits(key, dtype=jnp.uint32), search.iterations + jnp.int32(iterations)
    shop, search = jax.tree.map(jnp.asarray, (shop, search))
    return as_one_kernel(_search, shop, job_links(shop), search, seed, end)


def best_order(search: TabuSearch) -> Array:
    """The best schedule [operations, 2], in the form of `JobShop.solution`."""
    order, machine = search.best
    return jnp.stack([order, jnp.where(order >= 0, machine[order], -1)], axis=1)


def _search(shop: Shop, job: Array, search: TabuSearch, seed: Array, end: Array) -> TabuSearch:
    count = shop.offsets[-1]

    def goes_on(search: TabuSearch) -> Array:
        return (search.iterations < end) & (search.makespan > search.bound)

    def descend(search: TabuSearch) -> TabuSearch:
        """Goes on until it is time to return to the best schedule."""
        returns = search.iterations >= search.return_at
        plan = jax.tree.map(lambda *x: jnp.where(returns, *x), search.best, search.current)
        return_at = jnp.where(returns, search.iterations + _PATIENCE, search.return_at)
        graph = timed(graph_of(shop, job, *plan), count, jnp.int32(0), count - 1)
        search, graph = jax.lax.while_loop(
            lambda x: goes_on(x[0]) & (x[0].iterations < x[0].return_at),
            lambda x: _iteration(shop, seed, *x),
            (search._replace(return_at=return_at), graph),
        )
        return search._replace(current=Plan(graph.order, graph.machine))

    return jax.lax.while_loop(goes_on, descend, search)


def _iteration(
    shop: Shop, seed: Array, search: TabuSearch, graph: Graph
) -> tuple[TabuSearch, Graph]:
    now = search.iterations
    luck = _mixed(_mixed(seed + jnp.uint32(now)))

    def cost(estimate: Array, is_tabu: Array, a: Array, b: Array) -> Array:
        """Luck breaks ties, and chooses if every move is tabu."""
        noise = jnp.float32(jnp.int32(_mixed(luck + _pair(a, b)) >> 9)) / 2**23
        excess = estimate - search.makespan
        return jnp.where(is_tabu & (excess >= 0), (1 + noise) * 4 * LONGEST, excess + noise)

    judge = Judge(
        is_tabu=lambda a, b: pick(search.tabu_until, _slot(a, b)) > now,
        cost=cost,
        luck=lambda node: _mixed(luck + jnp.uint32(node)),
    )
    move = best_move(shop, graph, jnp.max(graph.reach[0]), judge)
    until = now + _TENURE.start + jnp.int32(luck >> 8) % len(_TENURE)
    tabu_until = _forbidden(search.tabu_until, graph, move, until)
    graph, first, last = moved(graph, move)
    graph = timed(graph, shop.offsets[-1], first, last)

    makespan = jnp.max(graph.reach[0])
    plan = Plan(graph.order, graph.machine)
    search = search._replace(
        makespan=jnp.minimum(makespan, search.makespan),
        iterations=now + 1,
        best=changed_if(makespan <= search.makespan, lambda _: plan, search.best),
        return_at=jnp.where(makespan < search.makespan, now + _PATIENCE, search.return_at),
        tabu_until=tabu_until,
    )
    return search, graph


def _forbidden(tabu_until: Array, graph: Graph, move: Move, until: Array) -> Array:
    """Marks the operation, and its pair with each one that it is about to pass."""
    node, operations = move.operation, len(graph.order)
    is_later = pick(graph.place, move.before) > pick(graph.place, node)
    is_ahead = is_later & (move.before < operations)
    side, stop = jnp.int32(is_ahead), jnp.where(is_ahead, move.after, move.before)
    stays = move.machine == pick(graph.machine, node)

    def mark(loop: tuple[Array, Array]) -> tuple[Array, Array]:
        other, tabu_until = loop
        return pick(graph.ring, side, other), put(tabu_until, _slot(node, other), until)

    start = pick(graph.ring, side, node), put(tabu_until, _slot(node, node), until)
    return jax.lax.while_loop(lambda x: stays & (x[0] != stop), mark, start)[1]


def _mixed(bits: Array) -> Array:
    """A hash of 32 bits. JAX's own random numbers would cost more than the rest of an iteration."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x7FEB352D)
    return (bits ^ (bits >> 15)) * jnp.uint32(0x846CA68B)


def _pair(a: Array, b: Array) -> Array:
    return jnp.uint32((jnp.minimum(a, b) << 16) + jnp.maximum(a, b))


def _slot(a: Array, b: Array) -> Array:
    return jnp.int32(_mixed(_pair(a, b)) >> (32 - _SLOT_BITS))


def _lower_bound(shop: Shop) -> Array:
    """The longest job, or what only one machine can do, with the least work before and after it."""
    machine, fastest = shop.machines[:, 0], shop.durations[:, 0]
    bound_to_it = jnp.sum(shop.machines >= 0, axis=1) == 1
    heads = shop.work[shop.offsets[job_of(shop.offsets, len(machine))]] - shop.work
    groups = jnp.where(bound_to_it, machine, -1), len(shop.loads)
    loads = jax.ops.segment_sum(fastest, *groups)
    idle = jax.ops.segment_min(heads, *groups) + jax.ops.segment_min(shop.work - fastest, *groups)
    return jnp.maximum(jnp.max(shop.work), jnp.max(loads + idle, where=loads > 0, initial=0))
