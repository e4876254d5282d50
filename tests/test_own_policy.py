import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
import pytest
from helpers import all_tours, cities, length
from numpy.testing import assert_allclose

import jaxseq
from jaxseq import algorithms, decoding, problems, search, training


class Plain(nn.Module):
    """It knows nothing of jaxseq. One weight says how much it likes a distant city."""

    def encode(self, features, mask):
        return features, None

    @nn.compact
    def step(self, memory, carry, previous_action, view, allowed):
        distances = jnp.linalg.norm(memory - memory[previous_action], axis=1)
        return self.param("liking", nn.initializers.zeros, ()) * distances, carry


@pytest.mark.slow
def test_a_plain_flax_module_trains_searches_saves_and_loads(tmp_path):
    key, policy, problem, instance = jax.random.key(0), Plain(), problems.TSP(6), cities(6)
    baseline = algorithms.leave_one_out_baseline()
    algorithm = algorithms.reinforce(policy, problem, optax.adam(0.1), baseline, samples=4)
    state = algorithm.init(decoding.init_params(policy, key, problem, instance))
    batches = training.generated_batches(problem.generate, 8)
    params = training.fit(algorithm, state, batches, 20, key, progress=False).params
    assert params["liking"] < -1

    jaxseq.save_model(tmp_path, jaxseq.Model(policy, params, problem))
    model = jaxseq.load_model(tmp_path, policy=Plain())
    assert model.params == params

    @jax.jit
    def scores():
        return (
            decoding.rollout(*model, instance).score,
            decoding.beam_search(*model, instance, 720).score.max(),
            search.sample_search(*model, instance, key, 256).score,
            search.active_search(*model, instance, key, 256, optax.adam(0.01))[0].score,
        )

    shortest = min(length(instance.xy, tour) for tour in all_tours(6).tolist())
    greedy, *searched = -jnp.array(scores())
    assert_allclose(searched, shortest, rtol=1e-5)
    assert shortest - 1e-5 <= greedy < 1.3 * shortest
