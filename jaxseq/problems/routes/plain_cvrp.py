"""Capacitated vehicle routing in which an action is a place, as in Kool et al. (2019)."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.problems.points import Points, centered, norm, square_symmetries
from jaxseq.problems.routes.windowed_cvrp import Orders

MAX_DEMAND = 9


class Round(NamedTuple):
    """The state of an episode."""

    stops: Array  # [steps], the places so far, then -1
    made: Array  # how many those are
    waiting: Array  # [n]
    at: Array
    load: Array
    length: Array


@dataclasses.dataclass(frozen=True)
class PlainCVRP:
    """`CVRP` for a network that points at its inputs: go to a customer, or back to the depot.

    A vehicle goes back only if it is over half full, or if no customer fits. That loses no optimum
    on a map, where two emptier routes can be joined at no cost, and it bounds the steps.

    Attributes:
        size: the number of customers that `generate` draws. Other methods take any number.
        generated_only: for training, and not saved. An episode gets only the steps that an instance
            of `generate` can need, and not two for each customer.
    """

    size: int = 50
    generated_only: bool = dataclasses.field(default=False, metadata={"saved": False})

    def generate(self, key: Array) -> Orders:
        """Places in the unit square, demands of 1 to 9, and the field's usual capacity."""
        xy_key, demand_key = jax.random.split(key)
        rows = jnp.arange(self.size + 1)
        demands = jax.random.randint(demand_key, rows.shape, 1, MAX_DEMAND + 1) * (rows > 0)
        xy = jax.random.uniform(xy_key, (len(rows), 2))
        return Orders(xy, demands, jnp.int32(usual_capacity(self.size)), rows >= 0)

    def inputs(self, instance: Orders) -> tuple[Array, Array]:
        """Coordinates, demand, distance from the depot and being it, [n, 5]; and the mask."""
        check_shapes("mask [n], xy [n, 2]", instance.mask, instance.xy)
        xy = centered(Points(instance.xy, instance.mask))
        home, depot = norm(xy - xy[0], axis=1), jnp.arange(len(xy)) == 0
        features = [xy, 4 * (instance.demands / instance.capacity), home, depot]
        return jnp.column_stack(features), instance.mask

    def max_steps(self, instance: Orders) -> int:
        """One for each customer, and one between two routes."""
        customers = len(instance.mask) - 1
        if self.generated_only:
            return most_steps(customers, MAX_DEMAND * customers, usual_capacity(self.size))
        return max(2 * customers - 1, 1)

    def reset(self, instance: Orders) -> Round:
        """At the depot, with an empty vehicle."""
        waiting, zero = instance.mask & (jnp.arange(len(instance.mask)) > 0), jnp.int32(0)
        stops = jnp.full(self.max_steps(instance), -1, jnp.int32)
        return Round(stops, zero, waiting, zero, zero, jnp.zeros(()))

    def observe(self, instance: Orders, state: Round) -> tuple[Array, Array]:
        """The view is the load's share of the capacity. Allowed [n] are the places to go to."""
        spare = instance.capacity - state.load
        fits = state.waiting & (instance.demands <= spare)
        back = jnp.any(state.waiting) & (state.at > 0) & ((state.load > spare) | ~jnp.any(fits))
        allowed = jnp.where(jnp.arange(len(fits)) == 0, back, fits)
        return 4 * (state.load / instance.capacity) - 2, allowed

    def step(self, instance: Orders, state: Round, action: Array) -> Round:
        """Drives to the place `action`."""
        xy = jnp.asarray(instance.xy)
        return Round(
            stops=jnp.where(jnp.arange(len(state.stops)) == state.made, action, state.stops),
            made=state.made + 1,
            waiting=state.waiting & (jnp.arange(len(xy)) != action),
            at=jnp.asarray(action, jnp.int32),
            load=jnp.where(action == 0, 0, state.load + jnp.asarray(instance.demands)[action]),
            length=state.length + norm(xy[action] - xy[state.at]),
        )

    def score(self, instance: Orders, state: Round) -> Array:
        """Minus the length of the routes, if the vehicle went home now."""
        xy = jnp.asarray(instance.xy)
        return -state.length - norm(xy[state.at] - xy[0])

    def solution(self, instance: Orders, state: Round) -> Array:
        """The stops [steps + 1]: each route is a 0 and then its customers. Then -1s."""
        return jnp.pad(state.stops, (1, 0))

    def symmetries(self, instance: Orders) -> Orders:
        """The map, turned and mirrored in 8 ways."""
        return jax.vmap(lambda xy: instance._replace(xy=xy))(square_symmetries(instance.xy))


def usual_capacity(size: int) -> int:
    """30 for 20 customers, 40 for 50 and 50 for 100 (Nazari et al., 2018)."""
    return 20 if size <= 10 else 30 if size <= 20 else 40 if size <= 50 else 50


def most_steps(customers: int, demand: int, capacity: int) -> int:
    """Of an episode with that demand in all. Routes are over half full on average, but for one."""
    return customers + min(2 * demand // capacity, customers - 1)
