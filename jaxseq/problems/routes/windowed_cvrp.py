"""Capacitated vehicle routing on a map, one customer after another."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxseq._support.shapes import check_each, check_shapes
from jaxseq.problems.points import stack_padded
from jaxseq.problems.windows import Window


class Orders(NamedTuple):
    """One instance, or with a first axis added, a batch. Row 0 is the depot.

    Attributes:
        xy: [n, 2]
        demands: [n], whole numbers, none of them over the capacity.
        capacity: a whole number, of each vehicle.
        mask: [n], False on padding.
    """

    xy: Array
    demands: Array
    capacity: Array
    mask: Array


class Delivery(NamedTuple):
    """The state of an episode."""

    visits: Array  # [n], 2 customer + whether it starts a route; -1 where there is none yet
    waiting: Array  # [n]
    at: Array
    spare: Array
    length: Array


@dataclasses.dataclass(frozen=True)
class CVRP:
    """Serve each customer once, by routes from the depot that keep within a vehicle's capacity.

    An action serves a customer, directly or by way of the depot (Drakulic et al., 2023). The window
    holds the vehicle, the depot, and the waiting customers nearest to each of those two.

    Attributes:
        size: the number of customers that `generate` draws. Other methods take any number.
        near_vehicle: the customers that may be served directly.
        near_depot: those that may start a route.
    """

    size: int = 30
    near_vehicle: int = 12
    near_depot: int = 6

    def generate(self, key: Array) -> Orders:
        """Places in the unit square, and vehicles that take 3 to 14 customers on average."""
        xy_key, demand_key, capacity_key = jax.random.split(key, 3)
        rows = jnp.arange(self.size + 1)
        demands = jax.random.randint(demand_key, rows.shape, 1, 30) * (rows > 0)
        capacity = jax.random.randint(capacity_key, (), 45, 210)
        return Orders(jax.random.uniform(xy_key, (len(rows), 2)), demands, capacity, rows >= 0)

    def inputs(self, instance: Orders) -> tuple[Array, Array]:
        """The places [n, 2] and the mask [n]. A policy needs only the view."""
        check_shapes("mask [n], xy [n, 2]", instance.mask, instance.xy)
        return instance.xy, instance.mask

    def max_steps(self, instance: Orders) -> int:
        """One step for each customer."""
        return len(instance.mask) - 1

    def reset(self, instance: Orders) -> Delivery:
        """At the depot, where the first action has to start a route."""
        rows, zero = jnp.arange(len(instance.mask)), jnp.int32(0)
        return Delivery(rows * 0 - 1, instance.mask & (rows > 0), zero, zero - 1, jnp.zeros(()))

    def observe(self, instance: Orders, state: Delivery) -> tuple[Window, Array]:
        """The window, and its customers whose demand fits."""
        places, found, via_depot = self._tokens(instance, state)
        xy, demands = jnp.asarray(instance.xy)[places], jnp.asarray(instance.demands)[places]
        spare = jnp.where(via_depot, instance.capacity, state.spare)
        token = jnp.arange(len(places))
        allowed = found & (token > 1) & (demands <= spare)

        between = _distance(xy[:, None], xy)
        scale = jnp.sum(between[0], where=found & ~via_depot) / jnp.sum(found & ~via_depot)
        between = between / jnp.maximum(scale, 1e-7)
        direct, home = between[0], between[1]
        others = jnp.where(state.waiting, instance.demands / instance.capacity, 0.0)
        farthest = jnp.max(_distance(instance.xy, xy[1]), where=state.waiting, initial=1e-7)
        features = [
            2 * jnp.arcsinh(x) for x in (direct, home, home - home[0], home + direct - home[0])
        ]
        features += [2 * (x / instance.capacity) for x in (demands * (token > 1), spare - demands)]
        features += [token == 0, token == 1, via_depot, allowed, home * scale / farthest]
        shared = [2 * (state.spare / instance.capacity), jnp.minimum(jnp.sum(others), 3.0)]
        rows = jnp.column_stack([*features, jnp.tile(jnp.array(shared), (len(token), 1))])
        rows = jnp.where(found[:, None], jnp.clip(rows, -6, 6), 0.0)
        return Window(rows, jnp.log(between + 0.03)[None], found), allowed

    def step(self, instance: Orders, state: Delivery, action: Array) -> Delivery:
        """Serves the token's customer."""
        customer, _, via_depot = (x[action] for x in self._tokens(instance, state))
        xy, rows = jnp.asarray(instance.xy), jnp.arange(len(instance.mask))
        stop = xy[jnp.where(via_depot, 0, state.at)]
        load = jnp.asarray(instance.demands)[customer]
        return Delivery(
            jnp.where(rows == jnp.sum(state.visits >= 0), 2 * customer + via_depot, state.visits),
            waiting=state.waiting & (rows != customer),
            at=customer,
            spare=jnp.where(via_depot, instance.capacity, state.spare) - load,
            length=state.length + _distance(xy[state.at], stop) + _distance(stop, xy[customer]),
        )

    def score(self, instance: Orders, state: Delivery) -> Array:
        """Minus the length of the routes, if the vehicle went home now."""
        return -state.length - _distance(jnp.asarray(instance.xy)[state.at], instance.xy[0])

    def solution(self, instance: Orders, state: Delivery) -> Array:
        """The stops [2n]: each route is a 0 and then its customers. The -1s are padding."""
        starts = (state.visits >= 0) & (state.visits % 2 == 1)
        return jnp.stack([starts - 1, state.visits // 2], axis=1).ravel()

    def _tokens(self, instance: Orders, state: Delivery) -> tuple[Array, Array, Array]:
        """Each token's place, whether it has one, and whether it is reached from the depot."""
        xy = jnp.asarray(instance.xy)
        places, found = [jnp.array([state.at, 0])], [jnp.ones(2, bool)]
        for origin, count in ((state.at, self.near_vehicle), (0, self.near_depot)):
            nearness = jnp.where(state.waiting, -_distance(xy, xy[origin]), -jnp.inf)
            best, rows = jax.lax.top_k(
                jnp.pad(nearness, (0, count), constant_values=-jnp.inf), count
            )
            found.append(jnp.isfinite(best))
            places.append(jnp.where(found[-1], rows, 0))
        via_depot = jnp.arange(2 + self.near_vehicle + self.near_depot) >= 2 + self.near_vehicle
        return jnp.concatenate(places), jnp.concatenate(found), via_depot


def _distance(a: Array, b: Array) -> Array:
    return jnp.sqrt((a[..., 0] - b[..., 0]) ** 2 + (a[..., 1] - b[..., 1]) ** 2 + 1e-20)


def stack_orders(instances: Sequence[tuple[ArrayLike, ArrayLike, int]], size: int = 0) -> Orders:
    """Makes a batch of (xy [n_i, 2], demands [n_i], capacity), padded to `size` rows or more."""
    check_each("xy [n, 2], demands [n], capacity []", instances)
    xy, demands, capacities = zip(*instances, strict=True)
    places, mask = stack_padded(xy, np.float32, size)
    loads, _ = stack_padded(demands, np.int32, size)
    return Orders(places, loads, jnp.asarray(np.array(capacities, np.int32)), mask)
