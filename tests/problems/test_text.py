import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import row
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq.decoding import given, init_params, rollout
from jaxseq.networks import Seq2SeqGRU
from jaxseq.problems import Text, TextPair, stack_texts


@pytest.mark.parametrize("encoder", ["bidirectional", "convolutional"])
def test_padding_and_the_reference_change_nothing_and_every_weight_matters(encoder):
    problem, policy = Text(5), Seq2SeqGRU(6, 5, width=4, encoder=encoder)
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
