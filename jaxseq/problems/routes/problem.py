"""The problem `Routing`: a step puts one customer into a route."""

import dataclasses
import functools
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.kernels import changed_if, computed_if, pick
from jaxseq._support.shapes import check_shapes
from jaxseq.problems.routes import links, moves, plans
from jaxseq.problems.routes.generating import random_instance
from jaxseq.problems.routes.instance import MAX_LOAD, RoutingInstance, neighbour
from jaxseq.problems.routes.links import (
    BARRED,
    BROKEN,
    FREE,
    GAPS,
    HIGH,
    LOW,
    NEXT,
    OVERLOAD,
    PACKING,
    PREVIOUS,
    RECENT,
    ROUTE,
    ROUTES,
    SIZE,
)

_NOTED = 1 + 2 * len(RECENT) + len(GAPS)  # The actions that are not beside a neighbour.
_OVERLOAD_PRICE = 20  # A whole vehicle's load too much costs as much as this many routes.


class Routes(NamedTuple):
    """The state.

    Attributes:
        table: see `links`.
        waiting: the removed customers, each below its priority's bits; and zeros.
        unseen: where in the instance's `order` the customers begin that were never in a route.
        planning: whether the next action picks a plan.
        luck: the round's random bits.
    """

    table: Array
    waiting: Array
    unseen: Array
    planning: Array
    luck: Array


class RoutingView(NamedTuple):
    """What a policy sees. Of the two kinds of choice, the one that is not due is all zeros.

    Attributes:
        planning: whether this step picks a plan. Those are the first actions.
        plans: [features, plans]
        luck: [plans], uniform in (0, 1), for a greedy policy to pick at random by.
        detours: [actions], what each position for the customer would cost.
    """

    planning: Array
    plans: Array
    luck: Array
    detours: Array


@dataclasses.dataclass(frozen=True)
class Routing:
    """Serve every customer at the least cost, within the limits of a `RoutingInstance`.

    From `reset`, the customers come in order. An action puts one beside a neighbour, at an end of
    a route that was lately changed, or on a new route. `ruin` offers a few random plans of what to
    remove and in which order to put it back, and the next action picks one. No step's work grows
    with the size of the instance, though with time windows it grows with the length of a route.

    Attributes:
        size: the places that `generate` draws. Other methods take any number.
        neighbours: of a customer, beside which it may go.
        offered: plans, by each ruin.
        blink: the share of the positions that are withheld at random after a ruin.
    """

    size: int = 100
    neighbours: int = 17
    offered: int = 8
    blink: float = 0.01

    rebuilt_greedily: ClassVar[bool] = True  # The view's luck and the blinks are its randomness.

    def generate(self, key: Array) -> RoutingInstance:
        """Places, roads, loads and windows of many kinds."""
        return random_instance(key, self.size)

    def inputs(self, instance: RoutingInstance) -> tuple[None, Array]:
        """Only the mask [n]. A policy needs the view alone."""
        check_shapes("demands [n], costs [n, n]", instance.demands, instance.costs)
        return None, jnp.arange(len(instance.demands)) < instance.size

    def max_steps(self, instance: RoutingInstance) -> int:
        """One for each customer, and one for a plan."""
        return len(instance.demands)

    def reset(self, instance: RoutingInstance) -> Routes:
        """No routes."""
        day = jnp.zeros(2, jnp.int32) if instance.windows is None else instance.windows[0]
        table, waiting = (
            links.empty_table(len(instance.demands), day),
            jnp.zeros(plans.MOST_REMOVED, jnp.int32),
        )
        return Routes(table, waiting, jnp.int32(1), jnp.bool_(False), jnp.uint32(0))

    def observe(self, instance: RoutingInstance, state: Routes) -> tuple[RoutingView, Array]:
        """The plans; or the positions that keep to the limits, and failing those, the least bad."""
        actions, customer = jnp.arange(self._actions(), dtype=jnp.int32), _customer(instance, state)

        def of_plans() -> tuple[Array, Array]:
            offered = plans.draw(instance, state.table, state.luck, actions[: self.offered])
            return plans.features(instance, state.table, offered), plans.uniform(offered.luck, 5)

        def of_positions() -> tuple[Array, Array]:
            before, new = self._position(instance, state.table, customer, actions), actions == 0
            gaps = moves.gap(instance, state.table, customer, before)
            spare = pick(state.table, links.totals(state.table), ROUTES) < instance.vehicles
            seen = plans.uniform(plans.mixed(state.luck, -customer), before) >= self.blink * (
                state.luck > 0
            )
            used = pick(state.table, pick(state.table, before, ROUTE), SIZE) > 0
            offered = jnp.where(new, spare, used & seen)
            room = gaps.load <= instance.capacity - pick(instance.demands, customer)
            detours, allowed = jnp.float32(gaps.detour), offered & room & (gaps.lateness == 0)
            if instance.route_cost is not None:
                detours += new * instance.route_cost
            least_bad = functools.partial(
                _least_bad, instance, state.table, customer, gaps, offered
            )
            return computed_if(~jnp.any(allowed), least_bad, (detours, allowed))

        placing = ~state.planning & (customer > 0)
        blank = jnp.zeros(len(actions), jnp.float32), state.planning & (actions < self.offered)
        detours, allowed = computed_if(placing, of_positions, blank)
        nothing = jax.tree.map(jnp.zeros_like, jax.eval_shape(of_plans))
        shown, luck = computed_if(state.planning, of_plans, nothing)
        return RoutingView(state.planning, shown, luck, detours), allowed

    def step(self, instance: RoutingInstance, state: Routes, action: Array) -> Routes:
        """Carries out a plan, or places the customer."""
        action = jnp.int32(action)

        def remove(state: Routes) -> Routes:
            plan = plans.draw(instance, state.table, state.luck, action)
            table, waiting = plans.carry_out(instance, state.table, plan)
            return state._replace(table=table, waiting=waiting, planning=jnp.bool_(False))

        def place(state: Routes) -> Routes:
            customer, first = _customer(instance, state), jnp.max(state.waiting)
            before = self._position(instance, state.table, customer, action)
            return state._replace(
                table=moves.insert(instance, state.table, customer, before),
                waiting=jnp.where(state.waiting == first, 0, state.waiting),
                unseen=state.unseen + (first == 0),
            )

        return changed_if(state.planning, remove, changed_if(~state.planning, place, state))

    def score(self, instance: RoutingInstance, state: Routes) -> Array:
        """Minus the cost. Where a limit is broken, it also leads towards keeping to it.

        The penalties are factors, since the heat of annealing is a share of the score.
        """
        total = functools.partial(pick, state.table, links.totals(state.table))
        cost, excess = _cost(instance, state.table), total(ROUTES) - instance.vehicles
        unpacked = jnp.maximum(2 * instance.vehicles - total(PACKING) / moves.FULL, 0)
        crowded = (1 + (2 * excess + unpacked) / instance.vehicles) ** 4 - 1
        overloaded = _OVERLOAD_PRICE * total(OVERLOAD) / moves.FULL / instance.vehicles
        penalty = jnp.where(excess > 0, crowded, 0) + overloaded + 10 * total(BROKEN)
        return -(cost + penalty * (jnp.abs(cost) + 1))

    def feasible(self, instance: RoutingInstance, state: Routes) -> Array:
        """Whether every limit holds, and no forbidden road is taken."""
        total = functools.partial(pick, state.table, links.totals(state.table))
        faults = total(BROKEN) + total(BARRED) + total(OVERLOAD)
        return (total(ROUTES) <= instance.vehicles) & (faults == 0)

    def ruin(self, instance: RoutingInstance, state: Routes, key: Array) -> Routes:
        """Begins a round, whose first step chooses a plan of which customers to remove."""
        luck, planning = jax.random.bits(key, dtype=jnp.uint32), instance.size > 1
        return state._replace(
            table=links.next_round(state.table), planning=jnp.bool_(planning), luck=luck
        )

    def undo(self, instance: RoutingInstance, state: Routes) -> Routes:
        """The routes as they were before the last `ruin`."""
        return state._replace(table=links.undone(state.table))

    def solution(self, instance: RoutingInstance, state: Routes) -> Array:
        """The stops [2n]: each route is a 0 and then its customers. The -1s are padding."""
        table, n = state.table, len(instance.demands)

        def visit(loop: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            stops, count, row = loop
            after = pick(table, row, NEXT)
            stop = jnp.where(after == row, -1, links.place_of(table, row))
            stops = jax.lax.dynamic_update_index_in_dim(stops, stop, count, 0)
            return stops, count + (stop >= 0), after + (after >= n)

        start = jnp.full(2 * n, -1, jnp.int32), jnp.int32(0), jnp.int32(n)
        return jax.lax.while_loop(lambda loop: loop[2] < 2 * n, visit, start)[0]

    def state_of(self, instance: RoutingInstance, stops: Array) -> Routes:
        """Undoes `solution`, for stops [m] that keep to every limit. `improve` can start there."""
        stops, state = jnp.asarray(stops, jnp.int32), self.reset(instance)

        def visit(table: Array, pair: tuple[Array, Array]) -> tuple[Array, None]:
            before = jnp.where(pair[0] > 0, pair[0], pick(table, links.totals(table), FREE))
            return moves.insert(instance, table, jnp.maximum(pair[1], 0), before), None

        table, _ = jax.lax.scan(visit, state.table, (stops[:-1], stops[1:]))
        return state._replace(table=table, unseen=jnp.int32(instance.size))

    def _actions(self) -> int:
        return max(self.offered, _NOTED + 2 * self.neighbours)

    def _position(
        self, instance: RoutingInstance, table: Array, customer: Array, action: Array
    ) -> Array:
        """The row that an action puts the customer after.

        The actions are a new route; each recent route's start; the gaps; each recent route's end;
        and then in turn, after a neighbour and before one.
        """
        totals, pair = links.totals(table), jnp.maximum(action - _NOTED, 0)
        ending = action > len(RECENT) + len(GAPS)
        noted = pick(
            table,
            totals + 1,
            jnp.clip(RECENT[0] + action - 1 - ending * (len(RECENT) + len(GAPS)), 0, GAPS[-1]),
        )
        near = neighbour(instance, customer, pair)
        beside = jnp.where(action < _NOTED, noted, near)
        earlier = jnp.where(action < _NOTED, ending, pair & 1 == 1) & (
            pick(table, beside, ROUTE) > 0
        )
        before = jnp.where(earlier, pick(table, beside, PREVIOUS), beside)
        return jnp.where(action == 0, pick(table, totals, FREE), before)


def _cost(instance: RoutingInstance, table: Array) -> Array:
    total = functools.partial(pick, table, links.totals(table))
    roads = total(HIGH) * 2.0**moves.LOW_BITS + total(LOW)
    if instance.route_cost is None:
        return roads
    further = jnp.maximum(total(ROUTES) - instance.fewest_routes, 0)
    return roads + jnp.float32(instance.route_cost) * further


def _least_bad(
    instance: RoutingInstance, table: Array, customer: Array, gaps: moves.Gap, offered: Array
) -> tuple[Array, Array]:
    """What each position [actions] costs and which are allowed, if none keeps to the limits.

    A vehicle is overloaded, so that later rounds can pass the load on. Failing that, a customer who
    would be late even alone goes where it is least late, and waits there for another to be reached
    through. The last resort is the first position, which is a new route.
    """
    new, demand = jnp.arange(len(offered)) == 0, pick(instance.demands, customer)
    packable = ~offered[0] & (instance.fewest_routes <= instance.vehicles)
    allowed = packable & offered & (gaps.lateness == 0) & (gaps.load <= MAX_LOAD - demand)
    price = _OVERLOAD_PRICE * (jnp.abs(_cost(instance, table)) + 1) / instance.vehicles
    overload = jnp.minimum(gaps.load - instance.capacity, 0) + demand
    detours = jnp.float32(gaps.detour + price * (overload / instance.capacity))
    if instance.timed:
        stranded = ~jnp.any(allowed) & (gaps.lateness[0] > 0)
        allowed |= stranded & offered & (overload <= 0)
        detours = jnp.where(stranded, jnp.float32(gaps.lateness), detours)
    return detours, allowed | (new & ~jnp.any(allowed))


def _customer(instance: RoutingInstance, state: Routes) -> Array:
    first = jnp.max(state.waiting)
    unseen = pick(instance.order, state.unseen) * (state.unseen < instance.size)
    return jnp.where(first > 0, first & (2**plans.ID_BITS - 1), unseen)
