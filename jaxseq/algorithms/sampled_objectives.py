"""PPO, GRPO, minimum risk training and self-improvement: four losses on sampled episodes.

Their metrics are the mean `score`, the `entropy` of a step, the `gradient_norm`, and for a problem
with dead ends, the `feasible` share. The arguments that are not described are those of `reinforce`.
"""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxseq.algorithms.algorithm import Algorithm, may_count
from jaxseq.algorithms.baselines import Baseline, shared_baseline
from jaxseq.algorithms.dead_ends import IN_IMITATION
from jaxseq.algorithms.replaying import Sampled, replaying
from jaxseq.networks import Policy
from jaxseq.problems.problem import Problem, offers
from jaxseq.rl import clipped_surrogate_loss, expected_risk

_LARGEST_GAP = 20.0  # Between two log-probabilities, in a power of e.


def ppo(
    policy: Policy,
    problem: Problem,
    optimizer: optax.GradientTransformation,
    baseline: Baseline,
    *,
    samples: int = 1,
    epochs: int = 3,
    clip: float | Array = 0.2,
    kl_weight: float | Array = 0.0,
    chunk_size: int | None = None,
) -> Algorithm:
    """Proximal policy optimisation (Schulman et al., 2017), with any baseline's advantages.

    Args:
        epochs: steps of the optimiser on each batch, all of which its schedule counts.
        clip: a choice stops being reinforced once its probability has changed by this share.

    >>> import jax, optax
    >>> from jaxseq.algorithms import moving_average_baseline, ppo
    >>> from jaxseq import networks, problems
    >>> policy, problem = networks.NearestNeighbour(), problems.WindowedTSP(4)
    >>> algorithm = ppo(policy, problem, optax.adam(1e-3), moving_average_baseline())
    >>> batch = jax.vmap(problem.generate)(jax.random.split(key := jax.random.key(0), 2))
    >>> sorted(jax.eval_shape(algorithm.update, algorithm.init({}), batch, key)[1])
    ['entropy', 'gradient_norm', 'score']
    """

    def objective(drawn: Sampled, log_probs: Array) -> Array:
        loss = jax.vmap(clipped_surrogate_loss, (0, 0, 0, 0, None))
        return jnp.mean(loss(log_probs, drawn.log_probs, drawn.advantages, drawn.mask, clip))

    parts = policy, problem, optimizer, baseline
    return replaying(*parts, objective, samples, chunk_size, kl_weight, epochs)


def grpo(
    policy: Policy,
    problem: Problem,
    optimizer: optax.GradientTransformation,
    *,
    samples: int = 8,
    epochs: int = 2,
    clip: float | Array = 0.2,
    kl_weight: float | Array = 0.0,
    chunk_size: int | None = None,
) -> Algorithm:
    """Group relative policy optimisation (Shao et al., 2024).

    It is `ppo` on returns that are standardised within one instance's samples, with each episode's
    loss divided by its length. As in that paper, the KL penalty is a term of each step's loss and
    not of the reward, so `kl_weight` is in units of the returns' spread.
    """
    _check_several(samples)

    def objective(drawn: Sampled, log_probs: Array) -> Array:
        # The second term keeps rounding from counting, where all the samples earn the same.
        spread = jnp.std(drawn.returns[:, 0]) + 1e-4 * jnp.abs(drawn.returns[0, 0]) + 1e-12
        lengths = jnp.maximum(jnp.sum(drawn.mask, axis=1, keepdims=True), 1)
        advantages = drawn.advantages / spread / lengths
        loss = jax.vmap(clipped_surrogate_loss, (0, 0, 0, 0, None))
        losses = loss(log_probs, drawn.log_probs, advantages, drawn.mask, clip)
        if may_count(kl_weight):
            gaps = jnp.minimum(drawn.log_probs - drawn.log_ratios - log_probs, _LARGEST_GAP)
            losses += kl_weight * jnp.sum((jnp.expm1(gaps) - gaps) / lengths, axis=1)
        return jnp.mean(losses)

    parts = policy, problem, optimizer, shared_baseline()
    return replaying(*parts, objective, samples, chunk_size, kl_weight, epochs, kl_in_reward=False)


def minimum_risk(
    policy: Policy,
    problem: Problem,
    optimizer: optax.GradientTransformation,
    *,
    samples: int = 8,
    sharpness: float | Array = 0.005,
    kl_weight: float | Array = 0.0,
    chunk_size: int | None = None,
) -> Algorithm:
    """Minimum risk training (Shen et al., 2016): the expected cost among the distinct samples.

    As in that paper, the reference is among them. That is the `targets` of a problem which has no
    `generate`, unless they are only an end token or do not make a `finished` episode.

    Args:
        sharpness: alpha, the power of the probabilities before they are renormalised.
    """
    _check_several(samples)
    taught = offers(problem, "targets") and not offers(problem, "generate")

    def objective(drawn: Sampled, log_probs: Array) -> Array:
        same = jnp.all(drawn.actions[:, None] == drawn.actions, axis=2)
        counted = ~jnp.any(jnp.tril(same, -1), axis=1)
        if taught:
            usable = drawn.finished[-1] & (jnp.sum(drawn.mask[-1]) > 1)
            counted = counted.at[-1].set(counted[-1] & usable)
        return expected_risk(jnp.sum(log_probs, axis=1), -drawn.returns[:, 0], counted, sharpness)

    parts = policy, problem, optimizer, shared_baseline()
    return replaying(*parts, objective, samples, chunk_size, kl_weight, with_targets=taught)


def self_improvement(
    policy: Policy,
    problem: Problem,
    optimizer: optax.GradientTransformation,
    *,
    samples: int = 16,
    kl_weight: float | Array = 0.0,
    chunk_size: int | None = None,
) -> Algorithm:
    """Imitates the best of each instance's samples (Pirnay and Grimm, 2024).

    The samples are independent and come from the policy as it is. The paper draws them without
    replacement, from the best weights so far.

    Imitation alone never learns what a dead end costs. So if the problem has them, they are made
    less probable as in `reinforce`, and the best solution counts by its lead over the others.
    """
    _check_several(samples)

    def objective(_: Sampled, log_probs: Array) -> Array:
        return -jnp.sum(log_probs)

    def with_dead_ends(drawn: Sampled, log_probs: Array) -> Array:
        worths, likelihoods = drawn.worths, jnp.sum(log_probs, axis=1)
        best, penalties = jnp.argmax(worths), jnp.where(drawn.finished, 0.0, worths)
        imitation = jnp.maximum(worths[best], 0) * likelihoods[best]
        return -imitation - jnp.mean((penalties - jnp.mean(penalties)) * likelihoods)

    parts = policy, problem, optimizer, shared_baseline()
    if offers(problem, "feasible"):
        return replaying(
            *parts, with_dead_ends, samples, chunk_size, kl_weight, wanted=IN_IMITATION
        )
    return replaying(*parts, objective, samples, chunk_size, kl_weight, only_best=True)


def _check_several(samples: int) -> None:
    if isinstance(samples, int) and samples < 2:
        raise ValueError(f"samples must be at least 2, since they are compared, not {samples}")
