"""The best move of an operation on a critical path, by estimates from heads and tails.

Within a block of the path, the moves are N7 of Zhang et al. (2007), estimated as by Balas and
Vazacopoulos (1998). Those to another machine follow Mastrolilli and Gambardella (2000).
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.kernels import pick
from jaxseq.problems.shops.graph import Graph, Move, may_lead
from jaxseq.problems.shops.instance import Shop

_FARTHEST = 32  # The most operations that a move within a block passes.


class Judge(NamedTuple):
    """What a search thinks of moves.

    Attributes:
        is_tabu: whether two operations may not change their order. For one operation twice, whether
            it may not change its machine.
        cost: of a move, from its estimated makespan, whether it is tabu, and two of its nodes.
        luck: random bits for a node.
    """

    is_tabu: Callable[[Array, Array], Array]
    cost: Callable[[Array, Array, Array, Array], Array]
    luck: Callable[[Array], Array]


class _Best(NamedTuple):
    cost: Array
    operation: Array
    before: Array  # Its neighbour on that side once it has moved.

    def or_else(self, valid: Array, other: "_Best") -> "_Best":
        better = valid & (other.cost < self.cost)
        return _Best(*(jax.lax.select(better, *pair) for pair in zip(other, self, strict=True)))


def best_move(shop: Shop, graph: Graph, makespan: Array, judge: Judge) -> Move:
    """Follows a random critical path back from its end. If that has no move, nothing moves."""
    operations = len(graph.order)

    def visit(loop: tuple[Array, _Best]) -> tuple[Array, _Best]:
        node, best = loop
        for side in (0, 1):
            best = _slid(graph, node, side, judge, best)
        if shop.machines.shape[1] > 1:
            best = jax.lax.fori_loop(
                jnp.int32(0),
                jnp.sum(pick(shop.machines, node) >= 0, dtype=jnp.int32),
                lambda choice, best: _reassigned(shop, graph, node, choice, judge, best),
                best,
            )
        by_job, by_ring = pick(graph.job, 0, node), pick(graph.ring, 0, node)
        lead = pick(graph.reach, 0, by_job) - pick(graph.reach, 0, by_ring)
        takes_job = (lead > 0) | ((lead == 0) & (judge.luck(node) >> 31 == 0))
        return jnp.where(takes_job, by_job, by_ring), best

    # Of the jobs that end last, the one that draws the highest lot.
    lasts = jnp.maximum(shop.offsets[1:] - 1, 0)
    lots = jnp.int32(judge.luck(lasts) >> 2) // operations * operations + lasts
    end = jnp.max(lots, where=pick(graph.reach[0], lasts) == makespan, initial=0) % operations
    nothing = _Best(jnp.float32(jnp.inf), end, pick(graph.ring, 0, end))
    _, node, before = jax.lax.while_loop(lambda x: x[0] < operations, visit, (end, nothing))[1]

    after, machine = pick(graph.ring, 1, before), pick(graph.machine, before)
    after = jnp.where(after == node, pick(graph.ring, 1, node), after)
    duration = jnp.sum(pick(shop.durations, node), where=pick(shop.machines, node) == machine)
    return Move(node, before, after, machine, jnp.int32(duration))


def _by_job(graph: Graph, side: int, node: Array) -> Array:
    """The longest path on that side that goes by way of the node's job."""
    return pick(graph.reach, side, pick(graph.job, side, node))


def _beyond(graph: Graph, side: int, node: Array) -> Array:
    """The longest path on that side: the node's head or tail."""
    return pick(graph.reach, side, node) - pick(graph.duration, node)


def _in_block(graph: Graph, side: int, node: Array) -> Array:
    """Whether a critical node's block goes on to that side."""
    neighbour = pick(graph.ring, side, node)
    is_tight = pick(graph.reach, side, neighbour) == _beyond(graph, side, node)
    return is_tight & (neighbour < len(graph.order))


def _slid(graph: Graph, node: Array, side: int, judge: Judge, best: _Best) -> _Best:
    """Slides the node along its block. The estimates share their work, so each costs one step."""
    behind, own, follower = 1 - side, pick(graph.duration, node), pick(graph.job, side, node)
    own_head, own_tail = _by_job(graph, behind, node), _by_job(graph, side, node)
    # A path gets shorter only if an end of a block changes, and not an end of the whole path.
    opens_block = ~_in_block(graph, behind, node) & (own_head > 0)

    def can_pass(last: Array) -> Array:
        blocked = may_lead(graph, side, follower, pick(graph.ring, side, last))
        return _in_block(graph, side, last) & ~blocked

    def slide(loop: tuple) -> tuple:
        last, passed, done, longest, is_tabu, best = loop
        other = pick(graph.ring, side, last)
        beyond = pick(graph.ring, side, other)
        done = jnp.maximum(done, _by_job(graph, behind, other)) + pick(graph.duration, other)
        longest = jnp.maximum(longest, done + _by_job(graph, side, other))
        tail = jnp.maximum(own_tail, pick(graph.reach, side, beyond))
        estimate = jnp.maximum(longest, jnp.maximum(done, own_head) + own + tail)
        is_tabu |= judge.is_tabu(node, other)
        closes_block = ~_in_block(graph, side, other) & (_beyond(graph, side, other) > 0)
        move = _Best(judge.cost(estimate, is_tabu, node, other), node, other if side else beyond)
        best = best.or_else(opens_block | closes_block, move)
        return other, passed + 1, done, longest, is_tabu, best

    done = pick(graph.reach, behind, pick(graph.ring, behind, node))
    start = node, jnp.int32(0), done, jnp.int32(0), jnp.bool_(False), best
    return jax.lax.while_loop(lambda x: can_pass(x[0]) & (x[1] < _FARTHEST), slide, start)[-1]


def _reassigned(
    shop: Shop, graph: Graph, node: Array, choice: Array, judge: Judge, best: _Best
) -> _Best:
    """Tries the gaps of another machine, up to the first that may come after the job goes on."""
    machine, own = pick(shop.machines, node, choice), pick(shop.durations, node, choice)
    leader, follower = pick(graph.job, 0, node), pick(graph.job, 1, node)
    own_head, own_tail = _by_job(graph, 0, node), _by_job(graph, 1, node)
    is_tabu = judge.is_tabu(node, node)

    def try_gap(loop: tuple[Array, Array, _Best]) -> tuple[Array, Array, _Best]:
        _, before, best = loop
        after = pick(graph.ring, 1, before)
        head, tail = pick(graph.reach, 0, before), pick(graph.reach, 1, after)
        estimate = jnp.maximum(own_head, head) + own + jnp.maximum(own_tail, tail)
        move = _Best(judge.cost(estimate, is_tabu, node, before), node, before)
        goes_on = (after < len(graph.order)) & ~may_lead(graph, 1, follower, after)
        return goes_on, after, best.or_else(~may_lead(graph, 0, leader, after), move)

    start = machine != pick(graph.machine, node), len(graph.order) + machine, best
    return jax.lax.while_loop(lambda x: x[0], try_gap, start)[-1]
