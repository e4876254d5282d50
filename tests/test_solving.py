import dataclasses
import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import length, pointing_model, row, tiny_model, tsplib_text
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import jaxseq
from jaxseq.decoding import beam_search, replay
from jaxseq.problems import TSP, ConvexHull, Delaunay, stack_labelled

XY = np.random.default_rng(0).random((12, 2))


@pytest.mark.parametrize("center", [True, False])
@given(scale=st.floats(1e-3, 1e9), shift=st.floats(-1e6, 1e6))
def test_moving_or_scaling_the_cities_leaves_the_tour(center, scale, shift):
    model, moved = tiny_model()._replace(problem=TSP(center=center)), XY * scale + [shift, 3]
    found = jaxseq.solve(moved, model=model)
    assert found.solution == jaxseq.solve(XY, model=model).solution
    assert_allclose(found.objective, length(moved, found.solution))


@pytest.mark.parametrize(
    ("xy", "shortest"),
    [
        ([[5, 5]], 0),
        ([[0, 0], [3, 4]], 10),
        ([[0, 0], [3, 0], [3, 4]], 12),
        ([[1, 1], [1, 1], [1, 1]], 0),
        ([[0, 0], [0, 2], [0, 0]], 4),
    ],
)
def test_the_smallest_and_repeated_cities_are_solved(xy, shortest):
    found = jaxseq.solve(xy, model=tiny_model())
    assert (sorted(found.solution), found.objective) == (list(range(len(xy))), shortest)


def test_a_seed_shuffles_what_the_model_reads_and_not_the_cities_numbers():
    order = np.random.default_rng(3).permutation(len(XY))
    shuffled = jaxseq.solve(XY[order], model=tiny_model()).solution
    assert jaxseq.solve(XY, model=tiny_model(), seed=3).solution == order[shuffled].tolist()


def test_a_matrix_with_display_coordinates_is_measured_by_the_matrix(tmp_path, model_dir):
    text = tsplib_text([[0, 0], [1, 0], [0, 1]], "EXPLICIT").replace(
        "NODE_COORD", "EDGE_WEIGHT_FORMAT: UPPER_ROW\nEDGE_WEIGHT_SECTION\n100 20 3\nDISPLAY_DATA"
    )
    (tmp_path / "made.tsp").write_text(text)
    assert jaxseq.solve(tmp_path / "made.tsp", model=model_dir).objective == 123


@pytest.mark.parametrize(
    ("xy", "options", "cause"),
    [
        ([], {}, "shape"),
        ([[1, 2, 3]], {}, "shape"),
        ([[1, 2], [3]], {}, "array of numbers"),
        ([[1, 2], [3, np.nan]], {}, "row 1"),
        (np.zeros((20_001, 2)), {}, "over the limit"),
        (XY, {"search": "gredy"}, "search"),
        (XY, {"problem": "tps"}, "problem"),
        (XY, {"seed": -1}, "seed"),
        (XY, {"beam": 0}, "must be 1 to 1000"),
        (XY, {"beam": 5, "search": "greedy"}, "cannot go with"),
        (XY, {"constrained": False}, "it is constrained"),
    ],
)
def test_bad_arguments_are_refused(xy, options, cause):
    with pytest.raises(jaxseq.InputError, match=cause):
        jaxseq.solve(xy, model=tiny_model(), **options)


def test_beam_search_gives_the_shortest_tour_that_it_finds():
    beams = beam_search(*tiny_model(), row(stack_labelled([XY])), 4).actions
    best = min(beams, key=lambda tour: length(XY, tour))
    found = jaxseq.solve(XY, model=tiny_model(), beam=4)
    assert (found.search, found.solution) == ("beam", best.tolist())


def test_a_hull_is_not_cut_short_at_the_usual_number_of_corners():
    angles = np.random.default_rng(0).permutation(40) * 2 * np.pi / 40
    found = jaxseq.solve(
        np.column_stack([np.cos(angles), np.sin(angles)]), model="convex_hull_edge"
    )
    assert sorted(found.solution) == list(range(40))


@dataclasses.dataclass(frozen=True)
class Permuting:
    """A user's own problem, whose rule against repeats can be switched off."""

    constrained: bool = False

    def generate(self, key):
        return TSP(5).generate(key)

    def inputs(self, instance):
        return TSP(5).inputs(instance)

    def max_steps(self, instance):
        return 5

    def reset(self, instance):
        return jnp.zeros(5, jnp.int32)

    def observe(self, instance, counts):
        return None, (counts.sum() < 5) & ((counts == 0) | (not self.constrained))

    def step(self, instance, counts, action):
        return counts.at[action].add(1)

    def score(self, instance, counts):
        return jnp.zeros(())


def test_constraints_that_a_network_did_not_learn_with_only_prune_its_beam():
    model, instance = tiny_model(), Permuting().generate(jax.random.key(0))
    model = model._replace(params=jax.tree.map(lambda x: 3 * x, model.params))
    orders, likeliest = np.array(list(itertools.permutations(range(5)))), []
    for learned in Permuting(constrained=False), Permuting(constrained=True):
        trained = model._replace(problem=learned)
        totals = jax.vmap(functools.partial(replay, *trained, instance))(orders).log_probs.sum(1)
        likeliest.append(orders[np.argmax(totals)].tolist())
        found = jaxseq.solve(instance, model=trained, constrained=True, search="beam", beam=120)
        assert found.solution == likeliest[-1]
    assert likeliest[0] != likeliest[1]


def test_one_triangle_is_exact_and_has_its_area():
    xy = [[0, 0], [4, 0], [4, 0], [0, 3]]
    found = jaxseq.solve(xy, model=pointing_model(Delaunay()), constrained=True)
    assert (found.solution, found.objective, found.exact) == ([[0, 1, 3]], 6, True)


@pytest.mark.parametrize("problem", [ConvexHull(), Delaunay()])
@pytest.mark.parametrize(
    ("xy", "cause"),
    [
        ([[0, 0], [1, 2]], "3 points or more"),
        ([[1, 1]] * 4, "one line"),
        ([[0, 0], [1, 2], [0, 0]], "one line"),
        (np.outer(np.arange(9), [0.1, 0.3]) + 1e9, "one line"),
    ],
)
def test_points_that_enclose_no_area_are_refused(problem, xy, cause):
    with pytest.raises(jaxseq.InputError, match=cause):
        jaxseq.solve(xy, model=pointing_model(problem))
