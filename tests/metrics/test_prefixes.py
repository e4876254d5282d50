import jax
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import BLEU

from jaxseq.metrics import BleuScore, EditScore, prefix_scores
from jaxseq.rl import shaped_rewards

tokens = st.lists(st.integers(1, 2), max_size=12) | st.lists(st.integers(1, 5), max_size=12)
compiled = jax.jit(prefix_scores, static_argnums=0)


def scores(score, output, reference):
    padded = (np.array(x + [-1] * (12 - len(x))) for x in (output, reference))
    return np.asarray(compiled(score, *padded))


@given(tokens, tokens)
def test_every_prefix_has_rapidfuzzs_distance_and_the_rewards_add_up(output, reference):
    found = scores(EditScore(), output, reference)
    assert found.tolist() == [-Levenshtein.distance(output[:t], reference) for t in range(13)]
    assert shaped_rewards(found).sum() == len(reference) - Levenshtein.distance(output, reference)


@settings(max_examples=100)
@given(tokens, tokens.filter(len))
def test_every_prefix_has_sacrebleus_unsmoothed_score(output, reference):
    bleu = BLEU(smooth_method="none", tokenize="none")
    words, wanted = list(map(str, output)), " ".join(map(str, reference))
    expected = [bleu.corpus_score([" ".join(words[:t])], [[wanted]]).score for t in range(13)]
    found = scores(BleuScore(smoothing=0.0), output, reference)
    assert_allclose(100 * found / len(reference), expected, atol=1e-3)


def test_smoothing_adds_one_to_every_order_and_an_unknown_word_never_matches():
    found = scores(BleuScore(unknown=1), [2, 3, 1], [2, 3, 1, 4])
    assert found[0] == 0
    assert_allclose(found[3], 4 * np.exp(1 - 4 / 3) * (3 / 4 * 2 / 3 * 1 / 2) ** 0.25, rtol=1e-5)
