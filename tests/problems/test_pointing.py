import dataclasses
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import brute_delaunay, brute_hull, length, pointing_model, row
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq.decoding import beam_search, given, replay, rollout
from jaxseq.problems import ConvexHull, Delaunay, SupervisedTSP, random_symmetry, stack_labelled

RNG = np.random.default_rng(0)
POINTS = [RNG.random((n, 2)) for n in (3, 4, 5, 6, 7, 8, 8, 8)]


def hull_actions(xy):
    hull = brute_hull(xy)
    return [i + 1 for i in [*hull, hull[0]]] + [0]


def delaunay_actions(xy):
    def incentre(triple):
        a, b, c = xy[triple]
        sides = [np.hypot(*side) for side in (b - c, c - a, a - b)]
        return tuple(np.average([a, b, c], axis=0, weights=sides))

    return [i + 1 for triple in sorted(brute_delaunay(xy), key=incentre) for i in triple] + [0]


def scrambled_hull(xy):
    return np.roll(brute_hull(xy)[:: 1 if len(xy) % 2 else -1], 2)


def scrambled_triangles(xy):
    return np.array(brute_delaunay(xy))[::-1, [1, 2, 0]]


TASKS = [
    (ConvexHull(), scrambled_hull, hull_actions),
    (Delaunay(), scrambled_triangles, delaunay_actions),
]


def unpadded(actions):
    return [action for action in np.asarray(actions).tolist() if action >= 0]


@pytest.mark.parametrize(("problem", "label", "expected"), TASKS)
def test_targets_are_in_the_papers_order_after_any_symmetry(problem, label, expected):
    batch = stack_labelled(POINTS, [label(xy) for xy in POINTS])
    keys = jax.random.split(jax.random.key(0), len(POINTS))
    moved = jax.jit(jax.vmap(random_symmetry))(keys, batch)
    assert not np.array_equal(moved.label, batch.label)
    for instances in (batch, moved):
        targets = jax.jit(jax.vmap(problem.targets))(instances)
        for xy, mask, found in zip(*jax.device_get(instances[:2]), targets, strict=True):
            assert unpadded(found) == expected(np.float64(xy[mask]))


@pytest.mark.parametrize(("problem", "label", "expected"), TASKS)
def test_sorting_poses_the_same_task_on_sorted_points_and_answers_in_the_given_order(
    problem, label, expected
):
    problem, xy = dataclasses.replace(problem, sort=True), POINTS[3]
    instance = row(stack_labelled([xy, POINTS[5]], [label(xy), label(POINTS[5])]))
    order, model = np.argsort(xy[:, 0]), pointing_model(problem)
    targets = jax.jit(problem.targets)(instance)
    assert unpadded(targets) == expected(xy[order])
    assert_array_equal(np.argsort(problem.inputs(instance)[0][1:7, 0]), range(6))
    played = jax.jit(lambda: rollout(*model, instance, given(targets)))()
    assert played.score == 1
    solution = unpadded(problem.solution(instance, played.final_state))
    assert solution == [order[action - 1] for action in unpadded(targets)[:-1]]


def test_there_are_8_symmetries():
    instance, keys = row(stack_labelled([[[0.1, 0.3]]])), jax.random.split(jax.random.key(0), 99)
    moved = jax.jit(jax.vmap(random_symmetry, (0, None)))(keys, instance)
    assert len(np.unique(moved.xy[:, 0], axis=0)) == 8


@pytest.mark.slow
def test_a_tours_target_is_anticlockwise_from_the_first_city_and_scores_its_length():
    xy = np.array([[0, 0], [1, 1], [0, 2], [1, 0]])
    instance = row(stack_labelled([xy, POINTS[3]], [[3, 0, 2, 1], range(6)]))
    targets = SupervisedTSP().targets(instance)
    assert unpadded(targets) == [1, 4, 2, 3, 1, 0]
    played = rollout(*pointing_model(SupervisedTSP()), instance, given(targets))
    assert played.finished
    assert_allclose(-played.score, length(xy, [0, 3, 1, 2]), rtol=1e-6)


@pytest.mark.parametrize(
    ("problem", "label", "wrong", "overlap"),
    [
        (ConvexHull(), [0, 1, 2, 3], [1, 2, 3, 1, 0], 2 / 5),
        (Delaunay(), [0, 1, 2, 0, 2, 3], [3, 2, 1, 1, 2, 3, 0], 1 / 3),
    ],
)
def test_the_score_is_1_for_the_targets_and_less_otherwise(problem, label, wrong, overlap):
    instance = row(stack_labelled([POINTS[1], POINTS[2]], [label, [0] * 9]))
    model = pointing_model(problem)
    play = jax.jit(lambda actions: rollout(*model, instance, given(actions)))
    targets = problem.targets(instance)
    assert play(targets).score == 1
    assert_allclose(play(jnp.array(wrong + [-1] * (len(targets) - len(wrong)))).score, overlap)


@pytest.mark.parametrize(
    ("problem", "outputs"),
    [
        (ConvexHull(constrained=True), 4 * 3 * 2 + 4 * 3 * 2 * 1),
        (SupervisedTSP(), 3 * 2 * 1),
        (Delaunay(constrained=True), 4 + 4**2 + 4**3),
    ],
)
def test_a_wide_constrained_beam_finds_each_well_formed_output_once(problem, outputs):
    padded = row(stack_labelled([POINTS[1], POINTS[2]]))
    found = jax.device_get(beam_search(*pointing_model(problem), padded, 90))
    assert found.finished.sum() == outputs
    assert_allclose(np.exp(found.log_probs.sum(1)).sum(), 1, rtol=1e-5)
    sequences = {tuple(unpadded(actions)) for actions in found.actions[:outputs]}
    assert len(sequences) == outputs
    for *points, end in sequences:
        assert end == 0
        assert set(points) <= {1, 2, 3, 4}
        if isinstance(problem, Delaunay):
            assert np.all(np.diff(np.reshape(points, (-1, 3))) > 0)
        else:
            assert points[0] == points[-1]
            assert len(set(points)) == len(points) - 1


def test_a_beam_ranks_tours_as_the_network_learned_to_without_constraints():
    policy, params, free = pointing_model(SupervisedTSP(constrained=False))
    params, instance = jax.tree.map(lambda x: 3 * x, params), row(stack_labelled([POINTS[1]]))
    tours = np.array([[1, *middle, 1, 0] for middle in itertools.permutations([2, 3, 4])])
    totals = jax.vmap(lambda tour: replay(policy, params, free, instance, tour).log_probs.sum())
    totals = np.asarray(totals(tours))
    found = beam_search(policy, params, SupervisedTSP(learned_unconstrained=True), instance, 8)
    assert found.finished.tolist() == [True] * 6 + [False] * 2
    assert_array_equal(found.actions[:6], tours[np.argsort(-totals)])
    assert_allclose(found.log_probs[:6].sum(1), -np.sort(-totals), rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("network", ["pointer", "lstm", "attention"])
def test_a_wide_unconstrained_beam_is_exhaustive_and_width_1_is_greedy(network):
    model, instance = pointing_model(ConvexHull(2), network), row(stack_labelled([POINTS[0][:2]]))
    found = beam_search(*model, instance, 31)
    # Two points and four steps give 1 + 2 + 4 + 8 outputs that end, and 16 that do not.
    assert len(np.unique(found.actions, axis=0)) == 31
    assert found.finished.sum() == 15
    totals = found.log_probs.sum(1)
    assert np.all(np.diff(totals) <= 1e-6)
    assert_allclose(np.exp(totals).sum(), 1, rtol=1e-5)
    narrow = beam_search(*model, instance, 1)
    assert_array_equal(narrow.actions[0], rollout(*model, instance).actions)


@pytest.mark.parametrize("problem", [ConvexHull(), Delaunay(constrained=True), SupervisedTSP()])
def test_decoding_never_sees_the_label(problem):
    model, labels = pointing_model(problem), [[0, 1, 2, 1, 2, 3], [4, 3, 1], []]
    search = jax.vmap(lambda instance: beam_search(*model, instance, 3))
    found = jax.jit(search)(stack_labelled([POINTS[2]] * 3, labels))
    assert_array_equal(found.actions, found.actions[::-1])
    assert_array_equal(found.actions[0], found.actions[1])
