"""Classical TSP solvers. Each maps cities [batch, n, 2] to tours [batch, n] that start at 0."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

MAX_HELD_KARP_SIZE = 20
_CACHED_NUMBERS = 2**15  # Arrays of about this many numbers stay in a CPU's cache.


def held_karp(cities: ArrayLike) -> np.ndarray:
    """Optimal tours of up to 20 cities, by dynamic programming over subsets in O(2ⁿ n²)."""
    xy = checked_cities(cities)
    size = xy.shape[1]
    if size > MAX_HELD_KARP_SIZE:
        raise ValueError(f"Held-Karp takes at most {MAX_HELD_KARP_SIZE} cities, not {size}")
    together = max(1, 2**17 >> size)
    return np.concatenate([_held_karp(xy[i : i + together]) for i in range(0, len(xy), together)])


def _held_karp(xy: np.ndarray) -> np.ndarray:
    batch, others = len(xy), xy.shape[1] - 1
    distance = distances(xy).transpose(1, 2, 0).copy()  # The batch is last, and so contiguous.
    home, between = distance[0, 1:], distance[1:, 1:]
    bits, subsets, rows = 1 << np.arange(others), np.arange(1 << others), np.arange(batch)
    # shortest[j, S] is the path from city 0 through the subset S of the others, ending at j.
    shortest = np.full((others, len(subsets), batch), np.inf)
    shortest[np.arange(others), bits] = home
    members = np.bitwise_count(subsets)
    for count in range(1, others):
        layer = subsets[members == count]
        for part in np.array_split(layer, 1 + len(layer) * batch * others // (4 * _CACHED_NUMBERS)):
            paths = shortest.take(part, axis=1)
            for last, bit in enumerate(bits):
                unvisited = part & bit == 0
                extended = (paths + between[:, last, None]).min(axis=0)
                shortest[last, part[unvisited] | bit] = extended[unvisited]

    tours = np.zeros((batch, others + 1), int)
    subset, onward = np.full(batch, subsets[-1]), home
    for place in range(1, others + 1):
        city = np.argmin(shortest[:, subset, rows] + onward, axis=0)
        tours[:, place], subset, onward = city + 1, subset ^ bits[city], between[:, city, rows]
    return tours


def nearest_neighbour_tours(cities: ArrayLike) -> np.ndarray:
    """From city 0, always on to the nearest city that is left."""
    return np.concatenate(
        [_walks(distances(xy), np.zeros(1, int)) for xy in checked_cities(cities)]
    )


def random_tours(cities: ArrayLike, samples: int = 12_800, seed: int = 0) -> np.ndarray:
    """Random search: the shortest of `samples` random orders."""

    def shortest(distance: np.ndarray, tours: np.ndarray) -> np.ndarray:
        return tours[distance[tours, np.roll(tours, 1, axis=1)].sum(axis=1).argmin()].copy()

    found = []
    for distance in map(distances, checked_cities(cities)):
        winners = [shortest(distance, some) for some in random_orders(len(distance), samples, seed)]
        found.append(shortest(distance, np.array(winners)))
    return from_zero(np.array(found))


def random_orders(size: int, samples: int, seed: int) -> Iterator[np.ndarray]:
    """`samples` random permutations, in batches [k, size] of a few megabytes."""
    rng, together = np.random.default_rng(seed), max(1, 2**21 // size)
    for start in range(0, samples, together):
        yield rng.permuted(np.tile(np.arange(size), (min(together, samples - start), 1)), axis=1)


def christofides_tours(cities: ArrayLike) -> np.ndarray:
    """The tour of Christofides (1976), which is at most half as long again as the shortest."""
    import networkx  # It is slow to import, and only this needs it.

    tours = []
    for distance in map(distances, checked_cities(cities)):
        graph = networkx.Graph()
        pairs = itertools.combinations(range(len(distance)), 2)
        graph.add_weighted_edges_from((i, j, distance.item(i, j)) for i, j in pairs)
        small = len(distance) <= 3
        tours.append(
            range(len(distance)) if small else networkx.approximation.christofides(graph)[1:]
        )
    return from_zero(np.array(tours))


def a1_tours(cities: ArrayLike) -> np.ndarray:
    """A1 of Vinyals et al. (2015): the shortest edges that fit, then 2-opt between the two ends."""
    xy = checked_cities(cities)
    paths = np.array([_greedy_path(distances(one)) for one in xy])
    return from_zero(_two_opt(xy, paths, keep_ends=True))


def a2_tours(cities: ArrayLike) -> np.ndarray:
    """A2 of Vinyals et al. (2015): nearest neighbour and 2-opt from every start; the best."""
    tours = []
    for xy in checked_cities(cities):
        distance = distances(xy)
        walks = _walks(distance, np.arange(len(xy)))
        found = _two_opt(np.broadcast_to(xy, (len(xy), *xy.shape)), walks)
        tours.append(found[distance[found, np.roll(found, 1, axis=1)].sum(axis=1).argmin()])
    return from_zero(np.array(tours))


def a3_tours(cities: ArrayLike) -> np.ndarray:
    """A3 of Vinyals et al. (2015): the tour of Christofides, then 2-opt."""
    return from_zero(_two_opt(checked_cities(cities), christofides_tours(cities)))


def _walks(distance: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The nearest-neighbour tours [k, n] from the cities `starts` [k]."""
    walks, barred = [starts], np.zeros((len(starts), len(distance)))
    for _ in distance[1:]:
        barred[np.arange(len(starts)), walks[-1]] = np.inf
        walks.append(np.argmin(distance[walks[-1]] + barred, axis=1))
    return np.stack(walks, axis=1)


def _greedy_path(distance: np.ndarray) -> list[int]:
    """Joins paths end to end, along the shortest edge first, until one is left."""
    path_ending_at = {city: [city] for city in range(len(distance))}
    pairs = np.stack(np.triu_indices(len(distance), 1), axis=1)
    for a, b in pairs[np.argsort(distance[*pairs.T], kind="stable")].tolist():
        left, right = path_ending_at.get(a), path_ending_at.get(b)
        if left and right and left is not right:
            joined = (left if left[-1] == a else left[::-1]) + (
                right if right[0] == b else right[::-1]
            )
            del path_ending_at[a], path_ending_at[b]
            path_ending_at[joined[0]] = path_ending_at[joined[-1]] = joined
    return next(iter(path_ending_at.values()))


def _two_opt(xy: np.ndarray, tours: np.ndarray, keep_ends: bool = False) -> np.ndarray:
    """Reverses the stretch that gains most until none gains. `keep_ends` spares the last edge."""
    size, tours = tours.shape[1], tours.copy()
    place = np.arange(size)
    movable = (place[:, None] + 1 < place) & (place < size - keep_ends)
    together = max(1, _CACHED_NUMBERS // size**2)
    for start in range(0, len(tours), together):
        rows = np.arange(start, min(start + together, len(tours)))
        while len(rows):
            distance = distances(xy[rows[:, None], tours[rows][:, np.append(place, 0)]])
            edge = distance[:, place, place + 1]
            # Edges i and j give way to one between their starts and one between their ends.
            gain = edge[:, :, None] + edge[:, None] - distance[:, :-1, :-1] - distance[:, 1:, 1:]
            gain = (gain * movable).reshape(len(rows), -1)
            better = gain.max(axis=1) > 1e-12 * edge.sum(axis=1)
            rows, (i, j) = rows[better], np.divmod(gain.argmax(axis=1)[better, None], size)
            order = np.where((i < place) & (place <= j), i + 1 + j - place, place)
            tours[rows] = tours[rows[:, None], order]
    return tours


def checked_cities(cities: ArrayLike) -> np.ndarray:
    """The cities [batch, n, 2] in float64, or `ValueError`."""
    xy = np.asarray(cities, np.float64)
    if xy.ndim != 3 or xy.shape[2] != 2 or not xy.size or not np.isfinite(xy).all():
        raise ValueError(f"cities must be finite, of shape [batch, n, 2], not {list(xy.shape)}")
    return xy


def distances(xy: np.ndarray) -> np.ndarray:
    """Maps [..., n, 2] to [..., n, n]."""
    x, y = xy[..., 0].copy(), xy[..., 1].copy()
    return np.sqrt((x[..., None] - x[..., None, :]) ** 2 + (y[..., None] - y[..., None, :]) ** 2)


def from_zero(tours: np.ndarray) -> np.ndarray:
    """Turns each of the tours [batch, n] so that it starts at city 0."""
    order = (tours.argmin(axis=1)[:, None] + np.arange(tours.shape[1])) % tours.shape[1]
    return np.take_along_axis(tours, order, axis=1)
