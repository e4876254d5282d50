"""Algorithm 1 of Bahdanau et al. (2016): an actor, a critic of every action, and delayed copies."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxseq import rl
from jaxseq._support.batching import default_chunk_size, mean_gradient
from jaxseq.algorithms.algorithm import (
    Algorithm,
    TrainState,
    check_fixed,
    descend,
    for_dropout,
    instance_keys,
    may_count,
)
from jaxseq.algorithms.dead_ends import ScoreRange, rewards_of
from jaxseq.algorithms.kl import divergence, reference_for
from jaxseq.algorithms.likelihood import alarm, teacher_forced
from jaxseq.algorithms.q_critic import QCritic
from jaxseq.decoding import Trajectory, replay, running_statistics, sample
from jaxseq.decoding.decoder import Decoder, at_last_step
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.problems.examples import explaining_shapes
from jaxseq.types import Metrics, Params, PyTree


class CriticState(NamedTuple):
    """The `extra` of `q_actor_critic`'s state."""

    params: Params
    opt_state: optax.OptState
    delayed_actor: Params
    delayed_critic: Params
    score_range: ScoreRange | None = None  # If the problem has dead ends.
    reference: Params | None = None  # For a KL penalty.


def q_actor_critic(
    actor: Policy,
    problem: Problem,
    optimizer: optax.GradientTransformation | None,
    critic: QCritic,
    critic_params: Params,
    critic_optimizer: optax.GradientTransformation,
    *,
    actor_delay_rate: float | Array = 1e-3,
    critic_delay_rate: float | Array = 1e-3,
    variance_weight: float | Array = 1e-3,
    shaping: bool = True,
    all_actions: bool = True,
    likelihood_weight: float | Array = 0.0,
    kl_weight: float | Array = 0.0,
    chunk_size: int | None = None,
) -> Algorithm:
    """Fits the critic to the delayed actor's samples, and moves the actor towards its values.

    Args:
        actor: the network to train.
        problem: the rules.
        optimizer: for the actor's weights. None keeps them fixed, which pre-trains the critic.
        critic: its network, and what it reads.
        critic_params: from `critic.init`, or `state.extra.params` of an earlier phase.
        critic_optimizer: for those.
        actor_delay_rate: how fast the copy that samples follows the actor; 1 for no delay.
        critic_delay_rate: likewise for the copy of the critic that gives the targets.
        variance_weight: λ, of the variance penalty.
        shaping: reward each step with its change in the score. Otherwise the last gets it all.
        all_actions: the gradient of Proposition 1. Otherwise it is REINFORCE with the critic as
            the baseline, which is unbiased only with an `actor_delay_rate` of 1.
        likelihood_weight: of the log-likelihood of `problem.targets`; 0.1 in the paper's AC+LL.
        kl_weight: as in `reinforce`. Each step's divergence is exact: the actor pays for the
            present one, and the critic's values include those to come.
        chunk_size: as in `reinforce`.

    Returns:
        An algorithm whose metrics are the samples' mean `score`; for one step, the `entropy` and
        the critic's squared `td_error`; and the `gradient_norm` and `critic_gradient_norm`. A
        problem with dead ends adds the `feasible` share of the samples, and a `likelihood_weight`
        adds `forbidden_targets`, as in `supervised`.
    """
    check_fixed(shaping=shaping, all_actions=all_actions, chunk_size=chunk_size)

    def loss(
        weights: tuple[Params, Params], example: tuple[PyTree, Array], delayed: CriticState
    ) -> tuple[Array, tuple[Metrics, PyTree]]:
        (params, critic_params), (instance, key) = weights, example
        dropout_key = None if optimizer is None else for_dropout(key)
        sampler, start = Decoder.begin(
            actor, delayed.delayed_actor, problem, instance, 1.0, dropout_key
        )
        played = sampler.play(
            start, sample, key, None, lambda step: (step.log_probs, step.allowed, step.carry)
        )
        sampled_from, allowed, carries = played.recorded
        actions, mask = played.actions, played.mask
        rewards = rewards_of(delayed.score_range, played)
        rewards = rewards if shaping else at_last_step(jnp.sum(rewards), mask)

        def distributions(params: Params) -> Trajectory:
            return replay(
                actor, params, problem, instance, actions,
                record=lambda step: step.log_probs, dropout_key=dropout_key,
            )  # fmt: skip

        if delayed.reference is not None:
            first = distributions(delayed.reference).recorded
            strayed = divergence(sampled_from, first)
            rewards -= kl_weight * jnp.append(strayed[1:], 0.0)

        seen = problem, instance, actions, carries, sampler.memory
        delayed_values = critic.values(delayed.delayed_critic, *seen)
        targets = rl.critic_targets(rewards, sampled_from, delayed_values, mask)
        values = critic.values(critic_params, *seen)
        errors = jnp.where(mask, values[jnp.arange(len(mask)), actions] - targets, 0.0)
        total = jnp.sum(errors**2) + variance_weight * jnp.sum(rl.variance_penalty(values, allowed))

        steps = jnp.maximum(jnp.sum(mask), 1)
        figures = {
            "score": played.score,
            "entropy": jnp.sum(rl.entropy(sampled_from)) / steps,
            "td_error": jnp.sum(errors**2) / steps,
        }
        if delayed.score_range:
            figures["feasible"] = played.finished

        if optimizer is not None:
            now = distributions(params)
            if delayed.reference is not None:
                total += kl_weight * jnp.sum(divergence(now.recorded, first))
                figures["kl"] = jnp.sum(strayed)
            if all_actions:
                total += rl.all_actions_loss(now.recorded, values, mask)
            else:
                expected = rl.expected_values(now.recorded, values)
                advantages = rl.discounted_returns(rewards) - expected
                total += rl.policy_gradient_loss(now.log_probs, advantages, mask)
            if may_count(likelihood_weight):
                forced = teacher_forced(actor, params, problem, instance, dropout_key)
                total -= likelihood_weight * jnp.sum(forced.log_probs)
                figures["forbidden_targets"] = alarm(forced)

        statistics = running_statistics(actor, params, problem, instance, actions, dropout_key)
        return total, (figures, statistics)

    def init(params: Params) -> TrainState:
        opt_state = critic_optimizer.init(critic_params)
        kept = ScoreRange.of(problem), reference_for(params, kl_weight) if optimizer else None
        extra = CriticState(critic_params, opt_state, params, critic_params, *kept)
        return TrainState(jnp.int32(0), params, optimizer.init(params) if optimizer else (), extra)

    def update(state: TrainState, batch: PyTree, key: Array) -> tuple[TrainState, Metrics]:
        params, opt_state, extra = state.params, state.opt_state, state.extra
        (gradient, critic_gradient), (figures, statistics) = mean_gradient(
            lambda weights, example: loss(weights, example, extra),
            (params, extra.params),
            (batch, instance_keys(key, batch)),
            chunk_size or default_chunk_size(),
        )
        if optimizer is not None:
            params, opt_state = descend(optimizer, gradient, params, opt_state, statistics)
        moved = descend(critic_optimizer, critic_gradient, extra.params, extra.opt_state)
        if scale := extra.score_range:
            scale = scale.including(figures["score"], figures["feasible"])
        extra = CriticState(
            *moved,
            delayed_actor=rl.polyak_update(extra.delayed_actor, params, actor_delay_rate),
            delayed_critic=rl.polyak_update(extra.delayed_critic, moved[0], critic_delay_rate),
            score_range=scale,
            reference=extra.reference,
        )
        metrics = jax.tree.map(jnp.mean, figures) | {
            "gradient_norm": optax.tree.norm(gradient),
            "critic_gradient_norm": optax.tree.norm(critic_gradient),
        }
        return TrainState(state.step + 1, params, opt_state, extra), metrics

    return Algorithm(init, explaining_shapes(update, problem))
