"""A vehicle routing instance in a file's own units."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities

MAX_CAPACITY = 2**31 - 1


@dataclasses.dataclass(frozen=True, eq=False)
class Customers:
    """A depot and the customers that its vehicles serve.

    A list of stops is every route in turn, each as the depot and then its customers.

    Attributes:
        cities: all the places, the depot among them.
        demands: [n], whole numbers.
        capacity: of each vehicle. There are as many vehicles as needed.
        depot: its index in `cities`.
        best_stops: a published solution, or None. No search reads it.
    """

    cities: Cities
    demands: np.ndarray
    capacity: int
    depot: int = 0
    best_stops: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.size < 2 or len(self.demands) != self.size:
            raise InputError(f"{self.name}: there must be a customer, and a demand for each place")
        if not 0 < self.capacity <= MAX_CAPACITY:
            raise InputError(f"{self.name}: the capacity must be 1 to {MAX_CAPACITY}")
        if not 0 <= min(self.demands) <= max(self.demands) <= self.capacity:
            raise InputError(f"{self.name}: a demand is negative, or over the capacity")

    @property
    def name(self) -> str:
        """Of its file."""
        return self.cities.name

    @property
    def names(self) -> Sequence[str] | None:
        """Of the places, if they have any."""
        return self.cities.names

    @property
    def size(self) -> int:
        """The number of places, with the depot."""
        return self.cities.size

    def plane(self) -> np.ndarray:
        """The places on a flat map, [n, 2]."""
        return self.cities.plane()

    def depot_first(self) -> np.ndarray:
        """The places [n] in the order of `for_model`."""
        return np.roll(np.arange(self.size), -self.depot)

    def for_model(self) -> tuple[np.ndarray, np.ndarray, int]:
        """An entry for `stack_orders`, in the unit square."""
        order = self.depot_first()
        return self.cities.for_model()[order], self.demands[order], self.capacity

    def routes(self, stops: ArrayLike) -> list[list[int]]:
        """Splits stops at the depot."""
        stops = np.asarray(stops)
        parts = np.split(stops, np.flatnonzero(stops == self.depot))
        return [route for part in parts if (route := part[part != self.depot].tolist())]

    def stops(self, routes: Sequence[Sequence[int]]) -> np.ndarray:
        """Undoes `routes`."""
        return np.array([stop for route in routes for stop in (self.depot, *route)])

    def tour_length(self, stops: ArrayLike) -> int | float:
        """Measures stops, after checking that they serve everyone once and keep to the capacity."""
        routes = self.routes(stops)
        if sorted([self.depot, *(c for route in routes for c in route)]) != list(range(self.size)):
            raise ValueError(
                f"not a solution: it must serve each of {self.size - 1} customers once"
            )
        if any(self.demands[route].sum() > self.capacity for route in routes):
            raise ValueError("not a solution: a route's demand is over the capacity")
        return self.cities.closed_length(self.stops(routes))
