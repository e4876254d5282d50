"""What the searches share: candidates come a batch at a time, and the best so far is kept."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.errors import InputError
from jaxseq._support.trees import rows
from jaxseq.decoding import Trajectory
from jaxseq.problems.problem import Problem, offers, traits_of
from jaxseq.types import Params, PyTree


class Progress(NamedTuple):
    """Where a search stands between two rounds."""

    tried: Array  # the number of candidates so far
    best: Trajectory
    carry: PyTree


class Rounds(NamedTuple):
    """A source of candidates, which can be stopped after any round.

    Attributes:
        problem: the rules.
        batch_size: the candidates in a round.
        prepare: maps (params, instance, the first round's keys [batch]) to the first carry, and
            any one trajectory, of which only the shapes are used.
        propose: maps (params, instance, carry, keys [batch]) to the next carry, and trajectories
            [batch].
    """

    problem: Problem
    batch_size: int
    prepare: Callable[[Params, PyTree, Array], tuple[PyTree, Trajectory]]
    propose: Callable[[Params, PyTree, PyTree, Array], tuple[PyTree, Trajectory]]

    def begin(self, params: Params, instance: PyTree, key: Array) -> Progress:
        """No candidate yet: the best is a blank that is not `finished`, with a score of -inf."""
        keys = self._keys(key, jnp.arange(self.batch_size))
        carry, example = self.prepare(params, instance, keys)
        blank = jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), example)
        return Progress(jnp.int32(0), blank._replace(score=blank.score - jnp.inf), carry)

    def advance(
        self, progress: Progress, params: Params, instance: PyTree, key: Array, samples: int | Array
    ) -> Progress:
        """One round. Candidates after the first `samples` of the whole search do not count."""
        numbers = progress.tried + jnp.arange(self.batch_size, dtype=jnp.int32)
        carry, candidates = self.propose(params, instance, progress.carry, self._keys(key, numbers))
        # Without dead ends, an episode that is not finished was cut short, and is no candidate.
        counted = candidates.finished | offers(self.problem, "feasible")
        counted &= numbers < samples
        scores = jnp.where(counted, candidates.score, -jnp.inf)
        winner = best_of(candidates._replace(finished=candidates.finished & counted, score=scores))
        level = winner.finished == progress.best.finished
        better = jnp.where(level, winner.score > progress.best.score, winner.finished)
        best = jax.tree.map(lambda new, old: jnp.where(better, new, old), winner, progress.best)
        return Progress(jnp.minimum(numbers[-1] + 1, jnp.int32(samples)), best, carry)

    def advance_to(
        self, progress: Progress, params: Params, instance: PyTree, key: Array, samples: int | Array
    ) -> Progress:
        """As many rounds as it takes to have tried `samples` candidates in all."""
        return jax.lax.while_loop(
            lambda progress: progress.tried < samples,
            lambda progress: self.advance(progress, params, instance, key, samples),
            progress,
        )

    def with_curve(
        self, params: Params, instance: PyTree, key: Array, samples: int
    ) -> tuple[Trajectory, Array]:
        """A whole search: its best, and the best score of a solution after each round."""

        def advance(progress: Progress, _: None) -> tuple[Progress, Array]:
            progress = self.advance(progress, params, instance, key, samples)
            return progress, jnp.where(progress.best.finished, progress.best.score, -jnp.inf)

        start = self.begin(params, instance, key)
        end, curve = jax.lax.scan(advance, start, length=-(-samples // self.batch_size))
        return end.best, curve

    @staticmethod
    def _keys(key: Array, numbers: Array) -> Array:
        """A candidate's key follows from its number, so a longer search extends a shorter one."""
        return jax.vmap(jax.random.fold_in, (None, 0))(key, numbers)


def best_of(candidates: Trajectory) -> Trajectory:
    """The first of trajectories [batch] with the highest score: a finished one, if there is any."""
    return rows(candidates, best_index(candidates.finished, candidates.score))


def best_index(feasibility: Array, scores: Array) -> Array:
    """Where the score [batch] is highest, among those with the highest feasibility [batch]."""
    scores = jnp.maximum(scores, jnp.finfo(jnp.result_type(scores, float)).min)
    return jnp.argmax(jnp.where(feasibility == jnp.max(feasibility), scores, -jnp.inf))


def score_objection(problem: Problem) -> str | None:
    """Why choosing by the problem's score would cheat or mislead; None if a search may."""
    reads_answer = traits_of(problem).score_reads_answer
    if offers(problem, "targets") if reads_answer is None else reads_answer:
        return (
            f"the score of {type(problem).__name__} reads the answer, so no search may choose by "
            "it: use greedy or beam search with one model"
        )
    return problem.score_caveat() if offers(problem, "score_caveat") else None


def check_selectable(problem: Problem) -> None:
    """Raises `InputError` if there is a `score_objection`."""
    if objection := score_objection(problem):
        raise InputError(objection)


def check_counts(samples: int, batch_size: int) -> None:
    """Raises `ValueError` unless there is something to search."""
    if min(samples, batch_size) < 1:
        raise ValueError(f"samples and batch_size must be at least 1, not {samples}, {batch_size}")
