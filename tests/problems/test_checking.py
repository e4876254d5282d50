import dataclasses

import jax.numpy as jnp
import pytest
from dead_ends import BareDeadlines, Deadlines

from jaxseq import InputError, check_problem
from jaxseq.problems import (
    CVRP,
    TSP,
    ConvexHull,
    Delaunay,
    Knapsack,
    SupervisedTSP,
    Text,
    WindowedTSP,
)

pytestmark = pytest.mark.filterwarnings("error:.*dead ends")


@pytest.mark.slow
@pytest.mark.parametrize(
    "problem",
    [
        TSP(6, 2),
        Knapsack(12),
        WindowedTSP(5),
        CVRP(4),
        ConvexHull(4),
        Delaunay(4),
        SupervisedTSP(4, constrained=False),
        Text(3),
    ],
    ids=type,
)
def test_our_problems_pass(problem):
    assert (
        check_problem(problem, problem.example() if hasattr(problem, "example") else None) is None
    )


@pytest.mark.parametrize(
    ("method", "wrong", "fault"),
    [
        ("score", None, " has no method score"),
        ("score", lambda self, x, state: 0.0 if x.xy.sum() else 1.0, ".score fails under jit"),
        ("score", lambda self, x, state: x.xy, ".score must return one float"),
        ("score", lambda self, x, state: jnp.float32(jnp.nan), ".score is not finite"),
        ("max_steps", lambda self, x: x.mask.sum(), ".max_steps must return an int"),
        ("max_steps", lambda self, x: 2, ".observe still allows an action after max_steps"),
        ("observe", lambda self, x, state: (None, x.mask * 1), ".observe must return a view"),
        ("step", lambda self, x, state, action: action, ".step changes state"),
        ("step", lambda self, x, state, action: [*state], ".step changes"),
        ("feasible", lambda self, x, state: x.mask, ".feasible must return one bool"),
        ("feasible", lambda self, x, state: bool(state.visited), ".feasible fails under jit"),
        ("solution", lambda self, x, state: state.tour, ".solution fails under jit"),
        ("ruin", lambda self, x, state, key: state[:-1], ".ruin changes"),
        ("ruin", lambda self, x, state, key: state, ".ruin must give a state in which"),
        ("targets", lambda self, x: jnp.arange(5), ".targets is longer than max_steps"),
        ("targets", lambda self, x: jnp.zeros(4, int), ".targets holds an action"),
    ],
)
def test_a_fault_is_named(method, wrong, fault):
    broken = dataclasses.dataclass(frozen=True)(type("Mine", (TSP,), {method: wrong}))
    with pytest.raises(InputError) as raised:
        check_problem(broken(4))
    assert str(raised.value).startswith(f"Mine{fault}")


def test_dead_ends_without_feasible_are_warned_of():
    with pytest.warns(UserWarning, match=r"BareDeadlines seems to have dead ends.*feasible"):
        check_problem(BareDeadlines())
    check_problem(Deadlines())


def test_targets_must_end_in_a_solution():
    class Mine(Deadlines):
        def targets(self, rows):
            return jnp.full(len(rows), -1).at[0].set(1)

    rows = jnp.array([[0.5, 0.5, 0.1], [0.9, 0.9, 1.0]])
    with pytest.raises(InputError, match="targets ends in a state that is not feasible"):
        check_problem(Mine(), rows)
