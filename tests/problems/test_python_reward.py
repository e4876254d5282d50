import copy

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import sacrebleu
from dead_ends import Deadlines, Table
from helpers import cities, flat, length
from numpy.testing import assert_allclose

from jaxseq import InputError, algorithms, check_problem, training
from jaxseq._support.batching import batch_mesh
from jaxseq._support.trees import stack
from jaxseq.decoding import beam_search, rollout, sample
from jaxseq.problems import TSP, PythonReward, Text, stack_texts
from jaxseq.search import sample_search

KEY = jax.random.key(0)
FLAT = {"scores": jnp.zeros((5, 4))}


@pytest.fixture
def measured():
    calls = []

    def reward(instance, tour):
        assert isinstance(tour, np.ndarray)
        calls.append(tour.tolist())
        return -length(instance.xy, tour)

    return PythonReward(TSP(4), reward), calls


@pytest.mark.slow
def test_on_two_devices_it_is_called_once_an_episode_and_trains_as_the_score_does(measured):
    def updated(problem):
        baseline, policy = algorithms.leave_one_out_baseline(), Table(remat=True)
        algorithm = algorithms.reinforce(policy, problem, optax.sgd(1.0), baseline, samples=3)
        batch = stack([cities(4, seed) for seed in range(4)])
        with jax.set_mesh(batch_mesh()):
            state, metrics = jax.jit(algorithm.update)(algorithm.init(FLAT), batch, KEY)
        return flat((state.params, metrics["score"]))

    assert_allclose(updated(measured[0]), updated(TSP(4)), atol=1e-5)
    assert len(measured[1]) == 4 * 3


@pytest.mark.slow
def test_searches_and_the_check_show_it_whole_solutions_only(measured):
    problem, calls = measured
    best = sample_search(Table(), FLAT, problem, cities(4), KEY, 16)
    assert_allclose(-best.score, min(length(cities(4).xy, tour) for tour in calls), rtol=1e-6)
    assert len(calls) == 16
    check_problem(copy.copy(problem))
    assert beam_search(Table(), FLAT, problem, cities(4), 30).finished.sum() == 24
    assert len(calls) == 16 + 32 + 30
    assert all(sorted(tour) == [0, 1, 2, 3] for tour in calls)


@pytest.mark.parametrize("during", ["training", "validation"])
def test_an_exception_on_one_of_two_devices_leaves_a_checkpoint_and_one_line(during, tmp_path):
    failing, first = [], float(cities(4).xy[0, 0])

    def reward(instance, tour):
        if failing and instance.xy[0, 0] == first:
            raise KeyError("no such road")
        return 1.0

    def fit():
        batch = stack([cities(4, seed) for seed in range(2)])
        trained, validated = (problem, TSP(4)) if during == "training" else (TSP(4), problem)
        baseline = algorithms.moving_average_baseline()
        algorithm = algorithms.reinforce(Table(), trained, optax.sgd(0.1), baseline)
        batches = training.resampled_batches(batch, 2)
        options = {"validate": training.greedy_validation(Table(), validated, batch)}
        options |= {"workdir": tmp_path, "log_every": 2, "on_metrics": failing.append}
        training.fit(algorithm, algorithm.init(FLAT), batches, 4, KEY, **options)

    problem, step = PythonReward(TSP(4), reward), 2 if during == "training" else 4
    line = (
        rf"reward\.py, line \d+: the reward raised KeyError: 'no such road'; step {step} is saved"
    )
    with pytest.raises(InputError, match=line) as caught:
        fit()
    assert isinstance(caught.value.__cause__, KeyError)
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == [str(step)]


def test_a_dead_end_is_not_shown_to_it():
    calls = []
    problem = PythonReward(Deadlines(4, slack=1.0), lambda rows, state: calls.append(1) or 7)
    rows, keys = problem.generate(KEY), jax.random.split(KEY, 40)
    played = jax.vmap(lambda key: rollout(Table(), FLAT, problem, rows, sample, key))(keys)
    assert_allclose(played.score, np.where(played.finished, 7, -played.final_state[2]))
    assert 0 < len(calls) == played.finished.sum() < 40


@pytest.mark.slow
def test_sacrebleu_rewards_the_last_token_of_a_text_in_every_algorithm():
    calls = []

    def chrf(pair, tokens):
        output, reference = (" ".join(map(str, x[x > 0])) for x in (tokens, pair.reference))
        calls.append(sacrebleu.sentence_chrf(output, [reference]).score)
        return calls[-1]

    problem, batch = PythonReward(Text(4, cut=1), chrf), stack_texts([[1]] * 8, [[2, 3]] * 8)
    decode = jax.jit(jax.vmap(lambda pair, key: rollout(Table(), FLAT, problem, pair, sample, key)))
    played = jax.device_get(decode(batch, jax.random.split(KEY, 8)))
    assert_allclose(played.rewards[np.arange(8), played.mask.sum(1) - 1], calls, rtol=1e-6)
    assert_allclose(played.rewards.sum(1), played.score)
    assert max(calls) > 0

    critic, sgd = algorithms.QCritic(Table()), optax.sgd(0.1)
    algorithm = algorithms.q_actor_critic(
        Table(), problem, sgd, critic, FLAT, sgd, likelihood_weight=1
    )
    score = float(jax.jit(algorithm.update)(algorithm.init(FLAT), batch, KEY)[1]["score"])
    assert len(calls) == 16
    assert_allclose(score, np.mean(calls[8:]), rtol=1e-5)
    with pytest.raises(InputError, match="reads the answer"):
        sample_search(Table(), FLAT, problem, None, KEY, 4)
