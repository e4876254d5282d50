"""Each update's mean over many instances, against a sum over every tour of 4 cities."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import scipy.stats
from dead_ends import Deadlines, Table
from helpers import all_tours, cities, flat, length
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq import algorithms, rl, training
from jaxseq.algorithms.greedy_rollout import p_value
from jaxseq.decoding import init_params, rollout
from jaxseq.networks import AttentionModel, PointerNetwork
from jaxseq.problems import TSP

KEY, INSTANCE, TOURS = jax.random.key(0), cities(4, seed=3), np.asarray(all_tours(4))
LENGTHS = np.array([length(INSTANCE.xy, tour) for tour in TOURS]).round(6)
SCORES = jnp.asarray(np.random.default_rng(0).normal(0, 0.7, (5, 4)), jnp.float32)
PARTS, SGD, MANY = (Table(), TSP(4)), optax.sgd(1.0), 30_000


def step_log_probs(scores):
    """[tours, steps], with nothing of the engine."""
    before = np.column_stack([np.full(len(TOURS), -1), TOURS[:, :-1]])
    open_ = np.argsort(TOURS)[:, None] >= np.arange(4)[:, None]
    each = jax.nn.log_softmax(scores[before], where=open_)
    return jnp.take_along_axis(each, TOURS[..., None], 2)[..., 0]


OLD = step_log_probs(SCORES)
CHANCES = np.exp(OLD.sum(1))
A, B = np.indices((24, 24)).reshape(2, -1)


def over_pairs(loss):
    """The gradient of the mean loss of two independent samples, the tours A and B."""
    return jax.grad(lambda x: (CHANCES[A] * CHANCES[B]) @ loss(step_log_probs(x).sum(1)))(SCORES)


def stepped(algorithm, count=MANY):
    batch = jax.tree.map(lambda x: jnp.broadcast_to(x, (count, *x.shape)), INSTANCE)
    return jax.jit(algorithm.update)(algorithm.init({"scores": SCORES}), batch, KEY)[0]


def check_step(algorithm, exact):
    error = SCORES - stepped(algorithm).params["scores"] - exact
    assert np.linalg.norm(error) < 0.06 * np.linalg.norm(exact)


def length_gradient():
    return jax.grad(lambda x: jnp.exp(step_log_probs(x).sum(1)) @ LENGTHS)(SCORES)


def test_the_rollout_baseline_keeps_the_gradient_of_the_expected_length():
    baseline = algorithms.rollout_baseline(*PARTS, warmup_steps=0)
    check_step(algorithms.reinforce(*PARTS, SGD, baseline, chunk_size=MANY), length_gradient())


def test_pomo_follows_the_mean_length_from_each_start_and_learns_no_first_choice():
    def mean_length(scores):
        return jnp.exp(step_log_probs(scores)[:, 1:].sum(1)) @ LENGTHS / 4

    options = {"samples": 4, "multistart": True, "chunk_size": MANY}
    pomo = algorithms.reinforce(*PARTS, SGD, algorithms.shared_baseline(), **options)
    check_step(pomo, (1 - 1 / 4) * jax.grad(mean_length)(SCORES))
    assert_array_equal(stepped(pomo).params["scores"][-1], SCORES[-1])


def test_ppo_takes_a_plain_step_and_then_a_clipped_one():
    rate, clip, advantages = 5.0, 0.1, (2.0 - LENGTHS)[:, None]

    def loss(scores, clip):
        ratios = jnp.exp(step_log_probs(scores) - OLD)
        gains = jnp.minimum(ratios * advantages, ratios.clip(1 - clip, 1 + clip) * advantages)
        return -CHANCES @ gains.sum(1)

    assert_allclose(jax.grad(loss)(SCORES, clip), length_gradient(), atol=1e-6)
    middle = SCORES - rate * length_gradient()
    clipped, unclipped = (SCORES - middle + rate * jax.grad(loss)(middle, x) for x in (clip, 9))
    assert np.linalg.norm(clipped - unclipped) > 0.2 * np.linalg.norm(clipped)
    baseline = algorithms.moving_average_baseline()._replace(params=jnp.float32(-2))
    options = {"samples": 8, "epochs": 2, "clip": clip, "chunk_size": MANY}
    check_step(algorithms.ppo(*PARTS, optax.sgd(rate), baseline, **options), clipped)


def test_grpo_pushes_the_shorter_of_two_up_and_the_longer_down_by_the_same():
    signs = np.sign(LENGTHS[A] - LENGTHS[B])
    exact = over_pairs(lambda log_p: signs * (log_p[A] - log_p[B]) / 2 / 4)
    check_step(algorithms.grpo(*PARTS, SGD, samples=2, epochs=1, chunk_size=MANY), exact)


def test_minimum_risk_lowers_the_cost_under_the_renormalised_chances():
    def risk(log_p):
        share = jax.nn.sigmoid(0.5 * (log_p[A] - log_p[B]))
        return share * LENGTHS[A] + (1 - share) * LENGTHS[B]

    algorithm = algorithms.minimum_risk(*PARTS, SGD, samples=2, sharpness=0.5, chunk_size=MANY)
    check_step(algorithm, over_pairs(risk))


class Rounded(TSP):
    """So that a tour ties with itself from another start."""

    def score(self, instance, state):
        return jnp.round(super().score(instance, state), 3)


def test_self_improvement_imitates_the_better_of_two():
    exact = over_pairs(lambda log_p: -jnp.where(LENGTHS[A] <= LENGTHS[B], log_p[A], log_p[B]))
    algorithm = algorithms.self_improvement(Table(), Rounded(4), SGD, samples=2, chunk_size=MANY)
    check_step(algorithm, exact)


def test_a_repeated_sample_counts_once_in_the_risk():
    log_probs, costs = jnp.log(jnp.array([0.1, 0.3, 0.3])), jnp.array([8.0, 4.0, 4.0])
    assert rl.expected_risk(log_probs, costs, jnp.array([True, True, False])) == pytest.approx(5)


@pytest.mark.parametrize(("count", "mean"), [(2, 1.0), (5, -0.4), (60, 0.3), (10_000, 0.02)])
def test_the_paired_test_is_scipys(count, mean):
    leads = np.random.default_rng(count).normal(mean, 1, count)
    expected = scipy.stats.ttest_1samp(leads, 0, alternative="greater").pvalue
    sums = jnp.array([count, leads.sum(), np.sum(leads**2)])
    assert p_value(*sums) == pytest.approx(expected, rel=0.02)


def test_a_champion_gives_way_only_to_a_better_challenger_and_only_after_the_test():
    def follow(champion, challenger):
        baseline = algorithms.rollout_baseline(*PARTS, every=3, test_steps=2)
        contest, update = baseline.follower.init(champion), jax.jit(baseline.follower.update)
        for step in range(6):
            state = algorithms.TrainState(jnp.int32(step), challenger, ())
            contest = update(contest, state, batch, jax.tree_util.Partial(lambda x: x.rewards))
            yield bool(contest.warm), (contest.champion["scores"] == challenger["scores"]).all()

    noise = 0.02 * jax.random.normal(KEY, (8, 4, 2))
    batch = jax.vmap(lambda x: INSTANCE._replace(xy=INSTANCE.xy + x))(noise)
    good, bad = (
        {"scores": jnp.zeros((5, 4)).at[np.r_[-1, tour[:-1]], tour].set(1)}
        for tour in TOURS[[LENGTHS.argmin(), LENGTHS.argmax()]]
    )
    assert list(follow(bad, good)) == [(False, False)] * 4 + [(True, True)] * 2
    assert not any(replaced for _, replaced in follow(good, bad))


@pytest.mark.slow
def test_the_rollout_baseline_resumes_exactly_in_the_middle_of_a_test(tmp_path):
    policy, problem = AttentionModel(8, 0, 2, 8, coordinates=2), TSP(6)
    baseline = algorithms.rollout_baseline(policy, problem, every=4, test_steps=3, significance=1)
    algorithm = algorithms.reinforce(policy, problem, optax.adam(0.03), baseline)
    first = algorithm.init(init_params(policy, KEY, problem, cities(6)))

    def fit(steps, folder):
        batches = training.generated_batches(problem.generate, 8)
        return training.fit(algorithm, first, batches, steps, KEY, workdir=tmp_path / folder)

    fit(5, "parts")
    whole = fit(10, "whole")
    assert_array_equal(flat(fit(10, "parts")), flat(whole))
    assert (flat(whole.extra[3].champion) != flat(first.params)).any()


@pytest.mark.slow
def test_they_learn_towards_whole_solutions():
    policy, problem = PointerNetwork(16, glimpses=0, init_scale=None), Deadlines(5)
    algorithm = algorithms.self_improvement(policy, problem, optax.adam(1e-2), samples=8)
    first = algorithm.init(init_params(policy, KEY, problem, problem.generate(KEY)))
    state = training.fit(algorithm, first, training.generated_batches(problem.generate, 8), 80, KEY)
    unseen = jax.vmap(problem.generate)(jax.random.split(jax.random.key(1), 100))
    play = jax.jit(jax.vmap(lambda params, x: rollout(policy, params, problem, x), (None, 0)))
    assert play(state.params, unseen).finished.mean() > 0.6
