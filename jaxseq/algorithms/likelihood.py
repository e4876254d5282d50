"""Supervised training: maximum likelihood with teacher forcing."""

import jax.numpy as jnp
import optax
from jax import Array

from jaxseq._support.batching import default_chunk_size, mean_gradient
from jaxseq.algorithms.algorithm import Algorithm, TrainState, descend
from jaxseq.decoding import Trajectory, replay
from jaxseq.networks import Policy
from jaxseq.problems import ProblemWithTargets
from jaxseq.types import Metrics, Params, PyTree


def supervised(
    policy: Policy,
    problem: ProblemWithTargets,
    optimizer: optax.GradientTransformation,
    *,
    chunk_size: int | None = None,
) -> Algorithm:
    """Makes each instance's target sequence more probable (Vinyals et al., 2015, equation 2).

    Args:
        policy: the network to train.
        problem: any problem with `targets(instance)`: actions [steps], with -1 after the end.
        optimizer: for the policy's weights.
        chunk_size: as in `reinforce`.

    Returns:
        An algorithm whose metrics are the `loss`, a sequence's mean negative log-likelihood; the
        `step_accuracy`, the share of steps at which the target was the most probable action; and
        the `gradient_norm` before the optimiser clips it.
    """

    def loss(params: Params, instance: PyTree) -> tuple[Array, tuple[Array, Array, Array]]:
        forced = teacher_forced(policy, params, problem, instance)
        surprise = -jnp.sum(forced.log_probs)
        right = jnp.sum(forced.log_probs >= forced.recorded, where=forced.mask)
        return surprise, (surprise, right, jnp.sum(forced.mask))

    def init(params: Params) -> TrainState:
        return TrainState(jnp.int32(0), params, optimizer.init(params))

    def update(state: TrainState, batch: PyTree, key: Array) -> tuple[TrainState, Metrics]:
        chunk = chunk_size or default_chunk_size()
        gradient, (surprise, right, steps) = mean_gradient(loss, state.params, batch, chunk)
        params, opt_state = descend(optimizer, gradient, state.params, state.opt_state)
        metrics = {
            "loss": jnp.mean(surprise),
            "step_accuracy": jnp.sum(right) / jnp.maximum(jnp.sum(steps), 1),
            "gradient_norm": optax.tree.norm(gradient),
        }
        return TrainState(state.step + 1, params, opt_state), metrics

    return Algorithm(init, update)


def teacher_forced(
    policy: Policy, params: Params, problem: ProblemWithTargets, instance: PyTree
) -> Trajectory:
    """Plays the instance's targets, and records the highest log-probability at each step."""
    targets = problem.targets(instance)
    return replay(
        policy, params, problem, instance, targets, record=lambda step: jnp.max(step.log_probs)
    )
