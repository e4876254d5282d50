"""Scores of a growing sequence against a reference, on the device.

A sequence is an array of tokens, then -1 as padding. One more token costs O(reference).
"""

import dataclasses
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.types import PyTree


class PrefixScore(Protocol):
    """Write one as a frozen dataclass with pure methods. `reference` is [m]."""

    def begin(self, reference: Array) -> PyTree:
        """What is kept of the empty prefix."""

    def extend(self, reference: Array, kept: Any, token: Array) -> PyTree:
        """What is kept after one more token."""

    def value(self, reference: Array, kept: Any) -> Array:
        """The prefix's score, a float scalar; higher is better."""


def prefix_scores(score: PrefixScore, output: Array, reference: Array) -> Array:
    """The scores [n + 1] of all prefixes of `output` [n], from the empty one, in one pass.

    >>> import jax.numpy as jnp
    >>> from jaxseq.metrics import EditScore, prefix_scores
    >>> prefix_scores(EditScore(), jnp.array([1, 3]), jnp.array([1, 2])).tolist()
    [-2.0, -1.0, -1.0]
    """
    check_shapes("output [n], reference [m]", output, reference)

    def extend(kept: PyTree, token: Array) -> tuple[PyTree, Array]:
        longer = score.extend(reference, kept, token)
        kept = jax.tree.map(lambda new, old: jnp.where(token >= 0, new, old), longer, kept)
        return kept, score.value(reference, kept)

    empty = score.begin(reference)
    return jnp.append(score.value(reference, empty), jax.lax.scan(extend, empty, output)[1])


@dataclasses.dataclass(frozen=True)
class EditScore:
    """Minus the Levenshtein distance to the whole reference."""

    def begin(self, reference: Array) -> Array:
        """The distance [m + 1] to each prefix of the reference."""
        return jnp.arange(len(reference) + 1, dtype=jnp.int32)

    def extend(self, reference: Array, kept: Array, token: Array) -> Array:
        """The table's next row. Its chain of insertions is a running minimum, and needs no loop."""
        replaced = kept[:-1] + (reference != token)
        row = jnp.append(kept[0] + 1, jnp.minimum(kept[1:] + 1, replaced))
        places = self.begin(reference)
        return jax.lax.cummin(row - places) + places

    def value(self, reference: Array, kept: Array) -> Array:
        """Reads the row at the reference's length."""
        return -kept[jnp.sum(reference >= 0)].astype(float)


class _Matches(NamedTuple):
    length: Array
    runs: Array  # [m], how many last tokens of the output equal those that end at each place
    used: Array  # [orders, m], whether the n-gram that ends there has been matched


@dataclasses.dataclass(frozen=True)
class BleuScore:
    """Sentence BLEU, from 0 to 1, times the reference's length (Bahdanau et al., 2016).

    Attributes:
        smoothing: is added to the matches and the count of every order of n-gram.
        unknown: a token that never matches, or -1 for none.
        orders: the longest n-gram.
    """

    smoothing: float = 1.0
    unknown: int = -1
    orders: int = 4

    def begin(self, reference: Array) -> _Matches:
        """Nothing matched."""
        runs = jnp.zeros(len(reference), jnp.int32)
        return _Matches(jnp.int32(0), runs, jnp.zeros((self.orders, len(reference)), bool))

    def extend(self, reference: Array, kept: _Matches, token: Array) -> _Matches:
        """Each new n-gram takes its first free copy in the reference, which clips the counts."""
        same = (reference == token) & (token != self.unknown)
        runs = jnp.where(same, jnp.pad(kept.runs, (1, 0))[:-1] + 1, 0)
        free = (runs > jnp.arange(self.orders)[:, None]) & ~kept.used
        first = free & (jnp.arange(len(runs)) == jnp.argmax(free, axis=1, keepdims=True))
        return _Matches(kept.length + 1, runs, kept.used | first)

    def value(self, reference: Array, kept: _Matches) -> Array:
        """0 for the empty prefix, and without smoothing, if any order has no match."""
        wanted = jnp.sum(reference >= 0)
        matches = jnp.sum(kept.used, axis=1) + self.smoothing
        counts = jnp.maximum(kept.length - jnp.arange(self.orders), 0) + self.smoothing
        precision = jnp.prod(matches / jnp.where(counts > 0, counts, 1)) ** (1 / self.orders)
        brevity = jnp.exp(jnp.minimum(1 - wanted / jnp.maximum(kept.length, 1), 0))
        return jnp.where(kept.length > 0, wanted * brevity * precision, 0.0)
