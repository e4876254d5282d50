"""Each network against the paper's equations, written out plainly in NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import cities, flat, pointing_model, replay, row, tiny_model, with_padding
from numpy.testing import assert_allclose
from scipy.special import expit, log_softmax, softmax

from jaxseq.decoding import init_params
from jaxseq.networks import Critic, PointerNetwork, StateCritic
from jaxseq.problems import TSP, ConvexHull, stack_labelled

KEY = jax.random.key(1)


def shaken(params):
    """Weights with no zeros, so that a forgotten bias shows."""
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda x: np.float32(x + rng.normal(0, 0.2, x.shape)), params)


def lstm(p, x, h, c):
    i, f, g, o = np.split(x @ p["input_kernel"] + h @ p["hidden_kernel"] + p["bias"], 4)
    c = expit(f) * c + expit(i) * np.tanh(g)
    return expit(o) * np.tanh(c), c


def encode(p, embedding, features):
    embedded = np.asarray(features) @ embedding[:-1] + embedding[-1]
    h = c = np.zeros(8)
    outputs = []
    for x in embedded:
        h, c = lstm(p, x, h, c)
        outputs.append(h)
    return embedded, np.array(outputs), h, c


def dense(p, x):
    return x @ p["kernel"] + p.get("bias", 0)


def attend(p, references, query):
    return np.tanh(dense(p["reference"], references) + dense(p["query"], query)) @ p["v"][:, 0]


@pytest.mark.parametrize(("glimpses", "clip", "temperature"), [(0, None, 1), (2, 10.0, 2.2)])
def test_pointer_network_follows_the_equations(glimpses, clip, temperature):
    model = tiny_model(glimpses, clip)
    p, instance, tour = shaken(model.params), cities(5), [3, 0, 4, 2, 1]
    features = TSP().inputs(instance)[0]
    embedded, encoded, h, c = encode(p["encoder"], p["embedding"]["kernel"], features)
    x, expected, closed = p["start"][0], [], np.zeros(5)
    for city in tour:
        h, c = lstm(p["decoder"], x, h, c)
        query = h
        for _ in range(glimpses):
            query = softmax(attend(p["glimpse"], encoded, query) + closed) @ encoded
        u = attend(p["pointer"], encoded, query)
        expected.append(log_softmax((clip * np.tanh(u) if clip else u) / temperature + closed))
        x, closed[city] = embedded[city], -np.inf

    options = {"temperature": temperature, "record": lambda step: step.log_probs}
    played = replay(model._replace(params=p), instance, jnp.array([tour]), **options)
    assert_allclose(played.recorded[0], expected, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("network", ["lstm", "attention"])
def test_the_baselines_follow_the_equations(network):
    model = pointing_model(ConvexHull(4), network)
    p, instance, output = shaken(model.params), row(stack_labelled([cities(4).xy])), [2, 4, 1, 0]
    features = model.problem.inputs(instance)[0]
    embedded, encoded, h, c = encode(p["encoder"], p["embedding"]["kernel"], features)
    x, blend, expected = p["start"][0], np.zeros(8), []
    for action in output:
        if network == "lstm":
            h, c = lstm(p["decoder"], x, h, c)
            expected.append(dense(p["output"], h))
        else:
            kernel = np.concatenate([p["decoder"]["input_kernel"], p["view"]["kernel"]])
            h, c = lstm(p["decoder"] | {"input_kernel": kernel}, np.append(x, blend), h, c)
            blend = softmax(attend(p["blend"], encoded, h)) @ encoded
            expected.append(dense(p["output"], np.append(h, blend)))
        x = embedded[action]

    options = {"steps": 4, "record": lambda step: step.scores}
    played = replay(model._replace(params=p), instance, jnp.array([output]), **options)
    assert_allclose(played.recorded[0], expected, atol=1e-4)


def test_critic_follows_the_equations_and_ignores_padding():
    critic, instance = Critic(8), cities(5)
    p = shaken(jax.jit(critic.init)(KEY, *instance)["params"])
    _, encoded, state, _ = encode(p["encoder"], p["embedding"], instance.xy)
    for _ in range(3):
        state = softmax(attend(p["process"], encoded, state)) @ encoded
    expected = dense(p["value"], np.maximum(dense(p["hidden"], state), 0))[0]
    for shown in (instance, with_padding(instance, [0, 2, 5])):
        assert_allclose(jax.jit(critic.apply)({"params": p}, *shown), expected, atol=1e-5)


def test_state_critic_sees_the_past_and_not_the_future():
    critic, instance = StateCritic(16), cities(5)

    def states(tour):
        return jnp.array(tour), np.array([~np.isin(range(5), tour[:t]) for t in range(5)])

    variables = critic.init(KEY, *instance, *states([0, 1, 2, 3, 4]))
    a = critic.apply(variables, *instance, *states([0, 1, 2, 3, 4]))
    b = critic.apply(variables, *instance, *states([0, 1, 4, 3, 2]))
    assert (a == b).tolist() == [True, True, True, False, False]


@pytest.mark.slow
def test_the_view_reaches_the_scores():
    class Counting(TSP):
        def observe(self, instance, state):
            return state.length[None], super().observe(instance, state)[1]

    policy, instance = PointerNetwork(8), cities(5)
    params = init_params(policy, KEY, Counting(), instance)

    def log_prob(params):
        return replay((policy, params, Counting()), instance, jnp.arange(5)[None]).log_probs.sum()

    assert np.any(jax.grad(log_prob)(params)["view"]["kernel"])


def test_the_papers_weights_start_within_their_range():
    weights = flat(init_params(PointerNetwork(16, init_scale=0.08), KEY, TSP(), cities(5)))
    assert -0.08 <= weights.min() < -0.07
    assert 0.07 < weights.max() <= 0.08
