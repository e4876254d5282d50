"""Putting a customer into a route, and taking one out."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.kernels import pick
from jaxseq.problems.routing import links
from jaxseq.problems.routing.instance import RoutingInstance, cost_from, cost_to
from jaxseq.problems.routing.links import (
    BROKEN,
    EDGE,
    FREE,
    GAPS,
    HIGH,
    LATEST,
    LEAVE,
    LENGTH,
    LOAD,
    LOW,
    NEXT,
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

LOW_BITS, FULL = 20, 1024  # A route of the fleet's mean load adds FULL to PACKING.


def detours(
    instance: RoutingInstance, table: Array, customer: Array, before: Array
) -> tuple[Array, Array]:
    """The cost [...] of serving a customer next after the rows [...], and whether it fits there."""
    cell = functools.partial(pick, table)
    after, head = cell(before, NEXT), cell(before, ROUTE)
    there = cost_to(instance, customer, place_of(table, before))
    onward = cost_from(instance, customer, place_of(table, after))
    detour, stay = there + onward - cell(before, EDGE), pick(instance.service, customer)
    fits = cell(head, LOAD) <= instance.capacity - pick(instance.demands, customer)
    if instance.windows is not None:
        start = jnp.maximum(cell(before, LEAVE) + there, pick(instance.windows, customer, 0))
        fits &= start <= pick(instance.windows, customer, 1)
        fits &= start + stay + onward <= cell(after, LATEST)
    if instance.max_length is not None:
        fits &= cell(head, LENGTH) + detour + stay <= instance.max_length
    return detour, fits


def insert(instance: RoutingInstance, table: Array, customer: Array, before: Array) -> Array:
    """Serves a customer next after a row. The head that is `FREE` begins a route."""
    cell, totals = functools.partial(pick, table), links.totals(table)
    after, head = cell(before, NEXT), cell(before, ROUTE)
    there = cost_to(instance, customer, place_of(table, before))
    onward = cost_from(instance, customer, place_of(table, after))
    detour, fits = detours(instance, table, customer, before)
    own = {NEXT: after, PREVIOUS: before, ROUTE: head, EDGE: onward}
    if instance.windows is not None:
        own[LEAVE] = _leave(instance, customer, cell(before, LEAVE) + there)
        own[LATEST] = _latest(instance, customer, cell(after, LATEST) - onward)
    of_head, of_all = _sums(instance, table, head, customer, detour, 1, fits)
    begun = cell(head, SIZE) == 0
    of_all[FREE] = jnp.where(begun, cell(head, SPARE), cell(totals, FREE))
    changes: list[Any] = [
        (customer, own),
        (before, {NEXT: customer, EDGE: there}),
        (after, {PREVIOUS: customer}),
    ]
    changes += [(head, of_head), (totals, of_all)]
    table = write(table, customer > 0, changes, _pushed(table, RECENT, head, begun))
    return retimed(instance, table, customer, customer > 0)


def remove(instance: RoutingInstance, table: Array, customer: Array, when: Array) -> Array:
    """Takes a customer out. It keeps its links, and the times around it are left to `retimed`."""
    cell, totals = functools.partial(pick, table), links.totals(table)
    before, after, head = (cell(customer, column) for column in (PREVIOUS, NEXT, ROUTE))
    direct = cost_from(instance, place_of(table, before), place_of(table, after))
    change = direct - cell(before, EDGE) - cell(customer, EDGE)
    fits = jnp.bool_(True)  # A shortcut can be slower, if the costs are like no map.
    if instance.windows is not None:
        fits &= cell(before, LEAVE) + direct <= cell(after, LATEST)
    if instance.max_length is not None:
        fits &= (
            cell(head, LENGTH) + change - pick(instance.service, customer) <= instance.max_length
        )
    of_head, of_all = _sums(instance, table, head, customer, change, -1, fits)
    of_head[SPARE] = cell(totals, FREE)
    of_all[FREE] = jnp.where(of_head[SIZE] == 0, head, cell(totals, FREE))
    changes: list[Any] = [
        (customer, {ROUTE: 0}),
        (before, {NEXT: after, EDGE: direct}),
        (after, {PREVIOUS: before}),
    ]
    changes += [(head, of_head), (totals, of_all)]
    notes = _pushed(table, RECENT, head, cell(totals + 1, RECENT[0]) != head)
    notes |= _pushed(table, GAPS, before, cell(totals + 1, GAPS[0]) != before)
    return write(table, when, changes, notes)


def retimed(instance: RoutingInstance, table: Array, customer: Array, when: Array) -> Array:
    """Mends the times after and before a customer, as far as they have changed."""
    if instance.windows is None:
        return table

    def time_at(table: Array, row: Array, column: int) -> Array:
        place = place_of(table, row)
        if column == LEAVE:
            before = pick(table, row, PREVIOUS)
            return _leave(instance, place, pick(table, before, LEAVE) + pick(table, before, EDGE))
        return _latest(
            instance, place, pick(table, pick(table, row, NEXT), LATEST) - pick(table, row, EDGE)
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
    assert instance.windows is not None
    return jnp.maximum(arrival, pick(instance.windows, customer, 0)) + pick(
        instance.service, customer
    )


def _latest(instance: RoutingInstance, customer: Array, departure: Array) -> Array:
    assert instance.windows is not None
    return jnp.minimum(
        departure - pick(instance.service, customer), pick(instance.windows, customer, 1)
    )


def _sums(
    instance: RoutingInstance,
    table: Array,
    head: Array,
    customer: Array,
    change: Array,
    sign: int,
    fits: Array,
) -> tuple[dict[int, Array], dict[int, Array]]:
    """The new cells of a head and the totals, once the route gains (1) or loses (-1) a customer."""
    route, total = (functools.partial(pick, table, row) for row in (head, links.totals(table)))
    load, size = route(LOAD) + sign * pick(instance.demands, customer), route(SIZE) + sign
    of_head = {LOAD: load, SIZE: size}
    if instance.max_length is not None:
        of_head[LENGTH] = route(LENGTH) + change + sign * pick(instance.service, customer)

    def packing(load: Array, size: Array) -> Array:
        """Its square, so the sum rises as customers go from the emptier routes to the fuller."""
        share = jnp.maximum(
            load / instance.capacity, 0.5 * size * instance.vehicles / instance.size
        )
        return jnp.int32(FULL * jnp.minimum(share, 2) ** 2)

    low = total(LOW) + change
    return of_head, {
        HIGH: total(HIGH) + (low >> LOW_BITS),
        LOW: low & (2**LOW_BITS - 1),
        ROUTES: total(ROUTES) + (size > 0) - (route(SIZE) > 0),
        PACKING: total(PACKING) + packing(load, size) - packing(route(LOAD), route(SIZE)),
        BROKEN: total(BROKEN) + ~fits,
    }


def _pushed(table: Array, columns: range, row: Array, new: Array) -> dict[int, Array | int]:
    old = [pick(table, links.totals(table) + 1, column) for column in columns]
    return {x: jnp.where(new, a, b) for x, a, b in zip(columns, [row, *old], old, strict=False)}
