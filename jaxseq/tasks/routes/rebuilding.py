"""Shortens vehicle routes by having a policy plan a few neighbouring ones again."""

from collections.abc import Iterator

import numpy as np

from jaxseq.files import Customers
from jaxseq.models.saving import Model
from jaxseq.problems import stack_orders
from jaxseq.search.programs import solve_pieces

_PIECE = 32  # Places in a piece, with the depot; twice as many where routes are long.
Route = tuple[int, ...]


def first_routes(model: Model, customers: Customers) -> np.ndarray:
    """The policy's greedy stops."""
    customers.for_model()  # It refuses too many.
    places = customers.depot_first()
    size = max(_PIECE, 1 << (customers.size - 1).bit_length())
    return _planned(model, customers, [places], size)[0]


def shorter_routes(
    model: Model,
    customers: Customers,
    stops: np.ndarray,
    batch_size: int,
    temperature: float,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """Yields the stops after each batch of pieces, without end."""
    routes = set(map(tuple, customers.routes(stops)))
    size = _PIECE * (1 + (customers.size > _PIECE * len(routes) / 2.5))

    def length(some: list[Route]) -> float:
        return customers.cities.closed_length(customers.stops(some))

    while True:
        route_of = {customer: route for route in routes for customer in route}
        pieces = [_neighbours(customers, route_of, size, rng) for _ in range(batch_size)]
        places = [np.array([customers.depot, *sum(piece, ())][:size]) for piece in pieces]
        found = _planned(model, customers, places, size, rng, (temperature, 5 * temperature))
        for piece, planned in zip(pieces, found, strict=True):
            for old, new in _parts(piece, list(map(tuple, customers.routes(planned)))):
                if routes >= set(old) and length(new) <= length(old):
                    routes = routes - set(old) | set(new)
        yield customers.stops(sorted(routes))


def _parts(old: list[Route], new: list[Route]) -> Iterator[tuple[list[Route], list[Route]]]:
    """The least groups of old routes and new ones that serve the same customers."""
    groups: list[set[int]] = []
    for route in old + new:
        met = [group for group in groups if not group.isdisjoint(route)]
        groups = [group for group in groups if group not in met] + [set(route).union(*met)]
    for group in groups:
        before, after = ([route for route in side if route[0] in group] for side in (old, new))
        if sum(map(len, after)) == len(group):  # A route may be longer than a piece.
            yield before, after


def _neighbours(
    customers: Customers, route_of: dict[int, Route], size: int, rng: np.random.Generator
) -> list[Route]:
    """The routes of some customers near a random one: one at least, and else as many as fit."""
    centre = int(rng.integers(customers.size))
    near = customers.cities.nearest(centre, min(customers.size, 2 * size))
    near = near[(np.log1p(np.arange(len(near))) - rng.gumbel(size=len(near))).argsort()]
    piece: list[Route] = []
    most = rng.choice([1, 2, 2, 2, 3, 3, 4, size])
    for route in dict.fromkeys(route_of[c] for c in near.tolist() if c in route_of):
        if not piece or (len(piece) < most and sum(map(len, [*piece, route])) < size):
            piece.append(route)
    return piece


def _planned(
    model: Model,
    customers: Customers,
    pieces: list[np.ndarray],
    size: int,
    rng: np.random.Generator | None = None,
    temperatures: tuple[float, float] = (1.0, 1.0),
) -> list[np.ndarray]:
    """The stops of each list of places, whose first is the depot."""
    instances = []
    for places in pieces:
        xy = customers.cities.layout(places)
        xy = (xy - xy[0]) / (np.abs(xy - xy[0]).max() or 1.0)
        instances.append((xy, customers.demands[places], customers.capacity))
    found = solve_pieces(model, stack_orders(instances, size), rng, temperatures)
    return [places[stops[stops >= 0]] for places, stops in zip(pieces, found, strict=True)]
