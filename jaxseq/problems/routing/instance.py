"""A routing instance in whole numbers."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxseq._support.kernels import pick

MAX_COST, NEVER = 2**27, 2**29  # A few of each add up within an int32.
NEIGHBOURS = 48
_LARGE = 2**15  # Bytes, for `pick`.


class RoutingInstance(NamedTuple):
    """Place 0 is the depot. All is int32, so that sums are exact, and a journey takes its cost.

    Attributes:
        costs: [n, n], from each row to each column, with 0 on the diagonal.
        symmetric: whether `costs` is. That only lets it be read faster.
        neighbours: [n, 48, 2], the customers that best go just before each place, and just after
            it, in order; then zeros.
        order: [n], the places from the depot on, each near the one before. The first solution and
            the ruins go through them in this order.
        size: how many places there are. The other rows are padding.
        demands: [n]
        capacity: of each vehicle.
        vehicles: the most routes.
        service: [n], how long each customer takes.
        windows: [n, 2], the earliest and the latest start of service; or None. The depot's row is
            the working day.
        max_length: of a route with its service times; or None.
    """

    costs: Array
    symmetric: Array
    neighbours: Array
    order: Array
    size: Array
    demands: Array
    capacity: Array
    vehicles: Array
    service: Array
    windows: Array | None = None
    max_length: Array | None = None


def remoteness(xp: Any, out: Any, back: Any, rows: Any, service: Any, windows: Any) -> Any:
    """How badly each place [k, n] suits some rows as the stop before, and as the stop after.

    With windows, waiting and lateness count too (Vidal et al., 2013). `xp` is NumPy or JAX's.
    """
    places, out, back = xp.arange(out.shape[1]), xp.float32(out), xp.float32(back)

    def with_times(cost: Any, first: Any, then: Any) -> Any:
        arrival = cost + service[first]
        wait = windows[then, 0] - windows[first, 1] - arrival
        late = windows[first, 0] - windows[then, 1] + arrival
        return cost + 0.2 * xp.maximum(wait, 0) + xp.maximum(late, 0)

    if windows is not None:
        out, back = with_times(out, rows[:, None], places), with_times(back, places, rows[:, None])
    return back, out


def cost_from(instance: RoutingInstance, place: Array, to: Array) -> Array:
    """The cost from one place to some others."""
    return pick(instance.costs.ravel(), place * len(instance.costs) + to, large=_LARGE)


def cost_to(instance: RoutingInstance, place: Array, start: Array) -> Array:
    """The cost to one place from some others. A row is quicker to read than a column."""
    pair = (jnp.where(instance.symmetric, a, b) for a, b in ((place, start), (start, place)))
    return cost_from(instance, *pair)


def neighbour(instance: RoutingInstance, place: Array, entry: Array | int) -> Array:
    """Of rank `entry // 2`: to go before the place if the entry is even, and else after it."""
    return pick(instance.neighbours.ravel(), 2 * NEIGHBOURS * place + entry, large=_LARGE)
