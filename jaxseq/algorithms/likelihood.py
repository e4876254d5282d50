"""Supervised training: maximum likelihood with teacher forcing."""

import jax.numpy as jnp
import optax
from jax import Array

from jaxseq._support.batching import default_chunk_size, mean_gradient
from jaxseq.algorithms.algorithm import Algorithm, TrainState, check_fixed, descend, instance_keys
from jaxseq.decoding import Trajectory, replay, running_statistics
from jaxseq.networks import Policy
from jaxseq.problems.examples import explaining_shapes
from jaxseq.problems.problem import Problem, offers
from jaxseq.types import Metrics, Params, PyTree


def supervised(
    policy: Policy,
    problem: Problem,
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
        `step_accuracy`, the share of steps at which the target was the most probable action; the
        `gradient_norm` before the optimiser clips it; and `forbidden_targets`. That is 0, or if a
        target is an action that the problem does not allow, inf, which stops `fit`.

    >>> import jax, optax
    >>> from jaxseq.algorithms import supervised
    >>> from jaxseq import networks, problems
    >>> policy, problem = networks.NearestNeighbour(), problems.WindowedTSP(4)
    >>> algorithm, key = supervised(policy, problem, optax.adam(1e-3)), jax.random.key(0)
    >>> batch = jax.vmap(problem.generate)(jax.random.split(key, 2))
    >>> state, metrics = jax.eval_shape(algorithm.update, algorithm.init({}), batch, key)
    >>> sorted(metrics)
    ['forbidden_targets', 'gradient_norm', 'loss', 'step_accuracy']
    """
    check_fixed(chunk_size=chunk_size)

    def loss(params: Params, example: tuple[PyTree, Array | None]) -> tuple[Array, PyTree]:
        instance, key = example
        forced = teacher_forced(policy, params, problem, instance, key)
        surprise = -jnp.sum(forced.log_probs, where=~forced.forbidden)
        right = jnp.sum(forced.log_probs >= forced.recorded, where=forced.mask)
        statistics = running_statistics(policy, params, problem, instance, forced.actions, key)
        return surprise, (surprise, right, jnp.sum(forced.mask), alarm(forced), statistics)

    def init(params: Params) -> TrainState:
        return TrainState(jnp.int32(0), params, optimizer.init(params))

    def update(state: TrainState, batch: PyTree, key: Array) -> tuple[TrainState, Metrics]:
        keys = None if key is None else instance_keys(key, batch)
        gradient, (surprise, right, steps, alarms, statistics) = mean_gradient(
            loss, state.params, (batch, keys), chunk_size or default_chunk_size()
        )
        params, opt_state = descend(optimizer, gradient, state.params, state.opt_state, statistics)
        metrics = {
            "loss": jnp.mean(surprise),
            "forbidden_targets": jnp.max(alarms),
            "step_accuracy": jnp.sum(right) / jnp.maximum(jnp.sum(steps), 1),
            "gradient_norm": optax.tree.norm(gradient),
        }
        return TrainState(state.step + 1, params, opt_state), metrics

    return Algorithm(init, explaining_shapes(update, problem))


def targets_of(problem: Problem, instance: PyTree) -> Array:
    """The instance's targets, or an error that says that there are none."""
    if not offers(problem, "targets"):
        raise ValueError(f"{type(problem).__name__} has no method targets(instance) to imitate")
    return problem.targets(instance)


def teacher_forced(
    policy: Policy, params: Params, problem: Problem, instance: PyTree, dropout_key: Array | None
) -> Trajectory:
    """Plays the instance's targets, and records the highest log-probability at each step."""
    return replay(
        policy, params, problem, instance, targets_of(problem, instance),
        record=lambda step: jnp.max(step.log_probs), dropout_key=dropout_key,
    )  # fmt: skip


def alarm(forced: Trajectory) -> Array:
    """The metric `forbidden_targets`. `fit` stops at a metric that is not finite, and names it."""
    return jnp.where(jnp.any(forced.forbidden), jnp.inf, 0.0)
