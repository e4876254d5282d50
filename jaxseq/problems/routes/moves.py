"""Putting a customer into a route, and taking one out."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.kernels import changed_if, pick
from jaxseq.problems.routes import links
from jaxseq.problems.routes.instance import (
    FORBIDDEN,
    NEVER,
    RoutingInstance,
    cost_from,
    cost_to,
    on_the_clock,
)
from jaxseq.problems.routes.links import (
    BARRED,
    BROKEN,
    EDGE,
    FAULTS,
    FREE,
    GAPS,
    HIGH,
    JOURNEY,
    LATEST,
    LEAVE,
    LENGTH,
    LOAD,
    LOW,
    NEXT,
    OVERLOAD,
    PACKING,
    PREVIOUS,
    RECENT,
    ROUTE,
    ROUTES,
    SIZE,
    SPARE,
    place_of,
    write,
)

LOW_BITS, FULL = 20, 1024  # A full vehicle's load, in PACKING and OVERLOAD.


class Gap(NamedTuple):
    """What it means to serve a customer next after some rows. Each field has their shape.

    Attributes:
        costs: of the road to the customer and of the road from it.
        journeys: the times of those two, if the instance is timed.
        detour: what the total cost gains.
        load: of the vehicle, without the customer's demand.
        lateness: by how much that breaks a limit on time, beyond what the route does already.
    """

    costs: tuple[Array, Array]
    journeys: tuple[Array, Array]
    detour: Array
    load: Array
    lateness: Array


def gap(instance: RoutingInstance, table: Array, customer: Array, before: Array) -> Gap:
    """What it takes to put a customer just after each of the rows `before` [...]."""
    cell = functools.partial(pick, table)
    after, head = cell(before, NEXT), cell(before, ROUTE)

    def legs(roads: RoutingInstance) -> tuple[Array, Array]:
        there = cost_to(roads, customer, place_of(table, before))
        return there, cost_from(roads, customer, place_of(table, after))

    costs = legs(instance)
    there, onward = journeys = legs(on_the_clock(instance)) if instance.timed else costs
    stay, direct = pick(instance.service, customer), cell(before, JOURNEY)
    lateness = jnp.zeros(jnp.shape(before), jnp.int32)
    if instance.windows is not None:
        start = jnp.maximum(cell(before, LEAVE) + there, pick(instance.windows, customer, 0))
        latest = jnp.maximum(cell(after, LATEST), cell(before, LEAVE) + direct)
        lateness = jnp.maximum(lateness, start - pick(instance.windows, customer, 1))
        lateness = jnp.maximum(lateness, start + stay + onward - latest)
    if instance.max_length is not None:
        spare = jnp.maximum(instance.max_length - cell(head, LENGTH), 0)
        lateness = jnp.maximum(lateness, there + stay + onward - direct - spare)
    detour = costs[0] + costs[1] - cell(before, EDGE)
    return Gap(costs, journeys, detour, cell(head, LOAD), lateness)


def insert(instance: RoutingInstance, table: Array, customer: Array, before: Array) -> Array:
    """Serves a customer next after a row. The head that is `FREE` begins a route."""
    cell, totals = functools.partial(pick, table), links.totals(table)
    after, head = cell(before, NEXT), cell(before, ROUTE)
    found = gap(instance, table, customer, before)
    own = {NEXT: after, PREVIOUS: before, ROUTE: head, EDGE: found.costs[1]}
    earlier = {NEXT: customer, EDGE: found.costs[0]}
    if instance.timed:
        earlier[JOURNEY], own[JOURNEY] = found.journeys
    if instance.windows is not None:
        own[LEAVE] = _leave(instance, customer, cell(before, LEAVE) + earlier[JOURNEY])
        own[LATEST] = _latest(instance, customer, cell(after, LATEST) - own[JOURNEY])
    change = _Change(
        found.detour,
        sum(found.journeys) - cell(before, JOURNEY) + pick(instance.service, customer),
        _barred(*found.costs) - _barred(cell(before, EDGE)),
        found.lateness == 0,
    )
    of_head, of_all = _sums(instance, table, head, customer, 1, change)
    begun = cell(head, SIZE) == 0
    of_all[FREE] = jnp.where(begun, cell(head, SPARE), cell(totals, FREE))
    changes: list[Any] = [(customer, own), (before, earlier), (after, {PREVIOUS: customer})]
    changes += [(head, of_head), (totals, of_all)]
    table = write(table, customer > 0, changes, _pushed(table, RECENT, head, begun))
    table = retimed(instance, table, customer, customer > 0)
    return audited(instance, table, pick(table, customer, ROUTE), customer > 0)


def remove(instance: RoutingInstance, table: Array, customer: Array, when: Array) -> Array:
    """Takes a customer out. It keeps its links, and the rest is left to `retimed` and `audited`."""
    cell, totals = functools.partial(pick, table), links.totals(table)
    before, after, head = (cell(customer, column) for column in (PREVIOUS, NEXT, ROUTE))
    ends = place_of(table, before), place_of(table, after)
    earlier = {NEXT: after, EDGE: cost_from(instance, *ends)}
    fits, time = jnp.bool_(True), jnp.int32(0)
    if instance.timed:  # A shortcut can be slower, if the roads are like no map.
        earlier[JOURNEY] = direct = cost_from(on_the_clock(instance), *ends)
        time = direct - cell(before, JOURNEY) - cell(customer, JOURNEY)
        time -= pick(instance.service, customer)
    if instance.windows is not None:
        fits &= cell(before, LEAVE) + direct <= cell(after, LATEST)
    if instance.max_length is not None:
        fits &= cell(head, LENGTH) + time <= instance.max_length
    old = cell(before, EDGE), cell(customer, EDGE)
    change = _Change(earlier[EDGE] - sum(old), time, _barred(earlier[EDGE]) - _barred(*old), fits)
    of_head, of_all = _sums(instance, table, head, customer, -1, change)
    of_head[SPARE] = cell(totals, FREE)
    of_all[FREE] = jnp.where(of_head[SIZE] == 0, head, cell(totals, FREE))
    changes: list[Any] = [(customer, {ROUTE: 0}), (before, earlier), (after, {PREVIOUS: before})]
    changes += [(head, of_head), (totals, of_all)]
    notes = _pushed(table, RECENT, head, cell(totals + 1, RECENT[0]) != head)
    notes |= _pushed(table, GAPS, before, cell(totals + 1, GAPS[0]) != before)
    return write(table, when, changes, notes)


def audited(instance: RoutingInstance, table: Array, head: Array, when: Array) -> Array:
    """Counts a route's faults afresh, if it is marked as having any. Its times must be mended."""
    if not instance.timed:
        return table
    marked = when & (pick(table, head, FAULTS) > 0)
    return changed_if(marked, lambda table: _recounted(instance, table, head), table)


def _recounted(instance: RoutingInstance, table: Array, head: Array) -> Array:
    cell, totals = functools.partial(pick, table), links.totals(table)

    def visit(loop: tuple) -> tuple:
        _, row, late, length = loop
        after = cell(row, NEXT)
        place, journey = place_of(table, after), cell(row, JOURNEY)
        if instance.windows is not None:
            start = jnp.maximum(cell(row, LEAVE) + journey, pick(instance.windows, place, 0))
            late += start > pick(instance.windows, place, 1)
        length = jnp.minimum(length + journey + pick(instance.service, place), NEVER)
        return after != head, after, late, length

    start = cell(head, SIZE) > 0, head, jnp.int32(0), jnp.int32(0)
    *_, faults, length = jax.lax.while_loop(lambda loop: loop[0], visit, start)
    if instance.max_length is not None:
        faults += length > instance.max_length
    broken = cell(totals, BROKEN) + faults - cell(head, FAULTS)
    return write(table, head > 0, [(head, {FAULTS: faults}), (totals, {BROKEN: broken})])


def retimed(instance: RoutingInstance, table: Array, customer: Array, when: Array) -> Array:
    """Mends the times after and before a customer, as far as they have changed."""
    if instance.windows is None:
        return table

    def time_at(table: Array, row: Array, column: int) -> Array:
        place = place_of(table, row)
        if column == LEAVE:
            before = pick(table, row, PREVIOUS)
            return _leave(
                instance, place, pick(table, before, LEAVE) + pick(table, before, JOURNEY)
            )
        return _latest(
            instance, place, pick(table, pick(table, row, NEXT), LATEST) - pick(table, row, JOURNEY)
        )

    for column, way in ((LEAVE, NEXT), (LATEST, PREVIOUS)):

        def stale(loop: tuple[Array, Array], column: int = column) -> Array:
            table, row = loop
            return (
                when
                & (row < links.places(table))
                & (time_at(*loop, column) != pick(table, row, column))
            )

        def mend(
            loop: tuple[Array, Array], column: int = column, way: int = way
        ) -> tuple[Array, Array]:
            table = write(loop[0], loop[1] > 0, [(loop[1], {column: time_at(*loop, column)})])
            return table, pick(table, loop[1], way)

        table, _ = jax.lax.while_loop(stale, mend, (table, pick(table, customer, way)))
    return table


def _leave(instance: RoutingInstance, customer: Array, arrival: Array) -> Array:
    """A late vehicle counts as just in time, so that one fault does not make many."""
    assert instance.windows is not None
    opens, closes = (pick(instance.windows, customer, end) for end in (0, 1))
    return jnp.minimum(jnp.maximum(arrival, opens), closes) + pick(instance.service, customer)


def _latest(instance: RoutingInstance, customer: Array, departure: Array) -> Array:
    assert instance.windows is not None
    start = jnp.maximum(departure - pick(instance.service, customer), -1)
    return jnp.minimum(start, pick(instance.windows, customer, 1))


def _barred(*costs: Array) -> Array:
    return jnp.int32(sum(jnp.int32(cost >= FORBIDDEN) for cost in costs))


class _Change(NamedTuple):
    """What a route gains in cost, in time and in forbidden roads; and whether it is on time."""

    cost: Array
    time: Array
    barred: Array
    fits: Array


def _sums(
    instance: RoutingInstance,
    table: Array,
    head: Array,
    customer: Array,
    sign: int,
    change: _Change,
) -> tuple[dict[int, Array], dict[int, Array]]:
    """The new cells of a head and the totals, once the route gains (1) or loses (-1) a customer."""
    route, total = (functools.partial(pick, table, row) for row in (head, links.totals(table)))
    load, size = route(LOAD) + sign * pick(instance.demands, customer), route(SIZE) + sign
    of_head, of_all = {LOAD: load, SIZE: size}, {}
    if instance.timed:  # A fault is only marked here, for `audited`.
        of_head[FAULTS] = jnp.maximum(route(FAULTS), ~change.fits)
        of_all[BROKEN] = total(BROKEN) + of_head[FAULTS] - route(FAULTS)
    if instance.max_length is not None:
        of_head[LENGTH] = route(LENGTH) + change.time

    def packing(load: Array, size: Array) -> Array:
        """Its square, so the sum rises as customers go from the emptier routes to the fuller."""
        share = jnp.maximum(
            load / instance.capacity, 0.5 * size * instance.vehicles / instance.size
        )
        return jnp.int32(FULL * jnp.minimum(share, 2) ** 2)

    def overload(load: Array) -> Array:
        share = jnp.minimum((load - instance.capacity) / instance.capacity, 16)
        return jnp.where(load > instance.capacity, 1 + jnp.int32(FULL * share), 0)

    low = total(LOW) + change.cost
    return of_head, of_all | {
        HIGH: total(HIGH) + (low >> LOW_BITS),
        LOW: low & (2**LOW_BITS - 1),
        ROUTES: total(ROUTES) + (size > 0) - (route(SIZE) > 0),
        PACKING: total(PACKING) + packing(load, size) - packing(route(LOAD), route(SIZE)),
        OVERLOAD: total(OVERLOAD) + overload(load) - overload(route(LOAD)),
        BARRED: total(BARRED) + change.barred,
    }


def _pushed(table: Array, columns: range, row: Array, new: Array) -> dict[int, Array | int]:
    old = [pick(table, links.totals(table) + 1, column) for column in columns]
    return {x: jnp.where(new, a, b) for x, a, b in zip(columns, [row, *old], old, strict=False)}
