"""A wrong shape gets a message that names the input. The calls are only traced."""

import dataclasses
import functools
import inspect

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxseq
from jaxseq import InputError, algorithms, decoding, networks, problems, rl, search, training
from jaxseq.networks.policy import Stateless

KEY, ADAM, POINTER = jax.random.key(0), optax.adam(0.1), networks.PointerNetwork(4, 0)


@dataclasses.dataclass(frozen=True)
class Unknown:
    """It cannot say what an instance looks like."""

    view: tuple | None = None

    def inputs(self, x):
        return x, jnp.ones(x.shape[:-1], bool)

    def max_steps(self, x):
        return len(x)

    def reset(self, x):
        return jnp.ones(x.shape[:-1], bool)

    def observe(self, x, left):
        return self.view and jnp.zeros(self.view), left

    def step(self, x, left, action):
        return left.at[action].set(False)

    def score(self, x, left):
        return jnp.sum(x[:, 0] * left)


class Own(Unknown):
    def example(self):
        return jnp.zeros((5, 2))


class Zeros(Stateless):
    shape: tuple = (5,)

    def step(self, memory, carry, previous_action, view, allowed):
        return jnp.zeros(self.shape), None


def zeros(function, *arguments):
    return jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(function, *arguments))


@functools.cache
def parts(problem, policy=POINTER):
    one = zeros(problem.generate, KEY) if hasattr(problem, "generate") else np.zeros((5, 2))
    params = zeros(lambda x: decoding.init_params(policy, KEY, problem, x), one)
    return params, one, jax.tree.map(lambda x: np.stack([x] * 3), one)


def refused(message, function, *arguments):
    with pytest.raises(InputError, match=message):
        jax.eval_shape(function, *arguments)


OF_ONE_INSTANCE = {
    "rollout": decoding.rollout,
    "replay": lambda *given: decoding.replay(*given, jnp.arange(5)),
    "beam": lambda *given: decoding.beam_search(*given, 2),
    "init": lambda policy, _, *given: decoding.init_params(policy, KEY, *given),
    "sample": lambda *given: search.sample_search(*given, KEY, 2),
    "active": lambda *given: search.active_search(*given, KEY, 2, ADAM),
    "improve": lambda *given: search.improve(*given, KEY, 2),
    "multistart": search.multistart,
    "ensemble": lambda policy, params, *given: search.ensemble_search(
        policy, jax.tree.map(lambda x: x[None], params), *given
    ),
}


@pytest.mark.parametrize("name", OF_ONE_INSTANCE)
@pytest.mark.parametrize("problem", [problems.TSP(5), problems.Knapsack(5), Own()], ids=repr)
def test_a_batch_where_one_instance_is_wanted(name, problem):
    params, _, batch = parts(problem)
    call = OF_ONE_INSTANCE[name]
    message = r"the instance \(.*\[3, 5.* is not one instance of .*use jax.vmap"
    refused(message, lambda params, x: call(POINTER, params, problem, x), params, batch)


def test_a_batch_of_a_problem_that_has_no_example():
    call = functools.partial(decoding.rollout, Zeros((3, 5)), {}, Unknown())
    refused(r"allowed .* not \[3, 5\]; for a batch, use jax.vmap", call, np.zeros((3, 5, 2)))


@pytest.mark.parametrize("problem", [problems.TSP(5), problems.Knapsack(5), Own()], ids=repr)
def test_one_instance_where_a_batch_is_wanted(problem):
    params, one, _ = parts(problem)
    baseline, message = algorithms.shared_baseline(), r"\[5.* must be instances stacked"
    for make in (algorithms.reinforce, algorithms.ppo):
        algorithm = make(POINTER, problem, ADAM, baseline, samples=2)
        refused(message, algorithm.update, zeros(algorithm.init, params), one, KEY)
    refused(message, training.greedy_validation(POINTER, problem, one), params)
    refused(message, lambda x: search.tune_temperature(POINTER, params, problem, x, KEY, 2), one)


def test_a_sweep_wants_a_batch_for_each_model():
    params, _, batch = parts(problem := Own())
    baseline, stacked = (
        algorithms.moving_average_baseline(),
        jax.tree.map(lambda x: np.stack([x, x]), params),
    )
    both = algorithms.sweep(
        lambda rate: algorithms.reinforce(POINTER, problem, optax.sgd(rate), baseline), [0.1, 0.2]
    )
    refused("need a first axis of 2 models", both.update, zeros(both.init, stacked), batch, KEY)


def test_fit_says_so_too():
    params, one, _ = parts(
        problem := problems.WindowedTSP(5), policy := networks.NearestNeighbour()
    )
    algorithm = algorithms.supervised(policy, problem, ADAM)
    with pytest.raises(InputError, match=r"the batch .* must be instances stacked"):
        training.fit(algorithm, algorithm.init(params), lambda step, key: one, 1, KEY)


@pytest.mark.parametrize("policy", [POINTER, networks.AttentionModel(8, layers=1, heads=2)])
def test_features_of_another_width_than_the_weights(policy):
    params, wide = parts(Own(), policy)[0], np.zeros((5, 3))
    message = r"the weights do not fit \w+ on the features \(\[5, 3\]\)"
    refused(message, lambda params: decoding.rollout(policy, params, Own(), wide), params)
    with pytest.raises(InputError, match=message):
        jaxseq.solve(wide, model=jaxseq.Model(policy, params, Own()), search="greedy")


@pytest.mark.parametrize("name", ["rollout", "init"])
@pytest.mark.parametrize(
    ("policy", "view", "message"),
    [
        (Zeros((4,)), None, r"the policy's scores must have the shape \[5\], not \[4\]"),
        (Zeros((5, 1)), None, r"the policy's scores must have the shape \[5\], not \[5, 1\]"),
        (POINTER, (5, 2), r"the view must have the shape \[d\], not \[5, 2\]"),
        (networks.PointwisePointer(4), (5,), r"the view must have the shape \[5, d\], not \[5\]"),
        (networks.PointwisePointer(4), None, r"the view must have the shape \[5, d\], not None"),
    ],
)
def test_scores_and_views_that_do_not_fit(name, policy, view, message):
    params, one, _ = parts(Own())
    refused(message, lambda x: OF_ONE_INSTANCE[name](policy, params, Own(view), x), one)


def test_a_view_that_the_weights_were_not_drawn_for():
    params, one, _ = parts(Own())
    call = functools.partial(decoding.rollout, POINTER, params, Own((3,)))
    refused(r"the weights do not fit PointerNetwork on the view \(\[3\]\)", call, one)


XY = np.zeros((3, 2))


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        ("stack_points", [XY], r"instance 0: xy must have the shape \[n, 2\], not \[2\]"),
        ("stack_points", [[XY, XY.T]], r"instance 1: xy .* not \[2, 3\]"),
        ("stack_points", [[[[0, 1], [2]]]], "xy must be one array"),
        ("stack_points", [[]], "at least one instance"),
        ("stack_segments", [[np.zeros((3, 4))]], r"cities .* not \[3, 4\]"),
        ("stack_labelled", [[XY], [[0], [1]]], r"labels must have the shape \[1, m\]"),
        ("stack_items", [[([1, 2], [3], 4)]], r"values must have the shape \[2\], not \[1\]"),
        ("stack_items", [([1, 2], [3, 4], 4)], "instance 0 must consist of weights"),
        ("stack_orders", [[(XY, [0, 1], 4)]], r"demands must have the shape \[3\], not \[2\]"),
        ("stack_texts", [[1, 2]], r"source must have the shape \[n\]"),
        ("stack_texts", [[[1]], []], "1 sources, but 0 references"),
        ("routing_instance", [XY], r"costs must have the shape \[n, n\], not \[3, 2\]"),
        ("routing_instance", [[[0, 1], [1]]], "costs must be one array"),
        ("routing_instance", [np.eye(3), [0, 1], 4], r"demands must have the shape \[3\]"),
        ("routing_instance", [np.eye(2), [0, 1], [4, 4]], r"capacity must have the shape \[\]"),
    ],
)
def test_arrays_that_make_no_instance(make, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(problems, make)(*arguments)


ANY_SHAPE = {"entropy", "expected_values", "explained_variance", "masked_log_softmax"}
ANY_SHAPE |= {"polyak_update", "td_error"}
TABLES = {"log_probs_t", "q_values_t", "q_values", "allowed", "x_tm1", "x_t"}


@pytest.mark.parametrize("name", sorted(set(rl.__all__) - ANY_SHAPE))
def test_rl_says_to_use_vmap_for_a_batch_and_that_works(name):
    function = getattr(rl, name)
    names = [k for k, x in inspect.signature(function).parameters.items() if x.default is x.empty]
    shapes = {k: (2, 4, 3) if k in TABLES else (2,) if k == "step_size" else (2, 4) for k in names}
    kinds = {"s_t": int, "mask_t": bool, "mask": bool, "allowed": bool}
    batch = [np.zeros(shapes[k], kinds.get(k, float)) for k in names]
    refused(rf"{names[0]} must have the shape .*; for a batch, use jax.vmap", function, *batch)
    jax.eval_shape(jax.vmap(function), *batch)


def test_rl_names_the_argument_that_differs():
    four, five = np.zeros(4), np.zeros(5)
    refused(r"return_t must have the shape \[4\], not \[5\]", rl.value_loss, four, five, four)
    refused(r"discount must have the shape \[4\], not \[5\]", rl.discounted_returns, four, five)
    refused(r"allowed must have the shape \[4\], not \[5\]", rl.masked_log_softmax, four, five)
