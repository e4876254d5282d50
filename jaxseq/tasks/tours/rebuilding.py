"""Shortens a tour by having a windowed policy join its pieces again."""

from collections.abc import Iterator

import numpy as np

from jaxseq.files import Cities
from jaxseq.models.saving import Model
from jaxseq.search.programs import solve_pieces
from jaxseq.tasks.tours import first_tours
from jaxseq.tasks.tours.exchange import Tour
from jaxseq.tasks.tours.pieces import as_segments, choose_cuts, edges, segment_ends


def shorter_tours(
    model: Model,
    cities: Cities,
    order: np.ndarray,
    batch_size: int,
    temperature: float,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """Yields the tour [n] after each batch of pieces, without end."""
    tour, tried, count = Tour(cities, order), np.zeros(cities.size, int), first_tours.PIECE
    temperatures = 0.5 * temperature, 1.2 * temperature
    if cities.size <= 3:
        yield tour.directed()
    while cities.size > 3:
        pieces = []
        for _ in range(batch_size):
            cuts = choose_cuts(tour, min(count, cities.size), tried, rng)
            pieces.append(segment_ends(tour, cuts, rng))
            tried[pieces[-1]] += 1
        layouts = [cities.layout(ends) * [1, rng.choice([1, -1])] for ends in pieces]
        rebuilt = solve_pieces(model, as_segments(layouts, count), rng, temperatures)
        for ends, found in zip(pieces, rebuilt, strict=True):
            entered = found[: len(ends), None] ^ np.arange(2)
            tried[tour.improve(edges(cities, ends), edges(cities, ends.ravel()[entered]))] = 0
        yield tour.directed()
