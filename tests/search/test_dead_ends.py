import dataclasses
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from dead_ends import BareDeadlines, Deadlines, Table
from helpers import cities
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq.decoding import beam_search, replay, rollout, sample
from jaxseq.problems import TSP, Knapsack, stack_items
from jaxseq.problems.problem import offers
from jaxseq.search import active_search, ensemble_search, sample_search

KEY = jax.random.key(0)
PROBLEM, FLAT = Deadlines(4), {"scores": jnp.zeros((5, 4))}
ROWS = PROBLEM.generate(KEY)


def episodes(rows):
    """Each order's time, for as long as it keeps the deadlines, and how many places that is."""
    rows = np.float64(rows)
    for order in map(list, itertools.permutations(range(4))):
        times = np.cumsum(np.hypot(*np.diff(rows[order, :2], axis=0, prepend=0.5).T))
        kept = int(np.cumprod(times <= rows[order, 2]).sum())
        yield times[kept - 1] if kept else 0.0, kept


@jax.jit
def searched(rows):
    many = {"scores": jax.random.normal(KEY, (200, 5, 4))}
    return [
        sample_search(Table(), FLAT, PROBLEM, rows, KEY, 200, batch_size=4),
        active_search(Table(), FLAT, PROBLEM, rows, KEY, 200, optax.sgd(0.01), batch_size=4)[0],
        ensemble_search(Table(), many, PROBLEM, rows),
    ]


@pytest.mark.slow
def test_every_search_prefers_a_solution_to_a_shorter_dead_end():
    shortest = min(time for time, kept in episodes(ROWS) if kept == 4)
    assert sample_search(Table(), FLAT, BareDeadlines(4), ROWS, KEY, 200).score > -shortest + 0.01
    for found in searched(ROWS):
        assert found.finished
        assert_allclose(-found.score, shortest, rtol=1e-5)


def test_where_nothing_is_feasible_a_search_gives_its_best_dead_end():
    rows = ROWS.at[0, 2].set(-1.0)
    plain = jax.vmap(lambda key: rollout(Table(), FLAT, PROBLEM, rows, sample, key))
    best = plain(jax.random.split(KEY, 200)).score.max()
    for found in searched(rows):
        assert not found.finished
        assert found.mask.any()
        assert_allclose(found.score, best, rtol=1e-5)


@pytest.mark.slow
def test_a_beam_lists_solutions_first_and_dead_ends_give_way():
    found = beam_search(Table(), FLAT, PROBLEM, ROWS, 30)
    solutions = sum(kept == 4 for _, kept in episodes(ROWS))
    assert found.finished.tolist() == [True] * solutions + [False] * (30 - solutions)

    def solved(problem):
        instances = jax.vmap(PROBLEM.generate)(jax.random.split(KEY, 100))
        beams = jax.vmap(lambda rows: beam_search(Table(), FLAT, problem, rows, 4))(instances)
        return beams.mask.all(2).any(1).sum()

    assert solved(PROBLEM) > solved(BareDeadlines(4))


def test_a_rollout_goes_on_from_a_state():
    problem, instance = TSP(), cities(4)
    state = problem.step(instance, problem.reset(instance), jnp.int32(2))
    played = rollout(Table(), FLAT, problem, instance, state=state)
    assert_array_equal(problem.solution(instance, played.final_state), [2, 0, 1, 3])
    assert (played.actions.tolist(), played.finished) == ([0, 1, 3, -1], True)


def test_an_overfull_knapsack_is_no_solution_and_the_step_is_marked():
    items = jax.tree.map(lambda x: x[0], stack_items([([6, 6, 1, 9], [1, 1, 1, 1], 10)]))
    played = jax.jit(lambda a: replay(Table(), FLAT, Knapsack(), items, a))(jnp.array([0, 1, -1]))
    assert (played.forbidden.tolist(), played.finished) == ([False, True, False], False)


@pytest.mark.parametrize(
    ("name", "value"),
    [("constrained", False), ("targets", (1, 2)), ("feasible", False), ("unordered", "no")],
)
def test_a_field_of_the_users_own_switches_nothing(name, value):
    field = name, object, dataclasses.field(default=value)
    problem = dataclasses.make_dataclass("Mine", [field], bases=(BareDeadlines,), frozen=True)(4)
    assert not offers(problem, "targets")
    assert not offers(problem, "feasible")
    assert sample_search(Table(), FLAT, problem, ROWS, KEY, 4).finished


def test_a_helper_called_feasible_is_not_taken_for_ours():
    class OfAnAction(BareDeadlines):
        def feasible(self, rows, state, action):
            return False

    class OfEachAction(BareDeadlines):
        def feasible(self, rows, state):
            return state[0]

    assert not offers(OfAnAction(), "feasible")
    with pytest.warns(UserWarning, match="feasible is ignored"):
        assert rollout(Table(), FLAT, OfEachAction(), ROWS).finished
