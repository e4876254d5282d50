"""What an episode is worth to an algorithm, where the problem has dead ends.

A fixed penalty would be too small for one problem's scores, and drown those of another. So the
scores of solutions are put on a scale of their own, and every dead end lies below it.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from jaxseq.decoding.engine import Trajectory, at_last_step
from jaxseq.problems.problem import Problem, ProblemWithDeadEnds, offers

_LIMIT = 2.0  # Of a solution's worth, whose score may lie outside the range seen so far.
_DEAD_END = -3.0  # At the last step. One at the first step is worth twice as much below 0.
_FORGETTING = 0.01  # How far the range shrinks towards each batch's.


class ScoreRange(NamedTuple):
    """The lowest and highest score of recent solutions. Before the first, `low` is over `high`."""

    low: Array
    high: Array

    @classmethod
    def of(cls, problem: Problem) -> Self | None:
        """The empty range; or None for a problem without dead ends, which needs none."""
        return cls(jnp.ones(()), jnp.zeros(())) if offers(problem, ProblemWithDeadEnds) else None

    def including(self, scores: Array, finished: Array) -> Self:
        """The range after a batch of episodes, of any shape."""
        low = jnp.min(scores, where=finished, initial=jnp.inf)
        high = jnp.max(scores, where=finished, initial=-jnp.inf)
        rate = jnp.where(self.low > self.high, 1.0, _FORGETTING)
        low = jnp.minimum(low, (1 - rate) * self.low + rate * low)
        high = jnp.maximum(high, (1 - rate) * self.high + rate * high)
        found = jnp.any(finished)
        return type(self)(jnp.where(found, low, self.low), jnp.where(found, high, self.high))


def worth(scale: ScoreRange | None, played: Trajectory) -> Array:
    """What an episode counts as. Without a range, that is its score.

    Solutions run from -1 to 1 over the range. A dead end is worth less the sooner it comes, which
    shows the way while no episode is a solution yet.
    """
    if scale is None:
        return played.score
    middle, radius = (scale.high + scale.low) / 2, (scale.high - scale.low) / 2
    solution = (played.score - middle) / jnp.where(radius > 0, radius, jnp.inf)
    dead_end = _DEAD_END * (2 - jnp.mean(played.mask))
    return jnp.where(played.finished, jnp.clip(solution, -_LIMIT, _LIMIT), dead_end)


def rewards_of(scale: ScoreRange | None, played: Trajectory) -> Array:
    """The rewards [steps] to learn from. With a range, the last step earns the episode's worth."""
    return played.rewards if scale is None else at_last_step(worth(scale, played), played.mask)
