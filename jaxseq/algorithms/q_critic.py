"""A policy network read as a critic: its scores are the values of the actions."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from jaxseq.decoding import greedy, init_params, replay
from jaxseq.decoding.decoder import Decoder
from jaxseq.networks.policy import Cached, Policy
from jaxseq.problems.problem import Problem, offers
from jaxseq.types import Params, PyTree

_BIAS = "actor_bias"


class QCritic(NamedTuple):
    """Predicts the return of each action at each step (Bahdanau et al., 2016).

    It reads `problem.critic_inputs(instance)`, such as a reference, or if the problem has no such
    method, the actor's inputs. It is used in training only. It runs as a policy does in a search:
    with no dropout, and with batch norm's first statistics.

    Attributes:
        network: any policy with as many scores as the problem has actions.
        actor_states: also show it the actor's carry at each step, as part of its view.
        actor_summary: maps the actor's memory to a vector. A learned linear function of that, the
            entry "actor_bias" of the weights, is added to all of an instance's values.
    """

    network: Policy
    actor_states: bool = False
    actor_summary: Callable[[PyTree], Array] | None = None

    def init(self, key: Array, actor: Policy, problem: Problem, instance: PyTree) -> Params:
        """Draws the first weights. `instance` is any one instance, and gives the shapes."""

        def shown(key: Array) -> PyTree:
            params = init_params(actor, key, problem, instance)
            decoder, start = Decoder.begin(actor, params, problem, instance, 1.0)
            played = decoder.play(start, greedy, None, None, lambda step: step.carry)
            states = flat_states(played.recorded) if self.actor_states else None
            return states, self.actor_summary and self.actor_summary(decoder.memory)

        states, summary = jax.tree.map(jnp.zeros_like, jax.eval_shape(shown, key))
        params = init_params(self.network, key, self._seen(problem, states), instance)
        return params if summary is None else {**params, _BIAS: summary}

    def values(
        self,
        params: Params,
        problem: Problem,
        instance: PyTree,
        actions: Array,
        carries: PyTree,
        memory: PyTree = None,
    ) -> Array:
        """Q [steps, actions] along an episode's actions [steps].

        `carries` are the actor's, from `rollout(..., record=lambda step: step.carry)`. Without
        `actor_states` they may be None. `memory` is the actor's too, and only for `actor_summary`.
        """
        parts = self.network, params, self._seen(problem, carries), instance
        values = replay(*parts, actions, record=lambda step: step.scores).recorded
        if self.actor_summary is None:
            return values
        summary = jax.lax.stop_gradient(self.actor_summary(memory))
        return values + summary @ params[_BIAS]

    def _seen(self, problem: Problem, carries: PyTree) -> Problem:
        states = flat_states(carries) if self.actor_states else None
        return _CriticsView(problem, states)


def flat_states(carries: PyTree) -> Array:
    """Joins the leaves of carries [steps, ...] into [steps, d], through which no gradient flows."""
    states = carries.state if isinstance(carries, Cached) else carries
    return jax.lax.stop_gradient(jax.vmap(lambda carry: ravel_pytree(carry)[0])(states))


@dataclasses.dataclass(frozen=True)
class _CriticsView:
    """The problem as the critic sees it. The state also counts the steps."""

    problem: Problem
    actor_states: Array | None

    def inputs(self, instance: PyTree) -> tuple[PyTree, Array]:
        if offers(self.problem, "critic_inputs"):
            return self.problem.critic_inputs(instance)
        return self.problem.inputs(instance)

    def max_steps(self, instance: PyTree) -> int:
        return self.problem.max_steps(instance)

    def reset(self, instance: PyTree) -> PyTree:
        return self.problem.reset(instance), jnp.int32(0)

    def observe(self, instance: PyTree, state: PyTree) -> tuple[PyTree, Array]:
        view, allowed = self.problem.observe(instance, state[0])
        if self.actor_states is not None:
            view = ravel_pytree((view, self.actor_states[state[1]]))[0]
        return view, allowed

    def step(self, instance: PyTree, state: PyTree, action: Array) -> PyTree:
        return self.problem.step(instance, state[0], action), state[1] + 1

    def score(self, instance: PyTree, state: PyTree) -> Array:
        return jnp.zeros(())
