"""2-opt and Or-opt among near neighbours. Nothing here is learned."""

from collections.abc import Callable, Iterator

import numpy as np

from jaxseq.files import Cities
from jaxseq.tasks.tours.exchange import Exchange, Tour

_NEIGHBOURS, _LONGEST_MOVED = 10, 3
_Edges = list[tuple[np.ndarray, np.ndarray]]


def polished(cities: Cities, order: np.ndarray, stopped: Callable[[], bool] = bool) -> np.ndarray:
    """Makes every move that shortens the tour [n] and joins a city to one of its 10 nearest.

    A move reverses a stretch, or takes up to three cities elsewhere, either way round.
    """
    tour, size = Tour(cities, order), cities.size
    near = np.array([cities.nearest(city, min(size, 1 + _NEIGHBOURS)) for city in range(size)])
    everyone = awake = np.arange(size)
    while size > 3 and not stopped():
        made = [move for move in _gainful(tour, awake, near) if tour.apply(move, strictly=True)]
        if not made and len(awake) == size:
            break
        awake = np.unique(np.concatenate([np.ravel(m.added) for m in made])) if made else everyone
    return tour.directed()


def _gainful(tour: Tour, cities: np.ndarray, near: np.ndarray) -> list[Exchange]:
    """The moves of some cities whose new edges are shorter than their old, the best first."""
    found: list[Exchange] = []
    measure = tour.cities.distances
    a, b = np.repeat(cities, near.shape[1]), near[cities].ravel()
    for removed, added, apart in _moves(tour, tour.place[a], tour.place[b]):
        before, after = (sum(measure(*edge) for edge in side) for side in (removed, added))
        gains = np.where(apart, before - after - 1e-12 * np.abs(before), 0.0)
        # Under an asymmetric matrix, only the whole tour's length can tell.
        rows = np.flatnonzero(gains > 0 if tour.cities.symmetric else apart)
        sides = (np.array(side)[..., rows].transpose(2, 0, 1).tolist() for side in (removed, added))
        found += map(Exchange, *sides, gains[rows].tolist())
    return sorted(found, key=lambda exchange: -exchange.gain)


def _moves(tour: Tour, i: np.ndarray, j: np.ndarray) -> Iterator[tuple[_Edges, _Edges, np.ndarray]]:
    """Each kind of move that joins places i and j: its old edges, new ones, and where it can be."""
    size = len(tour.order)

    def city(places: np.ndarray) -> np.ndarray:
        return tour.order[places % size]

    a, b = city(i), city(j)
    for way in (1, -1):
        ahead, after_a, after_b = (j - i) * way % size, city(i + way), city(j + way)
        yield (
            [(a, after_a), (b, after_b)],
            [(a, b), (after_a, after_b)],
            abs(ahead - size / 2) < size / 2 - 1,
        )
        for moved in range(1, _LONGEST_MOVED + 1):
            before, last, after = city(i - way), city(i + (moved - 1) * way), city(i + moved * way)
            for side in (1, -1):
                beside = city(j + side * way)
                apart = (ahead >= moved) & ((ahead + side) % size >= moved)
                removed = [(before, a), (last, after), (b, beside)]
                yield removed, [(before, after), (b, a), (last, beside)], apart
