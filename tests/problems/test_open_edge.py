import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import brute_delaunay, brute_hull, row
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq.decoding import given, init_params, replay, rollout, sample
from jaxseq.networks import PointwisePointer
from jaxseq.problems import EdgeDelaunay, EdgeHull, stack_labelled
from jaxseq.problems.geometry.edge_view import seen_from

RNG = np.random.default_rng(0)
POINTS = [RNG.random((n, 2)) for n in (3, 4, 5, 6, 7, 8, 9, 9)]
POLICY = PointwisePointer(4, 1)


def model(problem):
    return POLICY, init_params(POLICY, jax.random.key(0), problem, problem.example()), problem


def taught(problem, labels):
    parts = model(problem)

    def follow(instance):
        played = replay(*parts, instance, problem.targets(instance))
        return problem.solution(instance, played.final_state), played.score, played.finished

    solutions, scores, finished = jax.jit(jax.vmap(follow))(stack_labelled(POINTS, labels))
    assert finished.all()
    assert_array_equal(scores, 1)
    return [solution[solution >= 0] for solution in np.asarray(solutions)]


def test_the_targets_wrap_the_hull_anticlockwise_whichever_way_the_label_goes():
    hulls = list(map(brute_hull, POINTS))
    labels = [np.roll(hull[:: (-1) ** i], i) for i, hull in enumerate(hulls)]
    for hull, found in zip(hulls, taught(EdgeHull(), labels), strict=True):
        assert found[0] == found[-1]
        assert np.roll(found[:-1], -found.argmin()).tolist() == list(hull)


def test_the_targets_build_each_triangle_once():
    labels = list(map(brute_delaunay, POINTS))
    for label, found in zip(labels, taught(EdgeDelaunay(), labels), strict=True):
        assert sorted(np.sort(found.reshape(-1, 3)).tolist()) == label


@pytest.mark.parametrize("problem", [EdgeHull(), EdgeDelaunay()])
def test_any_choices_end_well_formed_and_no_geometry_or_padding_enters_the_mask(problem):
    parts, padded = model(problem), row(stack_labelled([POINTS[4], POINTS[-1]]))

    def play(instance, choose, key=None):
        return rollout(*parts, instance, choose, key, record=lambda step: step.allowed)

    keys = jax.random.split(jax.random.key(0), 50)
    played = jax.jit(jax.vmap(lambda key: play(padded, sample, key)))(keys)
    assert played.finished.all()
    for found in np.asarray(jax.vmap(problem.solution, (None, 0))(padded, played.final_state)):
        found = found[found >= 0]
        if isinstance(problem, EdgeHull):
            assert len(set(found)) == len(found) - 1 >= 3
        else:
            sides = [(t[i - 1], t[i]) for t in found.reshape(-1, 3) for i in range(3)]
            assert len(set(sides)) == len(sides) <= 3 * (2 * 7 - 5)

    elsewhere = row(stack_labelled([RNG.random((7, 2))]))
    again = jax.jit(jax.vmap(lambda actions: play(elsewhere, given(actions))))(played.actions)
    _, steps, actions = again.recorded.shape
    assert_array_equal(played.recorded[:, :steps, :actions], again.recorded)
    assert played.recorded.sum() == again.recorded.sum()


def test_the_view_is_the_same_after_a_move_a_turn_and_a_scaling():
    xy, turn = POINTS[-1], np.array([[0.6, 0.8], [-0.8, 0.6]])
    views = [seen_from(x[0], x[1], jnp.asarray(x[2:])) for x in (xy, 30 * xy @ turn + 5)]
    assert_allclose(*views, atol=1e-4)
    z = (xy[2:] - xy[1]) @ [1, 1j] / ((xy[1] - xy[0]) @ [1, 1j])
    assert_allclose(2 * views[0][:, 9] + 1j * views[0][:, 5], np.log(z), atol=1e-5)


def test_the_view_has_a_gradient_at_the_edges_own_ends():
    gradient = jax.jit(jax.grad(lambda xy: seen_from(xy[0], xy[1], xy).sum()))(POINTS[1])
    assert np.isfinite(gradient).all()
