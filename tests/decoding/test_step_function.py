import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from jaxseq.decoding import beam_search_over

TABLE = np.random.default_rng(0).normal(size=(3, 3, 3))  # By step, previous token and token.
TABLE[1, :, 2] = -np.inf


@pytest.mark.parametrize("end", [None, 0])
def test_a_wide_beam_lists_every_sequence_by_its_probability(end):
    chances = {}
    for tokens in itertools.product(range(3), repeat=3):
        tokens = tokens[: tokens.index(end) + 1] if end in tokens else tokens
        steps = enumerate(itertools.pairwise((1, *tokens)))
        chances[tokens] = sum(log_softmax(TABLE[t, a])[b] for t, (a, b) in steps)
    ranked = sorted((x for x in chances if chances[x] > -np.inf), key=chances.get, reverse=True)

    def step(t, token):
        return jnp.asarray(TABLE)[t, token], t + 1

    beams = jax.jit(lambda t: beam_search_over(step, t, 20, 3, start=1, end=end))(0)
    found = [tuple(x for x in row if x >= 0) for row in beams.actions.tolist()]
    assert found == ranked + [()] * (20 - len(ranked))
    assert_allclose(beams.score[: len(ranked)], [chances[x] for x in ranked], atol=1e-5)
    assert beams.finished[: len(ranked)].tolist() == [end is None or end in x for x in ranked]
