import dataclasses
import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from dead_ends import Deadlines, Table

from jaxseq import InputError
from jaxseq.problems import ConvexHull
from jaxseq.search import improve

KEY, UNIFORM = jax.random.key(0), {"scores": jnp.zeros((6, 5))}


@dataclasses.dataclass(frozen=True)
class Queue:
    """Jobs of these durations [n] wait least with the shortest first. The state is their places."""

    def inputs(self, durations):
        return durations[:, None], jnp.ones(len(durations), bool)

    def max_steps(self, durations):
        return len(durations)

    def reset(self, durations):
        return jnp.full(len(durations), -1)

    def observe(self, durations, places):
        return None, places < 0

    def step(self, durations, places, job):
        return places.at[job].set(jnp.argmin((places[:, None] == jnp.arange(len(places))).any(0)))

    def score(self, durations, places):
        return -jnp.sum(durations * (len(places) - places), where=places >= 0)

    def ruin(self, durations, places, key):
        return jnp.where(jax.random.uniform(key, places.shape) < 0.5, -1, places)


DURATIONS = jnp.array([9.0, 1, 7, 3, 5])


def test_a_problems_own_ruin_leads_to_the_optimum_from_any_state():
    search = functools.partial(improve, Table(), UNIFORM, Queue(), DURATIONS, KEY, temperature=1.0)
    search, worst = jax.jit(search), jnp.array([0, 4, 1, 3, 2])
    assert search(0, state=worst).final_state.tolist() == worst.tolist()
    assert search(200, state=worst).final_state.tolist() == [4, 0, 3, 1, 2]


def test_a_random_prefix_finds_the_best_solution_among_shorter_dead_ends():
    problem = Deadlines(5, slack=0.4)
    instances = jax.vmap(problem.generate)(jax.random.split(KEY, 6))
    search = jax.vmap(lambda rows: improve(Table(), UNIFORM, problem, rows, KEY, 600))
    found = jax.jit(search)(instances)
    for rows, score, actions in zip(np.array(instances), found.score, found.actions, strict=True):
        lengths = {}
        for order in map(list, itertools.permutations(range(5))):
            times = np.linalg.norm(np.diff(rows[order, :2], axis=0, prepend=0.5), axis=1).cumsum()
            lengths[tuple(order)] = times[-1] if np.all(times <= rows[order, 2]) else np.inf
        assert -score == pytest.approx(min(lengths.values()))
        assert -score == pytest.approx(lengths[tuple(actions.tolist())])
    assert found.feasible.all()


class Cut(Queue):
    def ruin(self, durations, places, key):
        return jnp.where(places < jax.random.randint(key, (), 0, len(places)), places, -1)


class GreedyCut(Cut):
    rebuilt_greedily = True


@pytest.mark.parametrize(
    ("problem", "places"), [(Cut(), [4, 0, 3, 1, 2]), (GreedyCut(), [0, 1, 2, 3, 4])]
)
def test_a_ruin_that_keeps_a_prefix_is_rebuilt_by_sampling_unless_it_declines(problem, places):
    found = jax.jit(lambda: improve(Table(), UNIFORM, problem, DURATIONS, KEY, 1000))()
    assert found.final_state.tolist() == places


def test_calls_that_share_a_horizon_give_what_one_call_does():
    options = {"heat": (9.0, 1.0), "horizon": 30, "temperature": 1.0}
    search = jax.jit(
        functools.partial(improve, Table(), UNIFORM, Queue(), DURATIONS, KEY, **options)
    )
    whole, parts = search(30), search(19, previous=search(11))
    assert jax.tree.all(jax.tree.map(np.array_equal, whole, parts))
    assert (whole.rounds, whole.current.score < whole.score) == (30, True)


def test_what_it_cannot_do_is_refused():
    with pytest.raises(InputError, match="reads the answer"):
        improve(Table(), {}, ConvexHull(), None, KEY, 1)
    with pytest.raises(ValueError, match="ruin"):
        improve(Table(), {}, Deadlines(), jnp.ones((6, 3)), KEY, 1, state=())
