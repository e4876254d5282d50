"""What an episode is worth to an algorithm, where the problem has dead ends.

Too small a penalty leaves dead ends, and too large a one drowns the objective. So the penalty is a
Lagrange multiplier, in the units of the score: it starts at the spread of the solutions' scores,
rises while too few episodes are solutions, and falls otherwise. It is also the unit of worth, so
neither the origin nor the unit of the score matters.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.decoding.decoder import Trajectory, at_last_step
from jaxseq.problems.problem import Problem, offers

# The share of sampled episodes that should be solutions. The greedy one is safer than a sample,
# though less so in imitation, which has no `surprise_bonus`. A search needs only one.
IN_TRAINING, IN_IMITATION, IN_SEARCH = 0.94, 0.97, 0.5
_RATE = 0.003  # The most that the penalty's logarithm moves in a step.
_LEAST = 2.0  # Penalty, in deviations of the scores that are compared with each other.
_MOST = 8.0  # In deviations of a batch's scores, since some instances may have no solution.
_FORGETTING = 0.1  # How far the middle moves towards each batch's.
_GROUP = 8
_CURIOSITY, _CURIOUS_STEPS = 0.05, 7  # Worth of a nat of surprise. Longer episodes get less.
_WORST, _BEST = -0.95, 2.0  # Of a solution's worth. Every dead end is at or below -1.


class ScoreRange(NamedTuple):
    """The usual score of a solution, less and plus the penalty. At first, `low` is over `high`."""

    low: Array
    high: Array

    @classmethod
    def of(cls, problem: Problem) -> Self | None:
        """The empty range; or None for a problem without dead ends, which needs none."""
        return cls(jnp.ones(()), jnp.zeros(())) if offers(problem, "feasible") else None

    @property
    def middle(self) -> Array:
        return (self.high + self.low) / 2

    @property
    def penalty(self) -> Array:
        return jnp.maximum(self.high - self.low, 0) / 2

    def around(self, scores: Array, finished: Array) -> Self:
        """For one instance's episodes [samples], which are compared with each other."""
        middle = _mean(scores, finished)
        return type(self)(middle - self.penalty, middle + self.penalty)

    def including(self, scores: Array, finished: Array, wanted: float = IN_TRAINING) -> Self:
        """The range after a batch of episodes, [episodes] or [instances, samples]."""
        mean = _mean(scores, finished)
        middle = jnp.where(self.low > self.high, mean, self.middle)
        compared_with = _mean(scores, finished, axis=1)[:, None] if scores.ndim == 2 else middle

        shortfall = jnp.clip((wanted - jnp.mean(finished)) / (1 - wanted), -1, 1)
        most = jnp.maximum(_MOST * _deviation(scores - mean, finished), self.penalty)
        penalty = jnp.minimum(self.penalty * jnp.exp(_RATE * shortfall), most)
        penalty = jnp.maximum(penalty, _LEAST * _deviation(scores - compared_with, finished))

        middle += _FORGETTING * (mean - middle)
        found = jnp.any(finished)
        low, high = middle - penalty, middle + penalty
        return type(self)(jnp.where(found, low, self.low), jnp.where(found, high, self.high))


def samples_for(problem: Problem, samples: int) -> int:
    """How many episodes to draw of an instance. With dead ends, a lone one becomes a group.

    A dead end has no score, so only the instance's other episodes can say what it has lost.
    """
    return _GROUP if samples == 1 and offers(problem, "feasible") else samples


def worth(scale: ScoreRange | None, played: Trajectory) -> Array:
    """What an episode counts as. Without a range, that is its score.

    A usual solution is worth 0, and a dead end -1 at the last step. It is worth less the sooner it
    comes, down to -2, which shows the way while no episode is a solution yet.
    """
    if scale is None:
        return played.score
    solution = (played.score - scale.middle) / jnp.where(scale.penalty > 0, scale.penalty, jnp.inf)
    dead_end = jnp.mean(played.mask) - 2
    return jnp.where(played.finished, jnp.clip(solution, _WORST, _BEST), dead_end)


def rewards_of(scale: ScoreRange | None, played: Trajectory) -> Array:
    """The rewards [steps] to learn from. With a range, the last step earns the episode's worth."""
    return played.rewards if scale is None else at_last_step(worth(scale, played), played.mask)


def surprise_bonus(played: Trajectory) -> Array:
    """Rewards [steps] for unlikely choices, which keep up the policy's entropy.

    Without them it settles on the first safe habit that it finds, and never tries a better one.
    """
    log_probs = jax.lax.stop_gradient(jnp.where(played.forbidden, 0.0, played.log_probs))
    return -_CURIOSITY * min(1, _CURIOUS_STEPS / len(log_probs)) * log_probs


def _mean(values: Array, finished: Array, axis: int | None = None) -> Array:
    """Over the solutions; 0 if there is none."""
    return jnp.sum(values, axis, where=finished) / jnp.maximum(jnp.sum(finished, axis), 1)


def _deviation(differences: Array, finished: Array) -> Array:
    """Their root mean square over the solutions, with no square that could overflow."""
    largest = jnp.max(jnp.abs(differences), where=finished, initial=0.0)
    shares = differences / jnp.where(largest > 0, largest, 1.0)
    return largest * jnp.sqrt(_mean(shares**2, finished))
