import jax
import numpy as np
import pytest
from helpers import cities, length, row
from numpy.testing import assert_allclose

from jaxseq.decoding import init_params, rollout, sample
from jaxseq.networks import NearestNeighbour, WindowPointer
from jaxseq.problems import CVRP, WindowedTSP, random_piece, stack_orders, stack_segments
from jaxseq.reference import nearest_neighbour_tours

PROBLEM = WindowedTSP(neighbours=4)
ENDS = np.random.default_rng(0).random((12, 2, 2))
KEYS = jax.random.split(jax.random.key(0), 20)


def random_solutions(problem, instance):
    def play(key):
        played = rollout(NearestNeighbour(power=0.0), {}, problem, instance, sample, key)
        return problem.solution(instance, played.final_state), played.score

    return zip(*jax.device_get(jax.jit(jax.vmap(play))(KEYS)), strict=True)


def test_any_episode_joins_each_segment_once_and_pays_for_the_new_edges():
    for entered, score in random_solutions(PROBLEM, row(stack_segments([ENDS], 15))):
        assert sorted(entered // 2) == [-1] * 3 + list(range(12))
        entries, exits = (ENDS.reshape(-1, 2)[entered[:12] ^ side] for side in (0, 1))
        assert_allclose(-score, np.hypot(*(np.roll(entries, -1, 0) - exits).T).sum(), rtol=1e-5)


def test_the_window_ignores_padding_and_where_the_instance_lies():
    turn = np.array([[0.6, 0.8], [-0.8, 0.6]])
    look = jax.jit(lambda instance: PROBLEM.observe(instance, PROBLEM.reset(instance)))
    plain, moved = row(stack_segments([ENDS])), row(stack_segments([ENDS @ turn * 7 + 3], 20))
    for a, b in zip(look(plain)[0][::2], look(moved)[0][::2], strict=True):
        assert_allclose(a, b, atol=1e-3)


def test_the_control_is_the_nearest_neighbour_rule():
    xy = np.asarray(cities(30).xy)
    instance = row(stack_segments([xy]))
    played = jax.jit(lambda x: rollout(NearestNeighbour(), {}, PROBLEM, x))(instance)
    assert (played.final_state.entered // 2).tolist() == nearest_neighbour_tours(xy[None])[
        0
    ].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("whole_share", [0.0, 1.0])
def test_a_piece_lists_its_segments_as_the_tour_joins_them(whole_share):
    tour, problem = cities(12), WindowedTSP(neighbours=24)

    def first_step(key):
        piece = random_piece(key, tour, whole_share)
        return piece, problem.step(piece, problem.reset(piece), problem.targets(piece)[0]).entered

    pieces, entered = jax.device_get(jax.jit(jax.vmap(first_step))(KEYS))
    assert (entered[:, 1] == 2).all()
    for ends, mask in zip(*pieces, strict=True):
        city = np.abs(np.abs(ends[mask])[:, :, None] - tour.xy).sum(axis=-1).argmin(axis=-1)
        assert set((np.roll(city[:, 0], -1) - city[:, 1]) % 12) in ({1}, {11})


@pytest.mark.slow
def test_every_weight_of_the_window_pointer_gets_a_gradient():
    policy, instance = WindowPointer(8, 1, 2), row(stack_segments([ENDS], 14))
    params = init_params(policy, KEYS[0], PROBLEM, instance)
    gradient = jax.jit(jax.grad(lambda p: rollout(policy, p, PROBLEM, instance).log_probs.sum()))
    assert all(0 < np.abs(leaf).max() < np.inf for leaf in jax.tree.leaves(gradient(params)))


def test_any_routes_serve_everyone_once_within_the_capacity():
    xy, demands = ENDS[:, 0], np.array([0, 9, 1, 4, 0, 5, 5, 3, 2, 9, 1, 6])
    instance = row(stack_orders([(xy, demands, 9)], 14))
    for stops, score in random_solutions(CVRP(near_vehicle=3, near_depot=2), instance):
        stops = stops[stops >= 0]
        assert sorted(stops[stops > 0]) == list(range(1, 12))
        assert all(demands[route].sum() <= 9 for route in np.split(stops, np.where(stops == 0)[0]))
        assert_allclose(-score, length(xy, stops), rtol=1e-5)
