import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import all_tours, cities, length, replay, tiny_model, with_padding
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq.decoding import beam_search, rollout
from jaxseq.problems import TSP, stack_points


class UntilCity0(TSP):
    """Episodes of different lengths: choosing city 0 ends one."""

    def observe(self, instance, state):
        return None, super().observe(instance, state)[1] & (state.position[0] >= state.visited)


@pytest.mark.slow
def test_width_1_is_greedy():
    batch = stack_points([cities(3 + seed % 9, seed).xy for seed in range(40)])
    beams = jax.vmap(lambda instance: beam_search(*tiny_model(), instance, 1))(batch)
    greedy = jax.vmap(lambda instance: rollout(*tiny_model(), instance))(batch)
    assert_array_equal(beams.actions[:, 0], greedy.actions)


@pytest.mark.slow
def test_a_wide_beam_is_exhaustive_search_and_spare_beams_come_last():
    instance, tours = cities(4), all_tours(4)
    ranked = tours[np.argsort(-replay(tiny_model(), instance, tours).log_probs.sum(1))]
    found = beam_search(*tiny_model(), with_padding(instance, [4, 4]), 30)
    assert_array_equal(found.actions[:24, :4], ranked)
    assert_allclose(-found.score[:24], [length(instance.xy, tour) for tour in ranked], rtol=1e-5)
    assert found.finished.tolist() == [True] * 24 + [False] * 6
    assert np.isneginf(found.score[24:]).all()
    assert not found.mask[24:].any()


@pytest.mark.slow
@pytest.mark.parametrize("problem", [TSP(), UntilCity0()])
def test_a_narrow_beam_matches_a_plain_one_that_rescores_every_prefix(problem):
    model, instance, tours = tiny_model()._replace(problem=problem), cities(5), all_tours(5)
    played = replay(model, instance, tours, temperature=3.0)
    actions, totals = np.asarray(played.actions), np.cumsum(played.log_probs, axis=1)
    kept = [()]
    for t in range(5):
        prefixes = {
            tuple(row[: t + 1]): total[t] for row, total in zip(actions, totals, strict=True)
        }
        children = [prefix for prefix in prefixes if prefix[:-1] in kept]
        kept = sorted(children, key=prefixes.get, reverse=True)[:4]

    found = beam_search(*model, instance, 4, temperature=3.0)
    assert_array_equal(found.actions, kept)
    forced = replay(model, instance, found.actions, temperature=3.0)
    for name in ("log_probs", "rewards", "mask", "score"):
        assert_allclose(getattr(found, name), getattr(forced, name), atol=1e-5)


def test_episodes_that_end_early_are_kept_once_each():
    found = beam_search(*tiny_model()._replace(problem=UntilCity0()), cities(4), 20)
    assert found.finished.sum() == 1 + 3 + 6 + 6
    assert_allclose(jnp.exp(found.log_probs.sum(1)).sum(), 1, rtol=1e-5)
