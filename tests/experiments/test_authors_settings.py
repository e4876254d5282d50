"""What the `paper` presets of the text experiments take from the code of Bahdanau et al."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxseq import decoding, networks, problems, runs
from jaxseq.experiments import spelling, translation
from jaxseq.runs.clipping import clip_adaptively
from jaxseq.runs.text_phases import make_critic

PAIR = problems.TextPair(jnp.array([2, 3, -1]), jnp.array([3, 2, -1]))


def test_adaptive_clipping_follows_the_logarithms_of_the_norms():
    norms = np.exp(np.random.default_rng(0).normal(3, 2, 1500))
    expected, limit, mean, square = [], 100.0, 0.0, 0.0
    for done, norm in enumerate(norms, 1):
        expected.append(min(norm, limit))
        mean, square = (0.998 * x + 0.002 * np.log(norm) ** k for x, k in ((mean, 1), (square, 2)))
        trust = min(done / 500, 1)
        limit = min(trust * np.exp(mean + (square - mean**2) ** 0.5) + (1 - trust) * 100, 500)

    def step(state, norm):
        clipped, state = clip_adaptively(500).update({"w": norm * jnp.array([0.6, 0.8])}, state)
        return state, jnp.linalg.norm(clipped["w"])

    found = jax.lax.scan(step, clip_adaptively(500).init(None), jnp.float32(norms))[1]
    np.testing.assert_allclose(found, expected, rtol=1e-3)


@pytest.mark.parametrize(("script", "clipped"), [(spelling, 100), (translation, 1000)])
def test_the_first_step_of_adam_shows_the_clipping_and_epsilon(script, clipped):
    optimizer, gradient = runs.make_optimizer(script.get_config("paper")), jnp.array([1e3, 1e-6])
    update, _ = optimizer.update(gradient, optimizer.init(gradient), gradient)
    small = 1e-9 * clipped
    np.testing.assert_allclose(update, [-1e-3, -1e-3 * small / (small + 1e-6)], rtol=1e-3)


@pytest.mark.parametrize("script", [spelling, translation])
def test_a_limit_on_the_gradient_still_holds_in_the_paper_presets(script):
    config = script.get_config("paper")
    config.update(optimizer="sgd", learning_rate=1.0, max_gradient_norm=0.5)
    optimizer, gradient = runs.make_optimizer(config), jnp.array([3.0, 4.0])
    update, _ = optimizer.update(gradient, optimizer.init(gradient), gradient)
    np.testing.assert_allclose(update, [-0.3, -0.4], rtol=1e-5)


def test_weights_start_uniform_with_a_width_of_a_tenth():
    actor = spelling.make_policy(spelling.get_config("paper"), 44, 44)
    params = decoding.init_params(actor, jax.random.key(0), problems.Text(44), PAIR)
    for path, weights in jax.tree.leaves_with_path(params):
        as_used = weights * (10 if path[-1].key == "embedding" else 1)
        assert np.abs(as_used).max() == pytest.approx(0.05 * (weights.ndim == 2), rel=0.1), path


def test_the_critics_bias_is_one_number_for_a_reference_and_ignores_padding():
    problem, critic = problems.Text(4), networks.Seq2SeqGRU(4, 4, 8, input_bias=True)
    params = decoding.init_params(critic, jax.random.key(0), problem, PAIR)

    def added(*source):
        pair, actions = PAIR._replace(source=jnp.array(source)), jnp.array([1, 2, 0])
        with_it, without = (
            decoding.replay(x, params, problem, pair, actions, record=lambda s: s.scores).recorded
            for x in (critic, critic.clone(input_bias=False))
        )
        assert np.ptp(with_it - without) < 1e-5
        return float((with_it - without)[0, 0])

    assert added(2, 3) == pytest.approx(added(2, 3, -1), abs=1e-5)
    assert abs(added(2, 3) - added(3, 3)) > 1e-3


def test_the_spelling_critics_bias_reads_the_actors_encoding_of_the_noisy_line():
    config, problem, key = spelling.get_config("paper"), problems.Text(4), jax.random.key(0)
    config.update(width=4, actor_states=False)
    actor, critic = spelling.make_policy(config, 4, 4), make_critic(config, 4)
    params, weights = (
        decoding.init_params(actor, key, problem, PAIR),
        critic.init(key, actor, problem, PAIR),
    )
    memory, _ = actor.apply({"params": params}, *problem.inputs(PAIR), method="encode")

    @jax.jit
    def values(bias):
        biased = weights | {"actor_bias": bias}
        return critic.values(biased, problem, PAIR, jnp.array([1, 0]), None, memory)

    added = values(np.ones(9)) - values(np.zeros(9))
    np.testing.assert_allclose(added, memory.annotations[:3].sum() + 3, rtol=1e-5)


def test_the_authors_noise_changes_42_in_44_of_the_characters_that_it_hits():
    task = spelling.make_task(spelling.get_config("paper"), None)
    assert (task.target.size, task.target.encode("z9?^'")) == (44, [27, 37, 41, 43, 1])
    clean = problems.TextPair(*jnp.full((2, 500_000), 5))
    noisy = problems.corrupt(jax.random.key(0), clean, 0.3, 44, task.authors_protocol).source
    assert np.mean(noisy != 5) == pytest.approx(0.3 * 42 / 44, abs=2e-3)
    assert set(np.unique(noisy)) == set(range(1, 44))


def test_translations_critic_is_recurrent_beside_a_convolutional_actor():
    config = translation.get_config("paper")
    networks = translation.make_policy(config, 9, 9), make_critic(config, 9).network
    assert [x.encoder for x in networks] == ["convolutional", "bidirectional"]


def test_pieces_of_a_line_start_at_words_and_have_the_full_length():
    assert list(spelling.pieces("a cat sat on antimacassars", 7)) == [
        *("a cat s", "sat on ", "antimac")
    ]
    assert list(spelling.pieces("a cat", 7)) == ["a cat"]
