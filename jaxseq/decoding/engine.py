"""Playing an episode, scoring a known one, and drawing the weights for both."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.decoding.choosers import Chooser, given, greedy
from jaxseq.decoding.decoder import NO_ACTION, Decoder, Step, Trajectory, check_scores
from jaxseq.networks.policy import (
    STATISTICS,
    Policy,
)
from jaxseq.problems.examples import explaining_shapes
from jaxseq.problems.problem import Problem
from jaxseq.types import Params, PyTree


@explaining_shapes
def rollout(
    policy: Policy,
    params: Params,
    problem: Problem,
    instance: PyTree,
    choose: Chooser = greedy,
    key: Array | None = None,
    *,
    temperature: float | Array = 1.0,
    steps: int | None = None,
    record: Callable[[Step], PyTree] | None = None,
    state: PyTree = None,
    dropout_key: Array | None = None,
) -> Trajectory:
    """Runs one episode.

    Map it over instances for a batch. Map it over keys alone for many samples of one instance,
    which is then encoded only once.

    Args:
        policy: the network.
        params: its weights.
        problem: the rules.
        instance: one instance of the problem, with no batch axis.
        choose: `greedy`, `sample`, `given(actions)` or a function like them.
        key: needed if `choose` is random.
        temperature: divides the scores, after the policy's `logit_clip` and before the mask.
        steps: the most steps to take; by default, the problem's `max_steps`.
        record: picks what else to keep of each step, as in `lambda step: step.log_probs`.
        state: the problem's state to go on from; by default, that of `reset`. The policy starts
            afresh, so it knows of earlier choices only through the view and the mask.
        dropout_key: puts the policy in training, for dropout and batch norm. Only an algorithm
            gives one.

    >>> import jax
    >>> from jaxseq.decoding import rollout
    >>> from jaxseq import networks, problems
    >>> policy, problem = networks.NearestNeighbour(), problems.WindowedTSP(5)
    >>> cities = problem.generate(jax.random.key(0))
    >>> played = jax.jit(lambda cities: rollout(policy, {}, problem, cities))(cities)
    >>> played.actions.shape, bool(played.finished)
    ((4,), True)
    """
    decoder, start = Decoder.begin(policy, params, problem, instance, temperature, dropout_key)
    start = start if state is None else start._replace(state=state)
    return decoder.play(start, choose, key, steps, record)


@explaining_shapes
def replay(
    policy: Policy,
    params: Params,
    problem: Problem,
    instance: PyTree,
    actions: Array,
    *,
    temperature: float | Array = 1.0,
    record: Callable[[Step], PyTree] | None = None,
    dropout_key: Array | None = None,
) -> Trajectory:
    """Scores actions [steps], like `rollout` with `given(actions)` for as many steps.

    A policy that has an `unroll` method is given all the steps at once, which lets it do its large
    products outside its loop.

    An action that is not allowed is marked in `forbidden`, and the episode is not `finished`:

    >>> import jax, jax.numpy as jnp
    >>> from jaxseq.decoding import replay
    >>> from jaxseq import networks, problems
    >>> policy, problem = networks.NearestNeighbour(), problems.WindowedTSP(3)
    >>> cities = problem.generate(jax.random.key(0))
    >>> score = jax.jit(lambda actions: replay(policy, {}, problem, cities, actions))
    >>> played = score(jnp.array([2, 9]))
    >>> played.forbidden.tolist(), bool(played.finished)
    ([False, True], False)
    """
    check_shapes("actions [steps]", jnp.asarray(actions))
    decoder, start = Decoder.begin(policy, params, problem, instance, temperature, dropout_key)
    if decoder.scores_at_once(start):
        return decoder.follow(start, jnp.asarray(actions, jnp.int32), record)
    return decoder.play(start, given(actions), None, len(actions), record)


@explaining_shapes
def init_params(policy: Policy, key: Array, problem: Problem, instance: PyTree) -> Params:
    """Draws a policy's first weights. `instance` is any one instance, and gives the shapes.

    The running statistics of batch norm, if there are any, are the entry "batch_stats".

    >>> import jax
    >>> from jaxseq.decoding import init_params
    >>> from jaxseq import networks, problems
    >>> policy, problem, key = networks.PointerNetwork(8), problems.TSP(5), jax.random.key(0)
    >>> params = jax.eval_shape(lambda: init_params(policy, key, problem, problem.generate(key)))
    >>> params["pointer"]["v"].shape
    (8, 1)
    """

    def first_step(policy: Policy) -> None:
        memory, carry = policy.encode(*problem.inputs(instance))
        view, allowed = problem.observe(instance, problem.reset(instance))
        check_scores(policy.step(memory, carry, jnp.int32(NO_ACTION), view, allowed)[0], allowed)

    # Under jit the forward pass is traced for its shapes and never run. NNX's dropout wants a
    # stream when it is built, and makes do with the default one.
    streams = {"params": key, "default": key}
    variables = jax.jit(lambda streams: policy.init(streams, method=first_step))(streams)
    statistics = {STATISTICS: variables[STATISTICS]} if STATISTICS in variables else {}
    return {**variables.get("params", {}), **statistics}
