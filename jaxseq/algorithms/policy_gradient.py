"""REINFORCE with a baseline: Algorithm 1 of Bello et al. (2016) when the baseline is a critic."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxseq._support.batching import default_chunk_size, mean_gradient
from jaxseq.algorithms.algorithm import Algorithm, TrainState, descend
from jaxseq.algorithms.baselines import Baseline, Episodes
from jaxseq.decoding import Step, Trajectory, given, rollout, sample
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.rl import entropy, explained_variance, policy_gradient_loss, value_loss
from jaxseq.types import Metrics, Params, PyTree


def reinforce(
    policy: Policy,
    problem: Problem,
    optimizer: optax.GradientTransformation,
    baseline: Baseline,
    *,
    samples: int = 1,
    entropy_bonus: float = 0.0,
    temperature: float = 1.0,
    forced_steps: Callable[[Array], Array | int] | None = None,
    chunk_size: int | None = None,
) -> Algorithm:
    """Samples episodes, and makes those that beat the baseline more probable.

    Args:
        policy: the network to train.
        problem: the rules.
        optimizer: for the policy's weights. The baseline brings its own.
        baseline: predicts the returns.
        samples: episodes for each instance. They share its encoding.
        entropy_bonus: the weight of the entropy, summed over an episode's steps, in the objective.
        temperature: of the sampling.
        forced_steps: maps the training step to how many first actions are `problem.targets`. Those
            are learned by log-likelihood, and only the rest by REINFORCE: MIXER (Ranzato et al.,
            2015).
        chunk_size: instances that a device differentiates at once. It sets speed and memory, not
            the gradient. The default suits the cache on a CPU, and is the whole batch elsewhere.

    Returns:
        An algorithm whose metrics are the mean `score`, the `entropy` of a step in nats, the
        `gradient_norm` before the optimiser clips it, the `baseline_loss`, and the baseline's
        `explained_variance` of the episodes' returns.
    """

    def record(step: Step) -> tuple[Array, Array, PyTree]:
        return entropy(step.log_probs), step.allowed, step.carry

    def loss(
        weights: tuple[Params, Params], example: tuple[PyTree, Array], forced: Array | int
    ) -> tuple[Array, Metrics]:
        (params, baseline_params), (instance, key) = weights, example

        def mixed(key: Array | None, t: Array, log_probs: Array) -> Array:
            target = given(problem.targets(instance))  # type: ignore[attr-defined]
            return jnp.where(t < forced, target(key, t, log_probs), sample(key, t, log_probs))

        def play(key: Array) -> Trajectory:
            return rollout(
                policy, params, problem, instance, mixed if forced_steps else sample, key,
                temperature=temperature, record=record,
            )  # fmt: skip

        played = jax.vmap(play)(jax.random.split(key, samples))  # [samples, steps]
        entropies, allowed, carries = played.recorded
        returns = jax.vmap(baseline.returns)(played.rewards)
        episodes = Episodes(*problem.inputs(instance), played.actions, allowed, returns, carries)
        values = jnp.broadcast_to(baseline.predict(baseline_params, episodes), returns.shape)

        sampled = jnp.arange(returns.shape[1]) >= forced
        advantages = jnp.where(sampled, returns - values, 1.0)
        policy_loss = jax.vmap(policy_gradient_loss)(played.log_probs, advantages, played.mask)
        if entropy_bonus:
            policy_loss -= entropy_bonus * jnp.sum(entropies, axis=1)
        baseline_loss = jax.vmap(value_loss)(values, returns, played.mask & sampled)
        statistics = {
            "score": played.score,
            "entropy": jnp.sum(entropies, axis=1) / jnp.maximum(jnp.sum(played.mask, axis=1), 1),
            "baseline_loss": baseline_loss,
            "value": values[:, 0],
            "return": returns[:, 0],
        }
        return jnp.mean(policy_loss + baseline_loss), statistics

    def init(params: Params) -> TrainState:
        extra = (baseline.params, baseline.optimizer.init(baseline.params))
        return TrainState(jnp.int32(0), params, optimizer.init(params), extra)

    def update(state: TrainState, batch: PyTree, key: Array) -> tuple[TrainState, Metrics]:
        # A key for each instance makes the samples the same however the batch is divided.
        keys = jax.random.split(key, len(jax.tree.leaves(batch)[0]))
        (gradient, baseline_gradient), statistics = mean_gradient(
            functools.partial(loss, forced=forced_steps(state.step) if forced_steps else 0),
            (state.params, state.extra[0]),
            (batch, keys),
            chunk_size or default_chunk_size(samples),
        )
        params, opt_state = descend(optimizer, gradient, state.params, state.opt_state)
        extra = descend(baseline.optimizer, baseline_gradient, *state.extra)
        metrics = {
            "score": jnp.mean(statistics["score"]),
            "entropy": jnp.mean(statistics["entropy"]),
            "gradient_norm": optax.tree.norm(gradient),
            "baseline_loss": jnp.mean(statistics["baseline_loss"]),
            "explained_variance": explained_variance(statistics["value"], statistics["return"]),
        }
        return TrainState(state.step + 1, params, opt_state, extra), metrics

    return Algorithm(init, update)
