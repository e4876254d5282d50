"""One scan for greedy, sampled and given actions."""

from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.decoding.choosers import Chooser, greedy
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.rl import masked_log_softmax
from jaxseq.types import Params, PyTree

NO_ACTION = -1


class Step(NamedTuple):
    """What a step saw and computed before it chose. `rollout` keeps the parts asked for.

    Attributes:
        view: from `Problem.observe`.
        allowed: [actions]
        scores: [actions], the network's raw output.
        log_probs: [actions], the whole distribution: for a pointer network, its attention.
        carry: the decoder's state.
    """

    view: PyTree
    allowed: Array
    scores: Array
    log_probs: Array
    carry: PyTree


class Trajectory(NamedTuple):
    """One episode. After its end, actions are -1, and log-probabilities and rewards are 0.

    Attributes:
        actions: [steps]
        log_probs: [steps], of those actions.
        rewards: [steps], each step's change in the problem's score.
        mask: [steps], False after the end.
        score: a scalar, the problem's score of the final state.
        finished: a scalar, False if the episode ran out of steps.
        final_state: the problem's.
        recorded: what `record` returned, stacked along a first axis of steps.
    """

    actions: Array
    log_probs: Array
    rewards: Array
    mask: Array
    score: Array
    finished: Array
    final_state: PyTree
    recorded: PyTree


def rollout(
    policy: Policy,
    params: Params,
    problem: Problem,
    instance: PyTree,
    choose: Chooser = greedy,
    key: Array | None = None,
    *,
    temperature: float | Array = 1.0,
    record: Callable[[Step], PyTree] | None = None,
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
        record: picks what else to keep of each step, as in `lambda step: step.log_probs`.
    """
    variables = {"params": params}
    memory, carry = policy.apply(variables, *problem.inputs(instance), method="encode")
    steps = problem.max_steps(instance)

    def advance(loop: PyTree, clock: tuple[Array, Array | None]) -> tuple[PyTree, PyTree]:
        state, carry, previous = loop
        t, key = clock
        view, allowed = problem.observe(instance, state)
        live = jnp.any(allowed)
        scores, carry = policy.apply(
            variables, memory, carry, previous, view, allowed, method="step"
        )
        log_probs = action_log_probs(policy, scores, allowed, temperature)
        action = choose(key, t, jax.lax.stop_gradient(log_probs)).astype(jnp.int32)
        stepped = problem.step(instance, state, action)
        after = jax.tree.map(lambda new, old: jnp.where(live, new, old), stepped, state)
        reward = problem.score(instance, after) - problem.score(instance, state)
        recorded = record(Step(view, allowed, scores, log_probs, carry)) if record else None
        outputs = (
            jnp.where(live, action, NO_ACTION),
            jnp.where(live, _select(log_probs, action), 0.0),
            jnp.where(live, reward, 0.0),
            live,
        )
        return (after, carry, action), (outputs, recorded)

    start = (problem.reset(instance), carry, jnp.int32(NO_ACTION))
    clock = (jnp.arange(steps), None if key is None else jax.random.split(key, steps))
    (state, _, _), (outputs, recorded) = jax.lax.scan(advance, start, clock)
    actions, log_probs, rewards, mask = outputs
    finished = ~jnp.any(problem.observe(instance, state)[1])
    score = problem.score(instance, state)
    return Trajectory(actions, log_probs, rewards, mask, score, finished, state, recorded)


def action_log_probs(
    policy: Policy, scores: Array, allowed: Array, temperature: float | Array
) -> Array:
    """Clip, temperature, mask, log-softmax. Masking earlier would overflow at low temperatures."""
    chex.assert_equal_shape([scores, allowed])
    clip = getattr(policy, "logit_clip", None)  # A plain Flax module has none.
    if clip:
        scores = clip * jnp.tanh(scores)
    return masked_log_softmax(scores / temperature, allowed)


def _select(log_probs: Array, action: Array) -> Array:
    """`log_probs[action]`, but -inf out of range, and with no scatter in its gradient."""
    chosen = jnp.arange(len(log_probs)) == action
    return jnp.where(jnp.any(chosen), jnp.sum(log_probs, where=chosen), -jnp.inf)


def init_params(policy: Policy, key: Array, problem: Problem, instance: PyTree) -> Params:
    """Draws a policy's first weights. `instance` is any one instance, and gives the shapes."""

    def first_step(policy: Policy) -> None:
        memory, carry = policy.encode(*problem.inputs(instance))
        view, allowed = problem.observe(instance, problem.reset(instance))
        policy.step(memory, carry, jnp.int32(NO_ACTION), view, allowed)

    # Under jit the forward pass is traced for its shapes and never run.
    return jax.jit(lambda key: policy.init(key, method=first_step).get("params", {}))(key)
