import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import flat, row
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq.decoding import given, init_params, replay, rollout, sample
from jaxseq.metrics import BleuScore, EditScore, prefix_scores
from jaxseq.networks import PointerCritic, Seq2SeqGRU
from jaxseq.problems import Text, TextPair, bucket_texts, stack_texts


@pytest.mark.slow
@pytest.mark.parametrize("options", [("bidirectional", "linear"), ("convolutional", "tied", 8)])
def test_padding_and_the_reference_change_nothing_and_every_weight_matters(options):
    problem, policy = Text(5), Seq2SeqGRU(6, 5, 4, *options)
    params = init_params(policy, jax.random.key(0), problem, problem.example())
    output = given(jnp.array([3, 1, 4, 0]))

    @jax.jit
    @jax.value_and_grad
    def log_prob(params, source, reference):
        pair = TextPair(jnp.array(source), jnp.array(reference))
        return rollout(policy, params, problem, pair, output).log_probs.sum()

    plain, gradient = log_prob(params, [5, 2, 1, 3], [1, 2])
    assert all(np.any(leaf) for leaf in jax.tree.leaves(gradient))
    assert_allclose(log_prob(params, [5, 2, 1, 3, -1, -1], [4, 4, 4])[0], plain, rtol=1e-6)
    assert log_prob(params, [5, 2, 3, 1], [1, 2])[0] != plain


@pytest.mark.slow
def test_rewards_are_changes_in_edit_distance_and_training_cuts_a_long_sample():
    policy, pair = Seq2SeqGRU(4, 4, width=2), row(stack_texts([[], [1] * 9], [[1, 2], [1] * 4]))
    params = init_params(policy, jax.random.key(0), Text(4), pair)
    play = jax.jit(lambda actions: rollout(policy, params, Text(4, cut=3), pair, given(actions)))
    ended, cut = play(jnp.array([1, 3, 2, 0, 1, 1, 1, 1])), play(jnp.full(8, 3))
    assert_array_equal(ended.rewards, [1, 0, 0, 0, 0, 0, 0, 0])
    assert_array_equal(Text(4).solution(pair, ended.final_state), [1, 3, 2, -1, -1, -1, -1, -1])
    assert (ended.mask.sum(), cut.mask.sum(), cut.score) == (4, 5, -5)
    assert_array_equal(Text(4).targets(pair), [1, 2, 0, -1, -1])
    with pytest.raises(ValueError, match="count from 1"):
        stack_texts([[0]])


@pytest.mark.slow
@pytest.mark.parametrize("score", [EditScore(), BleuScore()], ids=["edits", "bleu"])
def test_an_episodes_rewards_sum_to_its_score_less_the_empty_prefixs(score):
    problem, policy = Text(4, score), Seq2SeqGRU(4, 4, width=2)
    params = init_params(policy, jax.random.key(0), problem, problem.example())

    def play(key):
        pair = TextPair(*jax.random.randint(key, (2, 5), 1, 4))
        played = rollout(policy, params, problem, pair, sample, key)
        output = problem.solution(pair, played.final_state)
        return played.rewards.sum(), prefix_scores(score, output, pair.reference)

    sums, scores = jax.jit(jax.vmap(play))(jax.random.split(jax.random.key(1), 100))
    assert np.ptp(sums) > 1
    assert_allclose(sums, scores[:, -1] - scores[:, 0], atol=1e-5)


@pytest.mark.slow
def test_replaying_all_steps_at_once_gives_the_episode_and_gradient_of_one_at_a_time():
    problem, policy = Text(5, cut=2), Seq2SeqGRU(6, 5, 4, "convolutional", "tied", 8)
    pair, actions = row(stack_texts([[5, 2, 1]], [[3, 4, 4]])), jnp.array([3, 1, 4, 0, -1, -1])
    params = init_params(policy, jax.random.key(0), problem, pair)

    def episode(play, choice):
        def log_prob(params):
            played = play(policy, params, problem, pair, choice, record=lambda step: step)
            return played.log_probs.sum(), played

        return flat(jax.jit(jax.grad(log_prob, has_aux=True))(params))

    assert_allclose(episode(replay, actions), episode(rollout, given(actions)), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("aligned", [False, True])
def test_the_pointer_critic_tells_apart_only_the_references_tokens_and_ignores_padding(aligned):
    problem, critic = Text(6), PointerCritic(6, width=4, aligned=aligned)
    params = init_params(critic, jax.random.key(0), problem, problem.example())
    params["advantage"]["kernel"] += 1

    @jax.jit
    def values(params, read):
        pair, written = TextPair(jnp.array(read), jnp.array([1])), jnp.array([2, 3, 5, 0])
        return replay(critic, params, problem, pair, written, record=lambda s: s.scores).recorded

    found = values(params, [2, 5, 2])
    assert_allclose(values(params, [2, 5, 2, -1, -1]), found, atol=1e-6)
    assert_array_equal(found != found[:, 1:2], [[True, False, True, False, False, True]] * 4)
    if aligned:
        params["tally"]["kernel"] += np.array([[10], [1]]) / 4
        misses, left = np.array([0, 0, 1, 2]), np.array([3, 2, 1, 0])
        assert_allclose((values(params, [2, 5, 2]) - found)[:, 0], 10 * misses + left, atol=1e-5)


def test_buckets_keep_every_pair_and_a_rare_long_one_pads_no_other():
    sources = [[1] * length for length in (2, 3, 30, 3, 2, 4, 4)]
    short, long = bucket_texts(sources, [[2]] * 7, 2)
    assert (short.source.shape, long.source.shape) == ((6, 4), (1, 30))
    assert sorted((short.source > 0).sum(1).tolist()) == [2, 2, 3, 3, 4, 4]
