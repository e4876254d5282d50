"""The KL penalty and frozen weights, against sums over every tour of 4 cities."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from dead_ends import Table
from helpers import all_tours, cities, replay
from numpy.testing import assert_allclose

from jaxseq import algorithms
from jaxseq.problems import TSP

KEY, INSTANCE, TOURS = jax.random.key(0), cities(4, seed=3), all_tours(4)
NOW, FIRST = jnp.asarray(np.random.default_rng(0).normal(0, 0.7, (2, 5, 4)), jnp.float32)
MANY, WEIGHT = 30_000, 0.5
BATCH = jax.tree.map(lambda x: jnp.broadcast_to(x, (MANY, *x.shape)), INSTANCE)


class Pointless(TSP):
    """So that the penalty is all that there is to learn."""

    def score(self, instance, state):
        return jnp.zeros(())


PARTS, OPTIONS = (Table(), Pointless(4), optax.sgd(1.0)), {"kl_weight": WEIGHT, "chunk_size": MANY}


def log_probs(scores):
    return replay((Table(), {"scores": scores}, TSP(4)), INSTANCE, TOURS).log_probs


def kl(scores):
    mine, first = log_probs(scores).sum(1), log_probs(FIRST).sum(1)
    return jnp.exp(mine) @ (mine - first)


def check(algorithm, exact, state=None):
    state = (state or algorithm.init({"scores": FIRST}))._replace(params={"scores": NOW})
    after, metrics = jax.jit(algorithm.update)(state, BATCH, KEY)
    assert np.linalg.norm(NOW - after.params["scores"] - exact) < 0.05 * np.linalg.norm(exact)
    assert_allclose(metrics["kl"], kl(NOW), rtol=0.03)
    assert_allclose(after.extra[-1]["scores"], FIRST)


@pytest.mark.parametrize("make", [algorithms.reinforce, algorithms.ppo])
def test_a_policy_gradient_follows_the_divergence_of_whole_episodes(make):
    options = OPTIONS | {"samples": 2} | ({"epochs": 1} if make is algorithms.ppo else {})
    check(make(*PARTS, algorithms.leave_one_out_baseline(), **options), WEIGHT * jax.grad(kl)(NOW))


def test_grpo_follows_its_papers_estimate_at_each_step():
    def penalty(scores):
        gaps = log_probs(FIRST) - log_probs(scores)
        return jnp.exp(log_probs(NOW).sum(1)) @ (jnp.exp(gaps) - gaps - 1).mean(1)

    check(algorithms.grpo(*PARTS, samples=2, epochs=1, **OPTIONS), WEIGHT * jax.grad(penalty)(NOW))


@pytest.mark.parametrize("name", ["minimum_risk", "self_improvement"])
def test_of_two_samples_the_one_that_has_strayed_less_is_preferred(name):
    a, b = np.indices((24, 24)).reshape(2, -1)
    old = log_probs(NOW).sum(1)
    costs = WEIGHT * (old - log_probs(FIRST).sum(1))

    def loss(scores):
        new = log_probs(scores).sum(1)
        share = jax.nn.sigmoid(0.005 * (new[a] - new[b]))
        risk = share * costs[a] + (1 - share) * costs[b]
        imitation = -jnp.where(costs[a] <= costs[b], new[a], new[b])
        return jnp.exp(old[a] + old[b]) @ (risk if name == "minimum_risk" else imitation)

    check(getattr(algorithms, name)(*PARTS, samples=2, **OPTIONS), jax.grad(loss)(NOW))


def test_the_actor_pays_for_each_steps_divergence_and_for_those_to_come():
    blank = {"scores": jnp.zeros((5, 4))}
    critic = algorithms.QCritic(Table()), blank, optax.sgd(1.0)
    algorithm = algorithms.q_actor_critic(*PARTS, *critic, all_actions=False, **OPTIONS)
    state = algorithm.init({"scores": FIRST})
    state = state._replace(extra=state.extra._replace(delayed_actor={"scores": NOW}))
    check(algorithm, WEIGHT * jax.grad(kl)(NOW), state)


def test_with_no_penalty_no_copy_is_kept():
    assert jax.tree.leaves(algorithms.grpo(*PARTS).init({"scores": NOW}).extra) == []
