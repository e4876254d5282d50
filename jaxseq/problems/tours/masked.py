"""The travelling salesman problem in the plane."""

import dataclasses
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.problems.points import (
    Points,
    centered,
    norm,
    square_symmetries,
    surroundings,
    uniform_points,
)


class PartialTour(NamedTuple):
    """The state of a TSP episode."""

    position: Array  # [n], each city's place in the tour; n until it is visited
    visited: Array  # how many cities the tour has so far
    first: Array  # [2]
    last: Array  # [2]
    length: Array  # of the open path from first to last


@dataclasses.dataclass(frozen=True)
class TSP:
    """Visit every city once and return to the first. An instance is `Points`; an action, a city.

    Attributes:
        size: the number of cities that `generate` draws. Other methods take any number.
        min_size: if set, `generate` draws between this many and `size`, and pads.
        center: show the policy the cities moved and scaled to fit [-1, 1]², which it learns from
            faster. Lengths are always in the instance's own units.
        show_surroundings: add 15 inputs for each city, which say how many others are near it, and
            in which directions. An LSTM hardly learns that from a list of coordinates.

    >>> import jax.numpy as jnp
    >>> from jaxseq.problems import Points, TSP
    >>> problem, cities = TSP(), Points(jnp.array([[0.0, 0], [3, 0], [3, 4]]), jnp.ones(3, bool))
    >>> state = problem.reset(cities)
    >>> for city in (1, 0, 2):
    ...     state = problem.step(cities, state, city)
    >>> problem.solution(cities, state).tolist(), float(problem.score(cities, state))
    ([1, 0, 2], -12.0)
    """

    size: int = 20
    min_size: int | None = None
    center: bool = True
    show_surroundings: bool = False
    unordered: ClassVar[bool] = True
    shrinking: ClassVar[bool] = True

    def generate(self, key: Array) -> Points:
        """Cities uniform in the unit square."""
        return uniform_points(key, self.min_size or self.size, self.size)

    def inputs(self, instance: Points) -> tuple[Array, Array]:
        """Features [n, 2 or 17], which start with the coordinates, and the mask [n]."""
        check_shapes("mask [n], xy [n, 2]", instance.mask, instance.xy)
        features = centered(instance) if self.center else instance.xy
        if self.show_surroundings:
            features = jnp.concatenate([features, surroundings(instance)], axis=1)
        return features, instance.mask

    def max_steps(self, instance: Points) -> int:
        """One step for each city."""
        return len(instance.mask)

    def reset(self, instance: Points) -> PartialTour:
        """The empty tour. The policy chooses where to start."""
        n = len(instance.mask)
        nowhere = jnp.zeros(2, instance.xy.dtype)
        return PartialTour(jnp.full(n, n, jnp.int32), jnp.int32(0), nowhere, nowhere, nowhere[0])

    def observe(self, instance: Points, state: PartialTour) -> tuple[None, Array]:
        """No view, and the cities [n] not yet visited."""
        return None, instance.mask & (state.position == len(instance.mask))

    def step(self, instance: Points, state: PartialTour, action: Array) -> PartialTour:
        """Travels to the city `action`."""
        city = jnp.asarray(instance.xy)[action]
        started = state.visited > 0
        chosen = jnp.arange(len(instance.mask)) == action
        return PartialTour(
            position=jnp.where(chosen, state.visited, state.position),
            visited=state.visited + 1,
            first=jnp.where(started, state.first, city),
            last=city,
            length=state.length + jnp.where(started, norm(state.last - city), 0.0),
        )

    def score(self, instance: Points, state: PartialTour) -> Array:
        """Minus the length so far, which includes the way back once the tour is complete."""
        complete = state.visited == jnp.sum(instance.mask)
        return -(state.length + jnp.where(complete, norm(state.last - state.first), 0.0))

    def solution(self, instance: Points, state: PartialTour) -> Array:
        """The cities [n] in the order visited, with the padding last."""
        return jnp.argsort(state.position)

    def symmetries(self, instance: Points) -> Points:
        """The cities, turned and mirrored in 8 ways."""
        return jax.vmap(lambda xy: instance._replace(xy=xy))(square_symmetries(instance.xy))
