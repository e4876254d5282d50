"""What the searches share: candidates come a batch at a time, and the best so far is kept."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.errors import InputError
from jaxseq._support.trees import rows
from jaxseq.decoding import Trajectory
from jaxseq.problems import Problem
from jaxseq.types import Params, PyTree


class Progress(NamedTuple):
    """Where a search stands between two rounds."""

    tried: Array  # the number of candidates so far
    best: Trajectory
    carry: PyTree


class Search(NamedTuple):
    """A source of candidates, which can be stopped after any round.

    Attributes:
        batch_size: the candidates in a round.
        prepare: maps (params, instance, the first round's keys [batch]) to the first carry, and
            any one trajectory, of which only the shapes are used.
        propose: maps (params, instance, carry, keys [batch]) to the next carry, and trajectories
            [batch].
    """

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
        winner = best_of(candidates._replace(finished=candidates.finished & (numbers < samples)))
        better = winner.finished & (winner.score > progress.best.score)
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

    @staticmethod
    def _keys(key: Array, numbers: Array) -> Array:
        """A candidate's key follows from its number, so a longer search extends a shorter one."""
        return jax.vmap(jax.random.fold_in, (None, 0))(key, numbers)


def best_of(candidates: Trajectory) -> Trajectory:
    """The first of trajectories [batch] with the highest score, among those that ended."""
    return rows(candidates, jnp.argmax(jnp.where(candidates.finished, candidates.score, -jnp.inf)))


def check_selectable(problem: Problem) -> None:
    """Raises `InputError` if choosing by the problem's score would look at the answer."""
    if getattr(problem, "score_reads_answer", hasattr(problem, "targets")):
        raise InputError(
            f"the score of {type(problem).__name__} reads the answer, so no search may choose by "
            "it: use greedy or beam search with one model"
        )
    if not getattr(problem, "constrained", True):  # An output that is no tour may well be short.
        raise InputError("a search that chooses by score must be constrained")


def check_counts(samples: int, batch_size: int) -> None:
    """Raises `ValueError` unless there is something to search."""
    if min(samples, batch_size) < 1:
        raise ValueError(f"samples and batch_size must be at least 1, not {samples}, {batch_size}")
