"""The greedy rollout baseline of Kool et al. (2019)."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import betainc

from jaxseq._support.batching import default_chunk_size, map_batch
from jaxseq.algorithms.algorithm import TrainState
from jaxseq.algorithms.baselines import Baseline, Episodes, Follower, moving_average_baseline
from jaxseq.decoding import Trajectory, rollout
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.types import Params, PyTree


class Contest(NamedTuple):
    """The best weights so far, those that challenge them, and how their test stands."""

    champion: Params
    challenger: Params
    sums: Array  # [3]: the instances of the test so far, the challenger's leads, and their squares
    warm: Array  # whether the warm-up is over


def rollout_baseline(
    policy: Policy,
    problem: Problem,
    *,
    every: int | Array = 2500,
    test_steps: int | Array = 20,
    warmup_steps: int | Array | None = None,
    significance: float | Array = 0.05,
    decay: float | Array = 0.8,
) -> Baseline:
    """The return of a greedy episode by the best weights so far, the champion.

    At intervals a copy of the policy challenges it. The two decode the next training batches, and
    the challenger takes over if it wins a one-sided paired t-test.

    Args:
        policy: the network that is trained.
        problem: the rules.
        every: steps between challenges. The paper's epoch is 2,500 steps of 512 instances.
        test_steps: the batches in a test, at most `every`. The paper tests on 10,000 instances.
        warmup_steps: in which a moving average serves; by default, until the first test has ended.
        significance: of the test.
        decay: of that moving average.
    """
    average = moving_average_baseline(decay)
    warmup_steps = every + test_steps if warmup_steps is None else warmup_steps
    if isinstance(every, int) and isinstance(test_steps, int) and not 1 <= test_steps <= every:
        raise ValueError(f"test_steps must be 1 to every, {every}, not {test_steps}")

    def predict(params: Params, episodes: Episodes) -> Array:
        def greedy_return() -> Array:
            played = rollout(policy, episodes.followed.champion, problem, episodes.instance)
            return jnp.sum(episodes.rewards_of(played))

        return jax.lax.cond(episodes.followed.warm, greedy_return, lambda: params)

    def init(params: Params) -> Contest:
        return Contest(params, params, jnp.zeros(3), jnp.asarray(warmup_steps <= 0))

    def update(
        contest: Contest,
        state: TrainState,
        batch: PyTree,
        rewards_of: Callable[[Trajectory], Array],
    ) -> Contest:
        phase = state.step % every
        challenger = _chosen(phase == 0, state.params, contest.challenger)

        def returns(params: Params) -> Array:
            def greedy_return(params: Params, instance: PyTree) -> Array:
                return jnp.sum(rewards_of(rollout(policy, params, problem, instance)))

            return map_batch(greedy_return, params, batch, default_chunk_size())

        def tested() -> Array:
            both = jax.tree.map(lambda *x: jnp.stack(x), challenger, contest.champion)
            leads = jnp.subtract(*jax.lax.map(returns, both))
            return jnp.array([len(leads), jnp.sum(leads), jnp.sum(leads**2)])

        testing = (state.step >= every) & (phase < test_steps)
        sums = jnp.where(phase == 0, 0.0, contest.sums)
        sums += jax.lax.cond(testing, tested, lambda: jnp.zeros(3))
        won = testing & (phase == test_steps - 1) & (p_value(*sums) < significance)
        champion = _chosen(won, challenger, contest.champion)
        return Contest(champion, challenger, sums, state.step + 1 >= warmup_steps)

    return average._replace(predict=predict, follower=Follower(init, update))


def p_value(count: Array, total: Array, squares: Array) -> Array:
    """The p-value of Student's t-test that numbers with these sums have a mean above 0."""
    share = jnp.clip(total**2 / jnp.maximum(count * squares, 1e-30), 0, 1)
    t_squared = (count - 1) * share / jnp.maximum(1 - share, 1e-30)
    # More degrees of freedom change the tail by less than float32 would then get it wrong.
    freedom = jnp.clip(count - 1, 1, 500)
    tail = betainc(freedom / 2, 0.5, freedom / (freedom + t_squared)) / 2
    return jnp.where(count < 2, 1.0, jnp.where(total > 0, tail, 1 - tail))


def _chosen(first: Array, a: Params, b: Params) -> Params:
    return jax.lax.cond(first, lambda: a, lambda: b)
