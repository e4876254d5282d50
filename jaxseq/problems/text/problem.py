"""One sequence of tokens in, another out: spelling correction and translation."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq._support.errors import InputError
from jaxseq._support.shapes import check_each, check_shapes
from jaxseq.metrics.prefixes import EditScore, PrefixScore
from jaxseq.types import PyTree


class TextPair(NamedTuple):
    """One instance, or with a first axis added, a batch. Tokens count from 1, and -1 pads the end.

    Attributes:
        source: [n]
        reference: [m]. Decoding does not depend on it.
    """

    source: Array
    reference: Array


def stack_texts(
    sources: Sequence[Sequence[int]], references: Sequence[Sequence[int]] | None = None
) -> TextPair:
    """Makes a padded batch from lists of tokens. Decoding needs no references.

    >>> from jaxseq.problems import stack_texts
    >>> stack_texts([[4, 2], [7]]).source.tolist()
    [[4, 2], [7, -1]]
    """
    references = [()] * len(sources) if references is None else references
    if len(references) != len(sources):
        raise InputError(f"there are {len(sources)} sources, but {len(references)} references")
    check_each("source [n], reference [m]", list(zip(sources, references, strict=True)))
    return TextPair(_stacked(sources), _stacked(references))


def bucket_texts(
    sources: Sequence[Sequence[int]], references: Sequence[Sequence[int]], buckets: int
) -> list[TextPair]:
    """Like `stack_texts`, in at most `buckets` groups by length, for `bucketed_batches`.

    It starts with a group for each length, and merges the neighbours that need least padding.
    """

    def length(pair: tuple[Sequence[int], Sequence[int]]) -> int:
        return max(map(len, pair))

    pairs = sorted(zip(sources, references, strict=True), key=length)
    groups = [list(group) for _, group in itertools.groupby(pairs, length)]
    while len(groups) > buckets:
        padding = [len(a) * (length(b[-1]) - length(a[-1])) for a, b in itertools.pairwise(groups)]
        first = padding.index(min(padding))
        groups[first : first + 2] = [groups[first] + groups[first + 1]]
    return [stack_texts(*zip(*group, strict=True)) for group in groups]


def corrupt(
    key: Array, pair: TextPair, noise: float, vocabulary_size: int, any_token: bool = False
) -> TextPair:
    """Replaces each token of the source, with chance `noise`, by a random one from 2 up.

    That may be the same token again. Token 1 is kept for what a vocabulary does not know. With
    `any_token`, as in Bahdanau et al.'s code, 1 is drawn too, and so is 0, which changes nothing.
    """
    where_key, what_key = jax.random.split(key)
    hit = (jax.random.uniform(where_key, pair.source.shape) < noise) & (pair.source >= 0)
    lowest = 0 if any_token else 2
    drawn = jax.random.randint(what_key, hit.shape, lowest, vocabulary_size, pair.source.dtype)
    return pair._replace(source=jnp.where(hit & (drawn > 0), drawn, pair.source))


class Draft(NamedTuple):
    """The state of a text episode."""

    tokens: Array  # [steps], those written so far, then -1
    length: Array
    ended: Array  # whether the end token has come
    kept: PyTree  # by the score


@dataclasses.dataclass(frozen=True)
class Text:
    """Write tokens, and then the end token, which is 0. An instance is a `TextPair`.

    Attributes:
        vocabulary_size: of the output, with the end token.
        reward: scores the output against the reference. It is not saved with a model.
        length_ratio: an output may be this many times as long as the padded source, and 3 more.
        cut: for training only, and not saved. If set, an episode stops this many tokens past the
            reference's length (3 in Bahdanau et al., 2016); `length_ratio` plays no part.
    """

    vocabulary_size: int
    reward: PrefixScore = dataclasses.field(default_factory=EditScore, metadata={"saved": False})
    length_ratio: float = 1.5
    cut: int | None = dataclasses.field(default=None, metadata={"saved": False})
    END: ClassVar[int] = 0

    def example(self) -> TextPair:
        """A blank instance, from which `init_params` can take its shapes."""
        return TextPair(jnp.full(1, -1), jnp.full(1, -1))

    def inputs(self, instance: TextPair) -> tuple[Array, Array]:
        """The source and the end token [n + 1], and their mask."""
        tokens = with_end(instance.source, Text.END)
        return tokens, tokens >= 0

    def critic_inputs(self, instance: TextPair) -> tuple[Array, Array]:
        """The reference and the end token [m + 1], and their mask."""
        tokens = self.targets(instance)
        return tokens, tokens >= 0

    def targets(self, instance: TextPair) -> Array:
        """The reference, the end token, then -1: [m + 1]."""
        return with_end(instance.reference, Text.END)

    def max_steps(self, instance: TextPair) -> int:
        """The longest output, and the end token."""
        if self.cut is not None:
            return len(instance.reference) + self.cut + 1
        return math.ceil(self.length_ratio * len(instance.source)) + 4

    def reset(self, instance: TextPair) -> Draft:
        """The empty output."""
        blank = jnp.full(self.max_steps(instance), -1, jnp.int32)
        return Draft(blank, jnp.int32(0), jnp.bool_(False), self.reward.begin(instance.reference))

    def observe(self, instance: TextPair, state: Draft) -> tuple[None, Array]:
        """No view, and every token [vocabulary_size] until the end."""
        going = ~state.ended
        if self.cut is not None:
            going &= state.length < jnp.sum(instance.reference >= 0) + max(self.cut, 1)
        return None, jnp.full(self.vocabulary_size, going)

    def step(self, instance: TextPair, state: Draft, action: Array) -> Draft:
        """Appends a token, or ends."""
        written = Draft(
            tokens=jnp.where(jnp.arange(len(state.tokens)) == state.length, action, state.tokens),
            length=state.length + 1,
            ended=state.ended,
            kept=self.reward.extend(instance.reference, state.kept, action),
        )
        ending, ended = action == self.END, state._replace(ended=jnp.bool_(True))
        return jax.tree.map(lambda a, b: jnp.where(ending, a, b), ended, written)

    def score(self, instance: TextPair, state: Draft) -> Array:
        """The reward's value for the tokens so far. The end token adds nothing."""
        return self.reward.value(instance.reference, state.kept)

    def solution(self, instance: TextPair, state: Draft) -> Array:
        """The tokens [steps] without the end token, then -1."""
        return state.tokens


def with_end(tokens: Array, end: int) -> Array:
    """Maps tokens [n] to [n + 1], with `end` before their padding."""
    check_shapes("tokens [n]", tokens)
    places = jnp.arange(len(tokens) + 1)
    return jnp.where(places == jnp.sum(tokens >= 0), end, jnp.append(tokens, -1))


def padded(sequences: Sequence[Sequence[int]], length: int = 1) -> np.ndarray:
    """[sequences, at least `length`], with -1 after each."""
    rows = np.full((len(sequences), max(length, *map(len, sequences))), -1, np.int32)
    for row, tokens in zip(rows, sequences, strict=True):
        row[: len(tokens)] = tokens
    return rows


def _stacked(sequences: Sequence[Sequence[int]]) -> Array:
    for tokens in sequences:
        if min(tokens, default=1) < 1:
            raise ValueError(f"tokens count from 1, since 0 is the end token: found {min(tokens)}")
    return jnp.asarray(padded(sequences))
