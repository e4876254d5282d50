"""Plans of what to remove and in which order to put it back, and carrying one out.

They follow Christiaens and Vanden Berghe (2020): strings of customers from neighbouring routes.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.kernels import computed_if, pick
from jaxseq.problems.routes import links, moves
from jaxseq.problems.routes.instance import (
    NEIGHBOURS,
    RoutingInstance,
    cost_from,
    neighbour,
    on_the_clock,
)
from jaxseq.problems.routes.links import (
    CHANGED,
    EDGE,
    HIGH,
    LATEST,
    LEAVE,
    LOAD,
    LOW,
    NEXT,
    PREVIOUS,
    ROUND,
    ROUTE,
    ROUTES,
    SIZE,
)

MOST_REMOVED, ID_BITS = 32, 15
_REMOVED, _LONGEST = 12.0, 10.0  # Customers: the mean of a round, and the usual most in a string.
_MOST_KEPT = 30  # In the middle of a split string.
_LONG_ROUTE = 30  # One with more customers may lose several strings.
_STRETCH = 128  # The places among which a round's seed lies. It moves on slowly, for the cache.
# Random, heaviest, farthest and nearest first; then the narrowest, earliest and latest window.
_ORDERS, _TIMED_ORDERS = (4, 4, 2, 1), (4, 2, 2, 1, 2, 1, 1)


class Plan(NamedTuple):
    """Each field is a scalar, or but for the seed, [plans].

    Attributes:
        seed: the customer in the first string, near whom the others lie.
        strings: how many to remove.
        length: about how many customers each has.
        split: whether some customers in the middle of each are kept.
        order: of putting back.
        luck: decides the rest.
    """

    seed: Array
    strings: Array
    length: Array
    split: Array
    order: Array
    luck: Array


def mixed(luck: Array, number: Array | int) -> Array:
    """Other random bits for each number. A key for each of a round's draws would cost too much."""
    x = luck + jnp.uint32(number) * jnp.uint32(0x9E3779B9)
    for shift, factor in ((16, 0x21F0AAAD), (15, 0x735A2D97)):
        x = (x ^ x >> shift) * jnp.uint32(factor)
    return x ^ x >> 15


def uniform(luck: Array, number: Array | int) -> Array:
    """A random number in (0, 1), from the bits of `mixed`."""
    return (jnp.float32(jnp.int32(mixed(luck, number) >> 9)) + 0.5) * 2.0**-23


def draw(instance: RoutingInstance, table: Array, luck: Array, number: Array) -> Plan:
    """The plans of these numbers, among those that a round offers.

    They share a seed. A policy that could choose it would return to a few places for ever.
    """
    totals, customers = links.totals(table), jnp.maximum(instance.size - 1, 1)
    stretch = jnp.where(customers > 2 * _STRETCH, _STRETCH, customers)
    seed = pick(table, totals + 1, ROUND) // 2 + jnp.int32(uniform(luck, 2**16) * stretch)
    luck = mixed(luck, number)
    longest = jnp.minimum(customers / jnp.maximum(pick(table, totals, ROUTES), 1), _LONGEST)
    strings = 1 + uniform(luck, 1) * (4 * _REMOVED / (1 + longest) - 1)
    shares = _ORDERS if instance.windows is None else _TIMED_ORDERS
    drawn = uniform(luck, 2) * sum(shares)
    order = sum(jnp.int32(drawn > sum(shares[:i])) for i in range(1, len(shares)))
    length, split = uniform(luck, 3) * longest, uniform(luck, 4) < 0.5
    return Plan(
        pick(instance.order, 1 + jax.lax.rem(seed, customers)),
        jnp.int32(strings),
        length,
        split,
        jnp.int32(order),
        luck,
    )


def carry_out(instance: RoutingInstance, table: Array, plan: Plan) -> tuple[Array, Array]:
    """The table without the plan's strings, and `waiting` [MOST_REMOVED]: see `Routes`."""

    side = jnp.int32(plan.luck & 1)

    def customer_at(rank: Array) -> Array:
        near = neighbour(instance, plan.seed, 2 * jnp.clip(rank - 1, 0, NEIGHBOURS - 1) + side)
        return jnp.where(rank == 0, plan.seed, near)

    def passed_over(table: Array, rank: Array) -> Array:
        head, now = (
            pick(table, customer_at(rank), ROUTE),
            pick(table, links.totals(table) + 1, ROUND),
        )
        again = (pick(table, head, SIZE) > _LONG_ROUTE) | (instance.vehicles == 1)
        return (rank <= NEIGHBOURS) & ((head == 0) | ((pick(table, head, CHANGED) == now) & ~again))

    def locate(table: Array, rank: Array, count: Array, luck: Array) -> tuple[Array, ...]:
        """The next string's neighbour, its first customer, and how many it removes and keeps."""
        rank = jax.lax.while_loop(functools.partial(passed_over, table), lambda x: x + 1, rank)
        customer = customer_at(rank)
        size = pick(table, pick(table, customer, ROUTE), SIZE) * (rank <= NEIGHBOURS)
        length = 1 + jnp.int32(plan.length * (0.5 + uniform(luck, 0)))
        length = jnp.minimum(jnp.minimum(length, size), MOST_REMOVED - count)
        kept = jnp.minimum(1 + jnp.int32(uniform(luck, 1) * _MOST_KEPT), size - length)
        kept *= plan.split & (length > 1)
        last = _walk(table, customer, NEXT, jnp.int32(uniform(luck, 3) * (length + kept)))
        return rank, _walk(table, last, PREVIOUS, length + kept - 1), length, kept

    def cut(number: Array, loop: tuple) -> tuple:
        table, waiting, count, rank = loop
        luck, more = mixed(plan.luck, 8 + number), (rank <= NEIGHBOURS) & (count < MOST_REMOVED)
        found = computed_if(
            more, lambda: locate(table, rank, count, luck), (rank, zero, zero, zero)
        )
        rank, first, length, kept = found
        gap, span = 1 + jnp.int32(uniform(luck, 2) * (length - 1)), length + kept

        def visit(i: Array, loop: tuple) -> tuple:
            table, waiting, count, row = loop
            out = (i < gap) | (i >= gap + kept)
            table = moves.remove(instance, table, row, out)
            table = moves.retimed(
                instance, table, row, (i == span - 1) | ((i == gap - 1) & (kept > 0))
            )
            entry = _priority(instance, plan, row) << ID_BITS | row
            waiting = jax.lax.dynamic_update_index_in_dim(waiting, entry * out, count, 0)
            return table, waiting, count + out, pick(table, row, NEXT)

        start = table, waiting, count, first
        table, waiting, count, beyond = jax.lax.fori_loop(zero, span, visit, start)
        table = moves.audited(instance, table, pick(table, beyond, ROUTE), span > 0)
        return table, waiting, count, rank + 1

    zero = jnp.int32(0)
    start = table, jnp.zeros(MOST_REMOVED, jnp.int32), zero, zero
    return jax.lax.fori_loop(zero, plan.strings, cut, start)[:2]


def _walk(table: Array, row: Array, way: int, steps: Array) -> Array:
    """Along a route, and no further than its last customer."""

    def further(_: Array, row: Array) -> Array:
        return jnp.where((beyond := pick(table, row, way)) < links.places(table), beyond, row)

    return jax.lax.fori_loop(jnp.int32(0), steps, further, row)


def _priority(instance: RoutingInstance, plan: Plan, customer: Array) -> Array:
    """16 bits. The highest goes back first."""
    luck = uniform(plan.luck, 100 + customer)
    home = 1 + jnp.abs(cost_from(instance, jnp.int32(0), customer))
    keys = [luck, pick(instance.demands, customer) + luck, home, 1 / home]
    if instance.windows is not None:
        ready, due = (pick(instance.windows, customer, end) + luck for end in (0, 1))
        keys += [1 / (due - ready + 1 + luck), 1 / ready, due]
    key = jax.lax.select_n(plan.order, *map(jnp.float32, keys))
    return jax.lax.bitcast_convert_type(jnp.abs(key), jnp.int32) >> ID_BITS


def features(instance: RoutingInstance, table: Array, plan: Plan) -> Array:
    """What a policy is shown of plans: [features, plans], each of about unit size.

    The first eight are the plan's: its strings / 4, its length / 5, and so on. The rest describe
    the seed: its edges, its neighbours' routes, its route's spare room, and its slack in time.
    """
    cell, totals, seed = functools.partial(pick, table), links.totals(table), plan.seed
    head, before, after = (cell(seed, column) for column in (ROUTE, PREVIOUS, NEXT))
    near = [neighbour(instance, seed, 2 * rank + 1) for rank in range(4)]
    heads = [cell(x, ROUTE) for x in near]
    nearest = [cost_from(instance, seed, near[rank]) for rank in (0, 3)]
    edges, size = (cell(before, EDGE), cell(seed, EDGE)), cell(head, SIZE)
    mean = (
        jnp.abs(cell(totals, HIGH) * 2.0**moves.LOW_BITS + cell(totals, LOW)) + 1
    ) / instance.size
    direct = cost_from(instance, links.place_of(table, before), links.place_of(table, after))

    def ratio(a: Array, b: Array | float) -> Array:
        return (jnp.abs(a) - b) / (jnp.abs(a) + b + 1e-6)

    local = jnp.abs(nearest[1]) + 0.05 * mean
    typical = instance.capacity / jnp.float32(size + 1)
    slack = cell(seed, LATEST) - cell(seed, LEAVE) + pick(instance.service, seed)
    home, way_home = (cost_from(x, jnp.int32(0), seed) for x in (instance, on_the_clock(instance)))
    slack *= (jnp.abs(home) + 1) / (jnp.abs(way_home) + 1)  # As a cost.
    age = cell(totals + 1, ROUND) - cell(seed, CHANGED)
    columns = [
        plan.strings / 4, plan.length / 5, ratio(plan.length, size), plan.split,
        plan.order == 0, plan.order == 1, plan.order == 2, plan.order == 3,
        ratio(jnp.maximum(*edges), local), ratio(sum(edges) - direct, local), ratio(local, mean),
        ratio(home, 3 * mean),
        (before >= links.places(table)) | (after >= links.places(table)),
        (near[0] == before) | (near[0] == after), sum(x != head for x in heads) / 2 - 1,
        ratio(instance.capacity - cell(head, LOAD), 0.3 * typical),
        ratio(pick(instance.demands, seed), typical), ratio(size, 10.0),
        ratio(slack, 3 * mean) if instance.windows is not None else 1,
        ratio(age, 4.0 * instance.size),
    ]  # fmt: skip
    return jnp.stack(jnp.broadcast_arrays(*map(jnp.float32, columns)))
