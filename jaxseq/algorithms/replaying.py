"""The step that PPO, GRPO, minimum risk and self-improvement share: sample, and then replay."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxseq._support.batching import default_chunk_size, mean_gradient
from jaxseq._support.trees import rows
from jaxseq.algorithms.algorithm import (
    Algorithm,
    TrainState,
    check_fixed,
    descend,
    for_dropout,
    instance_keys,
    may_count,
)
from jaxseq.algorithms.baselines import Baseline, BaselineState, first_state
from jaxseq.algorithms.dead_ends import IN_TRAINING, samples_for, worth
from jaxseq.algorithms.kl import log_ratios
from jaxseq.algorithms.likelihood import targets_of
from jaxseq.decoding import Step, Trajectory, given, replay, running_statistics, sample
from jaxseq.decoding.decoder import Decoder
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.problems.examples import explaining_shapes
from jaxseq.rl import entropy, value_loss
from jaxseq.types import Metrics, Params, PyTree


class Sampled(NamedTuple):
    """One instance's episodes, as they were drawn. Fields are [samples, steps]."""

    actions: Array
    log_probs: Array
    mask: Array
    returns: Array
    advantages: Array
    worths: Array  # [samples], the episodes' own, with no bonus
    finished: Array  # [samples]
    log_ratios: Array  # to the KL penalty's reference


def replaying(
    policy: Policy,
    problem: Problem,
    optimizer: optax.GradientTransformation,
    baseline: Baseline,
    objective: Callable[[Sampled, Array], Array],
    samples: int,
    chunk_size: int | None,
    kl_weight: float | Array,
    epochs: int = 1,
    only_best: bool = False,
    wanted: float = IN_TRAINING,
    kl_in_reward: bool = True,
    with_targets: bool = False,
) -> Algorithm:
    """Draws episodes, and takes `epochs` steps of the optimiser on them.

    `objective` maps one instance's episodes, and their log-probabilities [samples, steps] under the
    weights as they now are, to a loss. With `only_best`, it is given just the best episode.
    `wanted` is the share of solutions that the penalty for a dead end aims at. Without
    `kl_in_reward`, the KL penalty is left to the objective. `with_targets` adds a last episode,
    which plays the problem's `targets` and counts in no metric.
    """
    check_fixed(samples=samples, epochs=epochs, chunk_size=chunk_size)
    if min(samples, epochs) < 1:
        raise ValueError(f"samples and epochs must be at least 1, not {samples} and {epochs}")
    samples = samples_for(problem, samples)

    def draw(params: Params, kept: BaselineState, instance: PyTree, key: Array) -> PyTree:
        decoder, start = Decoder.begin(policy, params, problem, instance, 1.0, for_dropout(key))

        def record(step: Step) -> PyTree:
            return entropy(step.log_probs), step.allowed, step.carry

        def play(key: Array) -> Trajectory:
            return decoder.play(start, sample, key, None, record)

        played = jax.vmap(play)(jax.random.split(key, samples))
        if with_targets:
            taught = decoder.play(start, given(targets_of(problem, instance)), None, None, record)
            played = jax.tree.map(lambda x, y: jnp.concatenate([x, y[None]]), played, taught)
        ratios = log_ratios(decoder, kept.reference, played)
        costs = kl_weight * ratios if kl_in_reward and may_count(kl_weight) else 0.0
        returns, values = kept.predict(baseline, params, problem, instance, played, costs)
        episodes = played.actions, played.log_probs, played.mask
        scale = kept.scale and kept.scale.around(played.score, played.finished)
        worths = jax.vmap(worth, (None, 0))(scale, played)
        worths -= kl_in_reward * kl_weight * jnp.sum(ratios, axis=1)
        drawn = Sampled(*episodes, returns, returns - values, worths, played.finished, ratios)
        drawn = rows(drawn, jnp.argmax(returns[:, 0])[None]) if only_best else drawn
        own = rows(played, slice(samples))
        figures = {
            "score": own.score,
            "feasible": own.finished,
            "entropy": jnp.sum(own.recorded[0]) / jnp.maximum(jnp.sum(own.mask), 1),
        }
        if kept.reference is not None:
            figures["kl"] = jnp.sum(ratios[:samples], axis=1)
        return jnp.mean(jax.vmap(value_loss)(values, returns, played.mask)), (drawn, figures)

    def loss(params: Params, example: tuple[PyTree, Array, Sampled]) -> tuple[Array, PyTree]:
        instance, key, drawn = example
        parts, key = (policy, params, problem, instance), for_dropout(key)
        now = jax.vmap(lambda actions: replay(*parts, actions, dropout_key=key))(drawn.actions)
        return objective(drawn, now.log_probs), running_statistics(*parts, drawn.actions[0], key)

    def update(state: TrainState, batch: PyTree, key: Array) -> tuple[TrainState, Metrics]:
        kept, keys = BaselineState(*state.extra), instance_keys(key, batch)
        inputs = jax.eval_shape(jax.vmap(problem.inputs), batch)[1]
        chunk = chunk_size or default_chunk_size(samples, inputs.shape[1])
        baseline_gradient, (drawn, figures) = mean_gradient(
            lambda weights, example: draw(state.params, kept._replace(params=weights), *example),
            kept.params, (batch, keys), chunk,
        )  # fmt: skip

        def epoch(weights: tuple[Params, optax.OptState], _: None) -> PyTree:
            gradient, statistics = mean_gradient(loss, weights[0], (batch, keys, drawn), chunk)
            return descend(optimizer, gradient, *weights, statistics), optax.tree.norm(gradient)

        before = state.params, state.opt_state
        (params, opt_state), norms = jax.lax.scan(epoch, before, length=epochs)
        outcomes = figures["score"], figures["feasible"]
        extra = kept.after(baseline, baseline_gradient, state, batch, *outcomes, wanted).packed()
        metrics = {
            name: jnp.mean(x) for name, x in figures.items() if kept.scale or name != "feasible"
        }
        after = TrainState(state.step + 1, params, opt_state, extra)
        return after, metrics | {"gradient_norm": norms[0]}

    init = functools.partial(first_state, baseline, problem, optimizer, kl_weight)
    return Algorithm(init, explaining_shapes(update, problem))
