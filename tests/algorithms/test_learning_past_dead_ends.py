import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from dead_ends import BareDeadlines, Deadlines, DueJobs, Table
from numpy.testing import assert_allclose

from jaxseq import algorithms, networks, training
from jaxseq._support.trees import stack
from jaxseq.algorithms.dead_ends import ScoreRange, worth
from jaxseq.decoding import Trajectory, init_params, rollout
from jaxseq.plots import plot_curves
from jaxseq.search import active_search, sample_search

KEY = jax.random.key(0)
KINDS = ["critic", "state_value", "linear", "moving_average", "leave_one_out", "q"]


def make_algorithm(kind, policy, problem):
    adam, example = optax.adam(0.01), problem.generate(KEY)
    if kind == "q":
        critic = algorithms.QCritic(networks.DuelingPointer(16))
        weights = critic.init(KEY, policy, problem, example)
        return algorithms.q_actor_critic(policy, problem, optax.adam(3e-3), critic, weights, adam)
    fitted = adam, KEY, problem.inputs(example)
    baseline = {
        "critic": lambda: algorithms.critic_baseline(networks.Critic(16), *fitted),
        "state_value": lambda: algorithms.state_value_baseline(networks.StateCritic(16), *fitted),
        "linear": lambda: algorithms.linear_baseline(32, adam),
        "moving_average": algorithms.moving_average_baseline,
        "leave_one_out": algorithms.leave_one_out_baseline,
    }[kind]()
    samples = 2 if kind == "leave_one_out" else 1
    return algorithms.reinforce(policy, problem, adam, baseline, samples=samples)


def complete_tours(kind, problem, steps):
    """Of 200 that training has not seen, counted without `feasible`; and the log."""
    policy, rows = networks.PointerNetwork(16, glimpses=0), []
    algorithm = make_algorithm(kind, policy, problem)
    state = algorithm.init(init_params(policy, KEY, problem, problem.generate(KEY)))
    batches = training.generated_batches(problem.generate, 32)
    params = training.fit(
        algorithm, state, batches, steps, KEY, progress=False, on_metrics=rows.append
    ).params
    keys = jax.random.split(jax.random.key(5), 200)
    played = jax.jit(jax.vmap(lambda k: rollout(policy, params, problem, problem.generate(k))))(
        keys
    )
    return np.sum(np.all(np.sort(played.actions) == np.arange(problem.size), axis=1)), rows


@pytest.mark.slow
def test_without_feasible_training_stops_early():
    assert complete_tours("moving_average", BareDeadlines(8, slack=0.5), 100)[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "scale"), list(zip(KINDS, [1e6, 1e-6, 1e3] * 2, strict=True)))
def test_with_default_arguments_every_algorithm_learns_whole_tours(kind, scale):
    problem = Deadlines(8, scale, slack=0.5)
    complete, rows = complete_tours(kind, problem, 450 if kind == "q" else 300)
    assert complete >= 150
    assert rows[0]["feasible"] < rows[-1]["feasible"]


@pytest.mark.slow
def test_the_scale_of_the_scores_does_not_change_training_and_solutions_still_improve():
    problem = Deadlines(4, slack=1.0)
    rows, flat = problem.generate(KEY), {"scores": jnp.zeros((5, 4))}

    @jax.jit
    def trained(scale):
        scaled, baseline = Deadlines(4, scale), algorithms.leave_one_out_baseline()
        algorithm = algorithms.reinforce(Table(), scaled, optax.adam(0.05), baseline, samples=32)
        keys = jax.random.split(KEY, 200)
        return jax.lax.scan(
            lambda s, k: algorithm.update(s, rows[None], k), algorithm.init(flat), keys
        )

    (small, metrics), (large, _) = trained(2.0**-20), trained(2.0**20)
    assert_allclose(small.params["scores"], large.params["scores"], atol=1e-5)
    assert metrics["feasible"][0] < 0.8 < 0.95 < metrics["feasible"][-10:].mean()
    best = sample_search(Table(), flat, problem, rows, KEY, 256)
    assert_allclose(rollout(Table(), small.params, problem, rows).score, best.score, rtol=1e-6)


@pytest.mark.slow
def test_active_search_finds_a_solution_where_sampling_finds_none():
    problem = Deadlines(12, 1e4)
    model = Table(), {"scores": jnp.zeros((13, 12))}, problem, problem.generate(KEY), KEY, 4000
    assert not sample_search(*model).finished
    best, curve = active_search(*model, optax.adam(0.2), batch_size=16)
    assert sorted(best.actions.tolist()) == list(range(12))
    assert (curve[0], curve[-1]) == (-np.inf, best.score)


def test_every_solution_is_worth_more_than_every_dead_end():
    scale = ScoreRange.of(Deadlines()).including(jnp.array([5.0, 7, 99]), jnp.arange(3) < 2)
    assert (scale.middle, scale.penalty) == (6, 2)
    assert scale.including(jnp.zeros(2), jnp.zeros(2, bool)) == scale

    def value(score, finished, steps=4):
        return worth(scale, Trajectory(*[None] * 3, jnp.arange(4) < steps, score, finished, (), ()))

    assert value(7, True) > value(5, True) > value(-1e9, True) > value(1e9, False)
    assert value(0, False) > value(1e9, False, steps=1)


def test_the_penalty_follows_the_share_of_dead_ends_within_bounds():
    scores = jnp.array([[0.0, 1, 0.5], [10, 11, 10.5]])

    def penalty_after(third_is_solved):
        finished = jnp.array([[True, True, third_is_solved]] * 2)
        start = ScoreRange(jnp.float32(0), jnp.float32(10))
        return jax.lax.fori_loop(0, 5000, lambda _, x: x.including(scores, finished), start).penalty

    assert_allclose(penalty_after(True), 2 * np.std([0, 1, 0.5]), rtol=1e-3)
    assert_allclose(penalty_after(False), 8 * np.std([0, 1, 10, 11]), rtol=1e-3)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_validation_ranks_by_the_share_that_is_solved_and_then_by_score(scale):
    line = jnp.array([[0.6, 0.5, 9], [0.7, 0.5, 9], [0.1, 0.5, 9]])
    instances = stack([line, line.at[2, 2].set(0.65), line.at[2, 2].set(-1)])
    validate = training.greedy_validation(Table(), Deadlines(3, scale), instances)

    def order(*places):
        return validate({"scores": -jnp.tile(jnp.argsort(jnp.array(places)), (4, 1)) * 1.0})

    ranked = [order(0, 1, 2), order(2, 1, 0), order(2, 0, 1)]
    assert_allclose([x["validation_feasible"] for x in ranked], [1 / 3, 2 / 3, 2 / 3])
    means = [x["validation_mean_score"] for x in ranked]
    assert_allclose(means, scale * np.array([-0.8, -1.1, -1.0]), rtol=1e-5)
    assert np.all(np.diff([x["validation_score"] for x in ranked]) > 0)
    figure = plot_curves([{"step": step, **row} for step, row in enumerate(ranked)])
    assert_allclose(figure.axes[0].lines[0].get_ydata(), means)


def least_total_time(jobs, orders):
    ends = jobs[orders, 0].cumsum(axis=1)
    return ends.sum(axis=1)[np.all(ends <= jobs[orders, 1], axis=1)].min()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "problem"),
    [
        ("reinforce", DueJobs(masked=True, unit=1e3)),
        ("reinforce", DueJobs(masked=False)),
        ("self_improvement", DueJobs(masked=True)),
        ("self_improvement", DueJobs(masked=False, unit=1e-3)),
    ],
)
def test_dead_ends_do_not_drown_the_objective(kind, problem, thorough):
    if problem.unit != 1 and not thorough:
        pytest.skip("each case takes a minute; --thorough runs all four")
    policy, steps = networks.PointerNetwork(32, glimpses=0), 1000
    parts = policy, problem, optax.adam(optax.cosine_decay_schedule(5e-3, steps))
    baseline = [algorithms.moving_average_baseline()] if kind == "reinforce" else []
    algorithm = getattr(algorithms, kind)(*parts, *baseline)
    state = algorithm.init(init_params(policy, KEY, problem, problem.generate(KEY)))
    batches = training.generated_batches(problem.generate, 32)
    params = training.fit(algorithm, state, batches, steps, KEY, progress=False).params

    unseen = np.asarray(jax.vmap(problem.generate)(jax.random.split(jax.random.key(5), 500)))
    played = jax.jit(jax.vmap(lambda jobs: rollout(policy, params, problem, jobs)))(unseen)
    orders = np.array(list(itertools.permutations(range(7))))
    least = np.array([least_total_time(jobs, orders) for jobs in unseen])
    gaps = -played.score / problem.unit / least - 1
    print(np.mean(played.finished), np.mean(gaps[played.finished]))
    assert np.mean(played.finished) >= 0.97
    assert -1e-6 <= np.mean(gaps[played.finished]) <= 0.03
