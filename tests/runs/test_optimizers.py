import importlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxseq import runs
from jaxseq.experiments import EXPERIMENTS, tsp, tsp_attention
from jaxseq.runs.optimizers import make_schedule


def test_the_papers_rate_falls_in_stairs_however_long_the_run():
    config = tsp.get_config("paper")
    config.steps = 10**6
    rates = make_schedule(config)(np.array([0, 4999, 5000, 10_000]))
    assert_allclose(rates, [1e-3, 1e-3, 0.96e-3, 0.96**2 * 1e-3], rtol=1e-5)


@pytest.mark.parametrize("preset", ["quick", "cpu", "paper"])
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_linear_decay_takes_all_the_steps_of_each_phase(name, preset):
    config = importlib.import_module(f"jaxseq.experiments.{name}").get_config(preset)
    config.steps = 10**6
    phases = [config, runs.first_phase(config, steps=4000)]
    phases += [runs.last_phase(config)] if "final_learning_rate" in config else []
    for phase in phases if config.schedule == "linear" else []:
        rates = make_schedule(phase)(np.array([phase.steps // 2, phase.steps]))
        shares = np.array([(1 + phase.decay_factor) / 2, phase.decay_factor])
        assert_allclose(rates, phase.learning_rate * shares, rtol=1e-3)


def test_a_decay_that_is_set_ignores_steps():
    config = tsp.get_config()
    config.update(steps=10**6, decay_steps=100)
    assert_allclose(make_schedule(config)(100), 1e-2 * 0.01, rtol=1e-4)


def first_update(config, params):
    """Where the loss has no gradient."""
    optimizer = runs.make_optimizer(config)
    return optimizer.update(jax.tree.map(jnp.zeros_like, params), optimizer.init(params), params)[0]


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "muon"])
def test_weight_decay_reaches_every_weight(optimizer):
    config = tsp.get_config()
    config.update(optimizer=optimizer, learning_rate=0.1, weight_decay=0.5, warmup_steps=0)
    params = {"bias": jnp.ones(9), "narrow": jnp.ones((2, 9)), "matrix": jnp.ones((9, 9))}
    for update in first_update(config, params).values():
        assert_allclose(update, -0.05, rtol=1e-5)


def test_pomos_penalty_goes_through_adam():
    weights = np.float32([1, -0.01])
    gradient = 1e-6 * weights
    expected = -1e-4 * gradient / (np.abs(gradient) + 1e-8)
    assert_allclose(first_update(tsp_attention.get_config("paper"), weights), expected, rtol=1e-4)
