"""A routing instance in whole numbers."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxseq._support.kernels import pick

# A few of each add up within an int32.
MAX_COST, FORBIDDEN = 2**27, 2**29
MAX_TIME, NEVER = 2**28, 2**29
MAX_LOAD = 2**31 - 1
NEIGHBOURS = 48
_LARGE = 2**15  # Bytes, for `pick`.


class RoutingInstance(NamedTuple):
    """Place 0 is the depot. All is int32, so that sums are exact.

    Attributes:
        costs: [n, n], from each row to each column, with 0 on the diagonal. A road that costs
            2**29 is forbidden: routes that take it are not feasible.
        symmetric: whether `costs` and `durations` are. That only lets them be read faster.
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
        durations: [n, n], how long each journey takes; or None if that is its cost.
        route_cost: what each route costs beside its roads; or None.
        fewest_routes: no solution has fewer, so the score leaves out their `route_cost`.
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
    durations: Array | None = None
    route_cost: Array | None = None
    fewest_routes: Array | int = 1

    @property
    def timed(self) -> bool:
        """Whether some limit is on time."""
        return self.windows is not None or self.max_length is not None


def remoteness(xp: Any, out: Any, back: Any, rows: Any, service: Any, windows: Any) -> Any:
    """How badly each place [k, n] suits some rows in time, as the stop before and the stop after.

    That is the wait and the lateness (Vidal et al., 2013), given the travel times `out` of the rows
    and `back` to them. `xp` is NumPy or JAX's.
    """
    places, out, back = xp.arange(out.shape[1]), xp.float32(out), xp.float32(back)

    def delay(journey: Any, first: Any, then: Any) -> Any:
        arrival = journey + service[first]
        wait = windows[then, 0] - windows[first, 1] - arrival
        late = windows[first, 0] - windows[then, 1] + arrival
        return 0.2 * xp.maximum(wait, 0) + xp.maximum(late, 0)

    return delay(back, places, rows[:, None]), delay(out, rows[:, None], places)


def cost_from(instance: RoutingInstance, place: Array, to: Array) -> Array:
    """The cost from one place to some others."""
    return pick(instance.costs.ravel(), place * len(instance.costs) + to, large=_LARGE)


def cost_to(instance: RoutingInstance, place: Array, start: Array) -> Array:
    """The cost to one place from some others. A row is quicker to read than a column."""
    pair = (jnp.where(instance.symmetric, a, b) for a, b in ((place, start), (start, place)))
    return cost_from(instance, *pair)


def on_the_clock(instance: RoutingInstance) -> RoutingInstance:
    """With travel times for its costs, for `cost_from` and `cost_to`."""
    return instance if instance.durations is None else instance._replace(costs=instance.durations)


def neighbour(instance: RoutingInstance, place: Array, entry: Array | int) -> Array:
    """Of rank `entry // 2`: to go before the place if the entry is even, and else after it."""
    return pick(instance.neighbours.ravel(), 2 * NEIGHBOURS * place + entry, large=_LARGE)
