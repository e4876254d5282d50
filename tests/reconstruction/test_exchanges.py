import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxseq.files import Cities
from jaxseq.tasks.tours.exchange import Tour
from jaxseq.tasks.tours.pieces import choose_cuts, edges, segment_ends
from jaxseq.tasks.tours.polish import polished

SEEDS = st.integers(0, 10**6)


def instance(rng, size, symmetric):
    matrix = rng.integers(1, 50, (size, size)).astype(float)
    return Cities("made", "EXPLICIT", None, matrix + matrix.T if symmetric else matrix)


def length(cities, order):
    return sum(cities.matrix[a, b] for a, b in itertools.pairwise([*order, order[0]]))


@given(SEEDS, st.integers(4, 30), st.booleans())
def test_any_rejoining_leaves_a_tour_that_is_no_longer(seed, size, symmetric):
    rng = np.random.default_rng(seed)
    cities = instance(rng, size, symmetric)
    tour = Tour(cities, rng.permutation(size))
    cuts = [choose_cuts(tour, rng.integers(4, size + 1), np.zeros(size), rng) for _ in range(5)]
    for ends in [segment_ends(tour, places, rng) for places in cuts]:  # The later ones are stale.
        before, other = length(cities, tour.directed()), rng.permuted(rng.permutation(ends), axis=1)
        tour.improve(edges(cities, ends), edges(cities, other))
        assert np.array_equal(tour.place[tour.order], np.arange(size))
        assert sorted(tour.order) == list(range(size))
        assert length(cities, tour.directed()) <= before


@given(SEEDS, st.integers(4, 30))
def test_a_shorter_tour_is_never_missed(seed, size):
    rng = np.random.default_rng(seed)
    cities = instance(rng, size, True)
    good, bad = sorted((rng.permutation(size) for _ in range(2)), key=lambda x: length(cities, x))
    tour = Tour(cities, bad)
    tour.improve(*(edges(cities, np.stack([order, order], axis=1)) for order in (bad, good)))
    assert length(cities, tour.order) <= length(cities, good)


@given(SEEDS, st.integers(1, 9), st.booleans())
def test_polish_leaves_no_reversal_or_move_that_gains(seed, size, symmetric):
    rng = np.random.default_rng(seed)
    cities = instance(rng, size, symmetric)
    order = polished(cities, rng.permutation(size)).tolist()
    assert sorted(order) == list(range(size))
    for start, count in itertools.product(range(size), range(1, size)):
        turned = order[start:] + order[:start]
        head, rest = turned[:count], turned[count:]
        others = [head[::-1] + rest] + [rest[:i] + head + rest[i:] for i in range(len(rest))]
        for other in others if count <= 3 else others[:1]:
            assert length(cities, other) >= length(cities, order)
