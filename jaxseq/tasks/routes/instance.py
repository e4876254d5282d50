"""A vehicle routing instance in a file's own units."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.problems.routes.units import JOURNEY_NOISE, TIME_NOISE
from jaxseq.reference.packing import Number, Numbers, whole_numbers

MAX_CAPACITY = 2**31 - 1
NO_TIMES = (0.0, np.inf, 0.0)  # A ready, a due and a service time that set no limit.


@dataclasses.dataclass(frozen=True, eq=False)
class Customers:
    """A depot and the customers that its vehicles serve.

    A list of stops is every route in turn, each as the depot and then its customers.

    Attributes:
        cities: all the places, the depot among them.
        demands: [n], whole numbers, in parts of `demand_unit`.
        capacity: of each vehicle, likewise.
        depot: its index in `cities`.
        best_stops: a published solution, or None. No search reads it.
        windows: [n, 2], the earliest and the latest start of service, which may be infinite.
            The depot's row is the working day. A vehicle that comes early waits.
        service: [n], how long each customer takes. The depot's entry is 0.
        vehicles: the most routes; None for as many as are needed.
        max_length: of a route, with its service times and without its waits.
        best_cost: what the published solution says that it costs.
        demand_unit: what a demand of 1 in the file is here.
        pace: how long a journey takes for each unit of its distance, such as 2 minutes for a
            kilometre at 30 km/h. The windows, the service and `max_length` are in that time.
        times_of_day: whether times are minutes after midnight, which are then shown as 08:42.
    """

    cities: Cities
    demands: np.ndarray
    capacity: int
    depot: int = 0
    best_stops: np.ndarray | None = None
    windows: np.ndarray | None = None
    service: np.ndarray | None = None
    vehicles: int | None = None
    max_length: float | None = None
    best_cost: float | None = None
    demand_unit: int = 1
    pace: float = 1.0
    times_of_day: bool = False

    def __post_init__(self) -> None:
        if self.size < 2 or len(self.demands) != self.size:
            raise InputError(f"{self.name}: there must be a customer, and a demand for each place")
        if not 0 < self.capacity <= MAX_CAPACITY:
            parts = f" parts of 1/{self.demand_unit}" * (self.demand_unit > 1)
            raise InputError(f"{self.name}: the capacity must be 1 to {MAX_CAPACITY}{parts}")
        if min(self.demands) < 0 or (self.service is not None and min(self.service) < 0):
            raise InputError(f"{self.name}: a demand or a service time is negative")
        if not 0 < self.pace < np.inf:
            raise InputError(f"{self.name}: the speed must be above 0, and finite")
        for place in range(self.size) if self.timed else [int(np.argmax(self.demands))]:
            if place != self.depot and (fault := self._hopeless(place)):
                raise InputError(
                    f"{self.name}: no vehicle can serve {self._called(place)}, "
                    f"since even a route for it alone {fault}"
                )

    @classmethod
    def from_numbers(
        cls,
        cities: Cities,
        demands: Numbers,
        capacity: Number,
        depot: int,
        times: np.ndarray,
        vehicles: int | None = None,
        max_length: float | None = None,
        *,
        pace: float = 1.0,
        times_of_day: bool = False,
    ) -> Self:
        """Takes fractions or floats, and each place's ready, due and service `times` [n, 3]."""
        if min(*demands, capacity) < 0:
            raise InputError(f"{cities.name}: a demand or the capacity is negative")
        (*parts, room), unit = whole_numbers([*demands, capacity])
        loads, service = np.array([min(x, 2**62) for x in parts]), times[:, 2].copy()
        loads[depot] = service[depot] = 0
        windows = times[:, :2] if np.any(times[:, :2] != NO_TIMES[:2]) else None
        limits = (windows, service if service.any() else None, vehicles, max_length)
        return cls(cities, loads, room, depot, None, *limits, None, unit, pace, times_of_day)

    @property
    def name(self) -> str:
        """The name of the instance's file."""
        return self.cities.name

    @property
    def names(self) -> Sequence[str] | None:
        """The names of the places, if they have any."""
        return self.cities.names

    @property
    def size(self) -> int:
        """The number of places, with the depot."""
        return self.cities.size

    @property
    def timed(self) -> bool:
        """Whether some limit is on time."""
        return self.windows is not None or self.max_length is not None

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

    def loads(self, routes: Sequence[Sequence[int]]) -> list[int | float]:
        """What each route carries, in the file's units."""
        return [self._stated(sum(int(self.demands[i]) for i in route)) for route in routes]

    def schedule(self, route: Sequence[int]) -> list[int | float | str]:
        """When each of a route's customers is reached, if the vehicle leaves as the depot opens.

        An arrival may be before the window, and the wait then delays the later ones. From a depot
        with no hours, the vehicle leaves so as not to wait for its first customer.
        """
        arrivals = self._drive(route)[0][:-1]
        if self.windows is not None and np.all(self.windows[self.depot] == NO_TIMES[:2]):
            arrivals[:1] = [max(time, self._window(route[0])[0]) for time in arrivals[:1]]
        return [self._told(time) for time in arrivals]

    def fault(self, routes: Sequence[Sequence[int]]) -> str | None:
        """The first limit that these routes break, in words; None if they keep to all."""
        served = np.array([self.depot, *(place for route in routes for place in route)], int)
        once = f"it must serve each of {self.size - 1} customers once"
        for place in served[(served < 0) | (served >= self.size)][:1]:
            return f"there is no place {place}; {once}"
        visits = np.bincount(served, minlength=self.size)
        for place in np.flatnonzero(visits != 1)[:1].tolist():
            return f"{self._called(place)} is {'repeated' if visits[place] else 'missed'}; {once}"
        used = [route for route in routes if len(route)]
        for number, route in enumerate(used, 1):
            if fault := self._route_fault(route):
                return f"route {number} {fault}"
        if self.vehicles is not None and len(used) > self.vehicles:
            return f"{len(used)} routes are over the limit on vehicles, {self.vehicles}"
        return None

    def tour_length(self, stops: ArrayLike) -> int | float:
        """Measures stops, after checking that they have no `fault`."""
        if fault := self.fault(routes := self.routes(stops)):
            raise ValueError(f"not a solution: {fault}")
        return self.cities.closed_length(self.stops(routes))

    def _hopeless(self, place: int) -> str | None:
        """The fault of a route for this customer alone, if no other route can be without it."""
        if self.demands[place] > self.capacity:
            return self._load_fault([place])
        if self.cities.forbidden_road(np.array([self.depot, place])):
            return None
        fault = self._time_fault([place])
        return None if fault and self._has_shortcut[place] else fault

    @functools.cached_property
    def _has_shortcut(self) -> np.ndarray:
        """For each place [n], whether the way there or back is quicker through other customers."""
        places = np.arange(self.size)
        stays = np.zeros(self.size) if self.service is None else self.service / self.pace
        out = _is_indirect(lambda x: self.cities.distances(x, places), stays, self.depot)
        return out | _is_indirect(lambda x: self.cities.distances(places, x), stays, self.depot)

    def _route_fault(self, route: Sequence[int]) -> str | None:
        if road := self.cities.forbidden_road(np.array([self.depot, *route], int)):
            return f"takes the forbidden road from {' to '.join(map(self._called, road))}"
        return self._load_fault(route) or self._time_fault(route)

    def _load_fault(self, route: Sequence[int]) -> str | None:
        if sum(int(self.demands[i]) for i in route) > self.capacity:
            [load], capacity = self.loads([route]), self._stated(self.capacity)
            return f"carries {load}, which is over the capacity of {capacity}"
        return None

    def _time_fault(self, route: Sequence[int]) -> str | None:
        """What floats lose is forgiven, so that the unit and the origin of time do not matter."""
        if not self.timed:
            return None
        arrivals, length = self._drive(route)
        noise = JOURNEY_NOISE * abs(float(length))
        for place, time in zip([*route, self.depot], arrivals, strict=True):
            opens, closes = self._window(place)
            start = max(time, opens)
            if start > closes and start - closes > noise + TIME_NOISE * abs(float(start)):
                limit = "it closes" if place == self.depot else "its time window ends"
                late = f"at {self._told(start)}, after {limit} at {self._told(closes)}"
                return f"reaches {self._called(place)} {late}"
        longest = _exact(np.inf if self.max_length is None else self.max_length)
        if length - longest > noise:
            return f"is {_plain(length)} long, over the limit on length of {_plain(longest)}"
        return None

    def _drive(self, route: Sequence[int]) -> tuple[list[Decimal], Decimal]:
        """The arrivals, with the one at the depot last, and the length with the service times."""
        stops = np.array([self.depot, *route, self.depot], int)
        arrivals, time, length = [], self._window(self.depot)[0], Decimal(0)
        for place, leg in zip(stops[1:], self.cities.distances(stops[:-1], stops[1:]), strict=True):
            stay = _exact(0 if self.service is None or place == self.depot else self.service[place])
            journey = _exact(leg * self.pace)
            arrivals.append(time + journey)
            time = max(arrivals[-1], self._window(place)[0]) + stay
            length += journey + stay
        return arrivals, length

    def _window(self, place: int) -> list[Decimal]:
        return list(map(_exact, (0, np.inf) if self.windows is None else self.windows[place]))

    def _called(self, place: int) -> str:
        """By its name, or else by its number in the file."""
        return "the depot" if place == self.depot else f"customer {self.cities.label(place)}"

    def _told(self, time: Decimal) -> int | float | str:
        """A time of day is to the nearest minute, and goes on as 24:10 after midnight."""
        if not (self.times_of_day and time.is_finite()):
            return _plain(time)
        hours, minutes = divmod(round(time), 60)
        return f"{hours:02}:{minutes:02}"

    def _stated(self, parts: int) -> int | float:
        return _plain(Decimal(int(parts)) / self.demand_unit)


def _is_indirect(
    roads_of: Callable[[np.ndarray], np.ndarray], stays: np.ndarray, depot: int
) -> np.ndarray:
    """Whether the quickest way from the depot to each place [n] passes another (Dijkstra)."""
    direct = roads_of(np.array(depot))
    quickest, left = direct.astype(float), np.arange(len(stays)) != depot
    while left.any():
        place = np.where(left, quickest, np.inf).argmin()
        left[place] = False
        onward = quickest[place] + stays[place] + roads_of(np.array(place))
        np.minimum(quickest, onward, out=quickest)
    return quickest < direct - JOURNEY_NOISE * np.abs(direct)


def _exact(number: float) -> Decimal:
    """To 15 digits, so that 0.1 and 0.2 meet a limit of 0.3."""
    return Decimal(f"{number:.15g}")


def _plain(number: Decimal) -> int | float:
    return int(number) if float(number).is_integer() else float(number)
