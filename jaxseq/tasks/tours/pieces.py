"""Where to cut a tour, and how the policy is shown the segments."""

import math

import numpy as np

from jaxseq.files import Cities
from jaxseq.problems import Segments, stack_segments
from jaxseq.tasks.tours.exchange import Tour

_SUB_PATHS, _TWO_REGIONS, _EVERYWHERE = 0.2, 0.25, 0.05  # Shares of the pieces.
_WIDEST = 16  # A region has up to this many cities for each cut.


def choose_cuts(tour: Tour, count: int, tried: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The places [count] that cut edges lead to, in the tour's order from any one of them.

    They are a sub-path, or the longer edges of a region, through which the tour may pass many
    times. `tried` [n] counts how often each city has been cut out in vain; the least go first.
    """
    size, kind = len(tour.order), rng.random()
    some = rng.integers(size, size=8)
    centre = int(some[tried[some].argmin()])
    if kind < _SUB_PATHS or count == size:
        return (tour.place[centre] - count // 2 + np.arange(count)) % size
    cities = min(size, math.ceil(count * _WIDEST ** rng.random() ** 2))
    if kind > 1 - _EVERYWHERE:
        places = np.arange(size)
    else:
        centres = [centre]
        if kind < _SUB_PATHS + _TWO_REGIONS:  # Round both ends of a long edge.
            some = rng.integers(size, size=rng.integers(2, 64))
            centres = tour.order[some[tour.edge_lengths(some).argmax()] - np.arange(2)].tolist()
        inside = tour.place[np.concatenate([tour.cities.nearest(c, cities) for c in centres])]
        places = np.unique(np.concatenate([inside, (inside + 1) % size]))
    lengths = np.maximum(tour.edge_lengths(places), 1e-300)
    priorities = rng.uniform(0.5, 3) * np.log(lengths) + rng.gumbel(size=len(places))
    chosen = np.argpartition(-priorities, count - 1)[:count]
    cuts = np.sort(places[chosen])
    return np.roll(cuts, rng.integers(count))


def segment_ends(tour: Tour, cuts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The cities [count, 2] at the ends of what lies between the cuts, in a random direction."""
    ends = tour.order[np.stack([np.roll(cuts, 1), cuts - 1], axis=1)]
    return ends if rng.random() < 0.5 else np.roll(ends[::-1, ::-1], 1, axis=0)


def as_segments(layouts: list[np.ndarray], size: int) -> Segments:
    """A batch padded to `size`, from each piece's ends [count, 2, 2] in any units."""
    moved = [xy - xy[0, 1] for xy in layouts]
    return stack_segments([xy / (np.abs(xy).max() or 1.0) for xy in moved], size)


def edges(cities: Cities, ends: np.ndarray) -> dict[tuple[int, int], float]:
    """The edges that join segments [count, 2] in this order, with their lengths."""
    a, b = ends[:, 1], np.roll(ends[:, 0], -1)
    pairs = zip(np.minimum(a, b).tolist(), np.maximum(a, b).tolist(), strict=True)
    return dict(zip(pairs, cities.distances(a, b).tolist(), strict=True))
