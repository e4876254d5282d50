"""REINFORCE with a baseline: Algorithm 1 of Bello et al. (2016) when the baseline is a critic."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxseq._support.batching import default_chunk_size, mean_gradient
from jaxseq._support.trees import map_rows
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
from jaxseq.algorithms.dead_ends import samples_for
from jaxseq.algorithms.kl import log_ratios
from jaxseq.algorithms.likelihood import alarm, targets_of
from jaxseq.decoding import Chooser, Step, Trajectory, given, sample
from jaxseq.decoding.decoder import Decoder
from jaxseq.decoding.starts import first_choices, starting_with
from jaxseq.decoding.statistics import statistics_after
from jaxseq.networks.policy import Policy
from jaxseq.problems import Problem
from jaxseq.problems.examples import explaining_shapes
from jaxseq.rl import entropy, explained_variance, policy_gradient_loss, value_loss
from jaxseq.types import Metrics, Params, PyTree


def reinforce(
    policy: Policy,
    problem: Problem,
    optimizer: optax.GradientTransformation,
    baseline: Baseline,
    *,
    samples: int = 1,
    entropy_bonus: float | Array | optax.Schedule = 0.0,
    kl_weight: float | Array = 0.0,
    temperature: float | Array = 1.0,
    choose: Chooser = sample,
    forced_steps: Callable[[Array], Array | int] | None = None,
    multistart: bool = False,
    chunk_size: int | None = None,
) -> Algorithm:
    """Samples episodes, and makes those that beat the baseline more probable.

    Args:
        policy: the network to train.
        problem: the rules.
        optimizer: for the policy's weights. The baseline brings its own.
        baseline: predicts the returns.
        samples: episodes for each instance. They share its encoding, and their dropout. A
            problem with dead ends needs several to compare, and gets 8 in place of 1.
        entropy_bonus: the weight of the entropy, summed over an episode's steps, in the objective.
            It may be a function of the training step.
        kl_weight: the objective loses this much for each nat of KL divergence between the policy's
            episodes and those of the weights that `init` was given. The metric `kl` estimates it.
        temperature: of the sampling.
        choose: picks each action. With any but `sample` the gradient is biased: it is that of the
            policy's log-probabilities along the episodes that were chosen.
        forced_steps: maps the training step to how many first actions are `problem.targets`. Those
            are learned by log-likelihood, and only the rest by REINFORCE: MIXER (Ranzato et al.,
            2015).
        multistart: give each sample another first action, which is not learned. With
            `shared_baseline` and a sample for each action, that is POMO (Kwon et al., 2020).
        chunk_size: instances that a device differentiates at once. It sets speed and memory, not
            the gradient. The default suits the cache on a CPU, and is the whole batch elsewhere.

    Returns:
        An algorithm whose metrics are the mean `score`, the `entropy` of a step in nats, the
        `gradient_norm` before the optimiser clips it, the `baseline_loss`, and the baseline's
        `explained_variance` of the episodes' returns. A problem with dead ends adds the `feasible`
        share of the episodes, and `forced_steps` adds `forbidden_targets`, as in `supervised`.

    >>> import jax, optax
    >>> from jaxseq.algorithms import reinforce
    >>> from jaxseq import algorithms, networks, problems
    >>> policy, problem = networks.NearestNeighbour(), problems.WindowedTSP(4)
    >>> baseline, key = algorithms.leave_one_out_baseline(), jax.random.key(0)
    >>> algorithm = reinforce(policy, problem, optax.adam(1e-3), baseline, samples=4)
    >>> batch = jax.vmap(problem.generate)(jax.random.split(key, 2))
    >>> state, metrics = jax.jit(algorithm.update)(algorithm.init({}), batch, key)
    >>> int(state.step), bool(metrics["score"] < 0)
    (1, True)
    """
    check_fixed(samples=samples, multistart=multistart, chunk_size=chunk_size)
    samples = samples_for(problem, samples)
    if multistart and forced_steps:
        raise ValueError("multistart cannot go with forced_steps: both make the first choice")

    def record(step: Step) -> tuple[Array, Array, PyTree]:
        return entropy(step.log_probs), step.allowed, step.carry

    def loss(
        weights: tuple[Params, Params],
        example: tuple[PyTree, Array],
        forced: Array | int,
        bonus: float | Array,
        kept: BaselineState,
    ) -> tuple[Array, tuple[Metrics, PyTree]]:
        (params, baseline_params), (instance, key) = weights, example
        dropout_key = for_dropout(key)
        decoder, start = Decoder.begin(policy, params, problem, instance, temperature, dropout_key)

        def play(key: Array, first: Array | None) -> Trajectory:
            free = decoder.with_noise_drawn(start, choose, key)

            def mixed(key: Array | None, t: Array, log_probs: Array) -> Array:
                target = given(targets_of(problem, instance))
                return jnp.where(t < forced, target(key, t, log_probs), free(key, t, log_probs))

            chooser = mixed if forced_steps else free
            chooser = chooser if first is None else starting_with(first, chooser)
            return decoder.play_to_learn(start, chooser, key, None, record, samples)

        firsts = None
        if multistart:
            allowed = problem.observe(instance, problem.reset(instance))[1]
            firsts = first_choices(allowed, samples, for_dropout(dropout_key))
        played = map_rows(play, jax.random.split(key, samples), firsts)  # [samples, steps]
        entropies, kept = played.recorded[0], kept._replace(params=baseline_params)
        sampled = jnp.arange(played.actions.shape[1]) >= forced
        chosen = sampled.at[0].set(False) if multistart else sampled
        ratios = jnp.where(chosen, log_ratios(decoder, kept.reference, played), 0.0)
        costs = kl_weight * ratios if may_count(kl_weight) else 0.0
        returns, values = kept.predict(baseline, params, problem, instance, played, costs)

        advantages = jnp.where(sampled, returns - values, 1.0)
        advantages = advantages.at[:, 0].set(0) if multistart else advantages
        policy_loss = jax.vmap(policy_gradient_loss)(played.log_probs, advantages, played.mask)
        if may_count(bonus):
            policy_loss -= bonus * jnp.sum(entropies, axis=1)
        baseline_loss = jax.vmap(value_loss)(values, returns, played.mask & sampled)
        figures = {
            "score": played.score,
            "finished": played.finished,
            "alarm": alarm(played),
            "entropy": jnp.sum(entropies, axis=1) / jnp.maximum(jnp.sum(played.mask, axis=1), 1),
            "baseline_loss": baseline_loss,
            "kl": jnp.sum(ratios, axis=1),
            "value": values[:, 0],
            "return": returns[:, 0],
        }
        statistics = statistics_after(decoder, start, played.actions[0])
        return jnp.mean(policy_loss + baseline_loss), (figures, statistics)

    def update(state: TrainState, batch: PyTree, key: Array) -> tuple[TrainState, Metrics]:
        forced = forced_steps(state.step) if forced_steps else 0
        bonus = entropy_bonus(state.step) if callable(entropy_bonus) else entropy_bonus
        inputs = jax.eval_shape(jax.vmap(problem.inputs), batch)[1]
        kept = BaselineState(*state.extra)
        (gradient, baseline_gradient), (figures, statistics) = mean_gradient(
            functools.partial(loss, forced=forced, bonus=bonus, kept=kept),
            (state.params, kept.params),
            (batch, instance_keys(key, batch)),
            chunk_size or default_chunk_size(samples, inputs.shape[1]),
        )
        params, opt_state = descend(optimizer, gradient, state.params, state.opt_state, statistics)
        outcomes = figures["score"], figures["finished"]
        extra = kept.after(baseline, baseline_gradient, state, batch, *outcomes).packed()
        metrics = {
            "score": jnp.mean(figures["score"]),
            "entropy": jnp.mean(figures["entropy"]),
            "gradient_norm": optax.tree.norm(gradient),
            "baseline_loss": jnp.mean(figures["baseline_loss"]),
            "explained_variance": explained_variance(figures["value"], figures["return"]),
        }
        if forced_steps:
            metrics["forbidden_targets"] = jnp.max(figures["alarm"])
        if kept.reference is not None:
            metrics["kl"] = jnp.mean(figures["kl"])
        if kept.scale:
            metrics["feasible"] = jnp.mean(figures["finished"])
        return TrainState(state.step + 1, params, opt_state, extra), metrics

    init = functools.partial(first_state, baseline, problem, optimizer, kl_weight)
    return Algorithm(init, explaining_shapes(update, problem))
