import itertools

import numpy as np
import pytest
from helpers import brute_delaunay, brute_hull, length
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq import reference
from jaxseq.tasks.datasets import read_dataset

HEURISTICS = [
    reference.a1_tours,
    reference.a2_tours,
    reference.a3_tours,
]
BASELINES = [
    reference.nearest_neighbour_tours,
    reference.christofides_tours,
    reference.random_tours,
]


def lengths(cities, tours):
    return np.array([length(xy, tour) for xy, tour in zip(cities, tours, strict=True)])


@given(st.integers(0, 10**6), st.integers(3, 10))
def test_hull_and_triangles_equal_brute_force_wherever_the_points_lie(seed, n):
    xy = np.random.default_rng(seed).random((n, 2))
    for points in (xy, 1e-9 * xy, xy + 1e7):
        assert reference.convex_hull(points).tolist() == brute_hull(xy)
        assert sorted(reference.delaunay(points).tolist()) == brute_delaunay(xy)


@pytest.mark.parametrize(
    ("xy", "hull", "triangles"),
    [
        ([[1, 1]], [0], []),
        ([[1, 1]] * 3, [0], []),
        ([[0, 0], [1, 1]], [0, 1], []),
        ([[0, 1], [0, 3], [0, 2], [0, 0]], [1, 3], []),
        ([[0, 0], [0, 0], [1, 0], [0, 1], [1, 0]], [0, 2, 3], [[0, 2, 3]]),
        ([[1, 0], [0, 0], [2, 0], [1, 1]], [1, 2, 3], [[0, 1, 3], [0, 2, 3]]),
    ],
)
def test_degenerate_points(xy, hull, triangles):
    assert reference.convex_hull(xy).tolist() == hull
    assert sorted(reference.delaunay(xy).tolist()) == triangles


@pytest.mark.parametrize("n", range(1, 8))
def test_held_karp_equals_brute_force_and_no_heuristic_is_shorter(n):
    cities = np.random.default_rng(n).random((6, n, 2))
    cities[0, -1], cities[1, :, 0] = cities[0, 0], 0.5  # A repeated city, and cities on a line.
    tours = [(0, *rest) for rest in itertools.permutations(range(1, n))]
    shortest = np.array([min(length(xy, tour) for tour in tours) for xy in cities])
    assert_allclose(lengths(cities, reference.held_karp(cities)), shortest)
    for solver in [reference.held_karp, *HEURISTICS, *BASELINES]:
        found = solver(cities)
        assert all(tuple(tour) in tours for tour in found)
        assert np.all(lengths(cities, found) >= shortest - 1e-12)


def test_held_karp_goes_round_a_large_circle_and_refuses_a_larger_one():
    angles = np.random.default_rng(0).permutation(16) * 2 * np.pi / 16
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)[None]
    assert_allclose(lengths(circle, reference.held_karp(circle)), 32 * np.sin(np.pi / 16))
    with pytest.raises(ValueError, match="at most 20"):
        reference.held_karp(np.zeros((1, 21, 2)))


@pytest.mark.parametrize("solver", HEURISTICS[1:])
def test_no_reversal_shortens_a_2_opt_tour(solver):
    cities = np.random.default_rng(0).random((3, 16, 2))
    for xy, tour in zip(cities, solver(cities).tolist(), strict=True):
        pairs = itertools.combinations(range(17), 2)
        moved = [length(xy, tour[:i] + tour[i:j][::-1] + tour[j:]) for i, j in pairs]
        assert min(moved) > length(xy, tour) - 1e-9


def test_a1_keeps_the_ends_of_its_path_even_where_the_way_back_crosses_it():
    zigzag = [[[0, 0], [1, 1], [2.1, -0.9], [3.5, 0.1]]]
    assert reference.a1_tours(zigzag).tolist() in ([[0, 1, 2, 3]], [[0, 3, 2, 1]])
    assert reference.a3_tours(zigzag).tolist() in ([[0, 1, 3, 2]], [[0, 2, 3, 1]])


def test_nearest_neighbour_goes_to_the_nearest_and_christofides_keeps_its_bound():
    line = [[[0, 0], [-2, 0], [1, 0], [5, 0], [-7, 0]]]
    assert reference.nearest_neighbour_tours(line).tolist() == [[0, 2, 1, 4, 3]]
    cities = np.random.default_rng(0).random((20, 12, 2))
    shortest = lengths(cities, reference.held_karp(cities))
    ratios = lengths(cities, reference.christofides_tours(cities)) / shortest
    assert 1.02 < ratios.mean() < ratios.max() <= 1.5


@pytest.mark.parametrize(
    ("solver", "module", "tolerance"),
    [
        ("optimal_tours", "scipy", 1e-9),
        ("lkh_tours", "elkai", 1e-5),
        ("ortools_tours", "ortools", 0.1),
    ],
)
def test_the_outside_solvers_agree_with_held_karp(solver, module, tolerance):
    pytest.importorskip(module, reason=f"{module} is an optional extra")
    cities = 1e-4 * np.random.default_rng(0).random((5, 15, 2))
    cities[0], cities[1, :7] = 1.0, cities[1, 7:14]
    tours = getattr(reference, solver)(cities)
    assert np.all(np.sort(tours) == np.arange(15))
    assert_allclose(lengths(cities, tours), lengths(cities, reference.held_karp(cities)), tolerance)


@pytest.mark.slow
def test_our_hulls_are_the_authors(data):
    dataset = read_dataset(data / "ptrnet" / "convex_hull_5_test.txt", "convex_hull")
    assert len(dataset.labels) == 10_000
    for cities, theirs in zip(*dataset, strict=True):
        assert_array_equal(reference.convex_hull(cities.plane()), theirs)


@pytest.mark.slow
def test_our_optimal_lengths_are_the_authors(data):
    instances, theirs = read_dataset(data / "ptrnet" / "tsp_10_test_exact.txt")
    cities = np.array([one.plane() for one in instances])
    ours = reference.held_karp(cities)
    assert_allclose(lengths(cities, ours), lengths(cities, theirs), rtol=1e-12)
