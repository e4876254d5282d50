import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from dead_ends import Table
from helpers import brute_hull, cities, flat, pointing_model, tiny_model
from numpy.testing import assert_allclose

from jaxseq import algorithms, training
from jaxseq.algorithms import supervised
from jaxseq.decoding import rollout
from jaxseq.problems import TSP, ConvexHull, stack_labelled, stack_points

KEY = jax.random.key(0)
POINTS = [np.random.default_rng(n).random((n, 2)) for n in (3, 6, 5)]
HULLS = [brute_hull(xy) for xy in POINTS]


@dataclasses.dataclass(frozen=True)
class LeftToRight(TSP):
    def targets(self, instance):
        return jnp.argsort(instance.xy[:, 0])


@pytest.mark.slow
def test_the_loss_is_the_mean_negative_log_likelihood_and_the_step_follows_its_slope():
    policy, params, problem = pointing_model(ConvexHull())
    algorithm, batch = supervised(policy, problem, optax.sgd(1.0)), stack_labelled(POINTS, HULLS)
    update = jax.jit(lambda p: algorithm.update(algorithm.init(p), batch, KEY))

    # With no weights every step is a uniform choice among the real points and the end token.
    uniform = [(len(h) + 2) * np.log(len(xy) + 1) for xy, h in zip(POINTS, HULLS, strict=True)]
    assert_allclose(update(jax.tree.map(jnp.zeros_like, params))[1]["loss"], np.mean(uniform), 1e-6)

    state, metrics = update(params)
    assert all(
        np.any(a != b) for a, b in zip(*map(jax.tree.leaves, (params, state.params)), strict=True)
    )
    assert_allclose(
        np.linalg.norm(flat(params) - flat(state.params)), metrics["gradient_norm"], 1e-4
    )
    ahead, behind = (
        update(optax.incremental_update(state.params, params, size))[1]["loss"]
        for size in (1e-2, -1e-2)
    )
    assert_allclose((behind - ahead) / 2e-2, metrics["gradient_norm"] ** 2, rtol=2e-2)


@pytest.mark.slow
def test_it_teaches_a_problem_of_the_users_own():
    policy, params, _ = tiny_model(0, None)
    problem, batch = LeftToRight(), stack_points([cities(4).xy])
    algorithm = supervised(policy, problem, optax.adam(0.05))
    state, update = algorithm.init(params), jax.jit(algorithm.update)
    for _ in range(60):
        state, metrics = update(state, batch, KEY)
    assert metrics["step_accuracy"] == 1
    played = rollout(policy, state.params, problem, cities(4))
    assert played.actions.tolist() == np.argsort(cities(4).xy[:, 0]).tolist()


@pytest.mark.parametrize("kind", ["supervised", "mixer", "q"])
def test_a_target_that_is_not_allowed_stops_training_by_name(kind):
    class Stuck(TSP):
        def targets(self, instance):
            return jnp.array([0, 1, 1, 2])

    parts, table = (Table(), Stuck(4), optax.sgd(0.1)), {"scores": jnp.zeros((5, 4))}
    if kind == "q":
        critic = algorithms.QCritic(Table()), table, optax.sgd(0.1)
        algorithm = algorithms.q_actor_critic(*parts, *critic, likelihood_weight=0.1)
    elif kind == "mixer":
        baseline = algorithms.moving_average_baseline()
        algorithm = algorithms.reinforce(*parts, baseline, forced_steps=lambda _: 3)
    else:
        algorithm = supervised(*parts)
    batches = training.generated_batches(Stuck(4).generate, 2)
    with pytest.raises(FloatingPointError, match="forbidden_targets became inf at step 1"):
        training.fit(algorithm, algorithm.init(table), batches, 3, KEY, progress=False)
