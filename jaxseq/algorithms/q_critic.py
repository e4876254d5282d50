"""A policy network read as a critic: its scores are the values of the actions."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from jaxseq.decoding import init_params, replay, rollout
from jaxseq.networks.policy import Cached, Policy
from jaxseq.problems.problem import Problem, offers
from jaxseq.types import Params, PyTree


class QCritic(NamedTuple):
    """Predicts the return of each action at each step (Bahdanau et al., 2016).

    It reads `problem.critic_inputs(instance)`, such as a reference, or if the problem has no such
    method, the actor's inputs. It is used in training only. It runs as a policy does in a search:
    with no dropout, and with batch norm's first statistics.

    Attributes:
        network: any policy with as many scores as the problem has actions.
        actor_states: also show it the actor's carry at each step, as part of its view.
    """

    network: Policy
    actor_states: bool = False

    def init(self, key: Array, actor: Policy, problem: Problem, instance: PyTree) -> Params:
        """Draws the first weights. `instance` is any one instance, and gives the shapes."""

        def carries(key: Array) -> PyTree:
            params = init_params(actor, key, problem, instance)
            played = rollout(actor, params, problem, instance, record=lambda step: step.carry)
            return flat_states(played.recorded) if self.actor_states else None

        blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(carries, key))
        return init_params(self.network, key, self._seen(problem, blank), instance)

    def values(
        self, params: Params, problem: Problem, instance: PyTree, actions: Array, carries: PyTree
    ) -> Array:
        """Q [steps, actions] along an episode's actions [steps].

        `carries` are the actor's, from `rollout(..., record=lambda step: step.carry)`. Without
        `actor_states` they may be None.
        """
        seen = self._seen(problem, carries)
        return replay(
            self.network, params, seen, instance, actions, record=lambda step: step.scores
        ).recorded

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
