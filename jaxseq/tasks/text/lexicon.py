"""What a corrector knows of the language: words, and how often they and their pairs occur."""

import collections
import dataclasses
import functools
import io
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from jaxseq._support.errors import InputError
from jaxseq.files.npz import read_npz
from jaxseq.files.writing import write_file
from jaxseq.tasks.text.words import Word, words_of

FORMAT, FILE_NAME = 1, "lexicon.npz"
_ARRAYS = ("format", "words", "counts", "capitals", "listed", "pair_steps", "pair_counts")
_COMMON = 20  # A word that is in no dictionary is known once the corpus has it so often.
_FAR_COMMONER = 30
_EDIT_COST = 5  # In the ranking of near words, as a logarithm of their count.
_BLOCK = 512  # Typed words that are compared with the known ones at once.


@dataclasses.dataclass(frozen=True, eq=False)
class Lexicon:
    """All its words are in lower case, and "" stands for the edge of a phrase.

    Attributes:
        counts: of each word in the corpus.
        capitals: how many of those began with a capital.
        listed: the words of the dictionary.
        pairs: the counts of two words in a row. One that occurred only once is left out.
    """

    counts: collections.Counter[str]
    capitals: collections.Counter[str]
    listed: frozenset[str]
    pairs: collections.Counter[tuple[str, str]]

    @classmethod
    def from_lines(cls, corpus: Iterable[str], dictionary: Iterable[str] = ()) -> Self:
        """Counts the words of a corpus. A dictionary has a word on each line."""
        counts, capitals = collections.Counter[str](), collections.Counter[str]()
        pairs = collections.Counter[tuple[str, str]]()
        for words in map(words_of, corpus):
            counts.update(x.text.lower() for x in words)
            capitals.update(x.text.lower() for x in words if x.text[0].isupper())
            pairs.update((x.before.lower(), x.text.lower()) for x in words)
            pairs.update((x.text.lower(), "") for x in words if not x.after)
        counts[""] = sum(count for (first, _), count in pairs.items() if not first)
        listed = frozenset(x.text.lower() for line in dictionary for x in words_of(line))
        repeated = collections.Counter({pair: n for pair, n in pairs.items() if n > 1})
        return cls(counts, capitals, listed, repeated)._without_errors()

    def _without_errors(self) -> Self:
        """A corpus has its own typos: unknown words, one edit from a word that is far commoner."""
        unknown = [x for x, n in self.counts.items() if n > self.capitals[x] and not self.knows(x)]
        errors = {
            word
            for word, near in self.near([x for x in unknown if len(x) > 1], 2).items()
            for other in near
            if OSA.distance(word, other) == 1
            and self.counts[other] >= _FAR_COMMONER * self.counts[word]
        }
        counts, capitals = (
            collections.Counter({word: n for word, n in counter.items() if word not in errors})
            for counter in (self.counts, self.capitals)
        )
        pairs = collections.Counter({x: n for x, n in self.pairs.items() if errors.isdisjoint(x)})
        return type(self)(counts, capitals, self.listed, pairs)

    def knows(self, word: str) -> bool:
        """Whether a word in lower case is surely one."""
        return word in self.listed or self.counts[word] >= _COMMON

    def doubts(self, word: Word) -> bool:
        """Whether a word may be a typing error. No other is ever changed."""
        return word.editable and not self.knows(word.text.lower())

    def near(self, typed: Sequence[str], most: int) -> dict[str, list[str]]:
        """For each word, the likeliest known ones that a few edits reach, or pairs of them.

        A swap is one edit. A word of up to 3 letters gets one, of up to 7 two, and then three.
        """
        found = {}
        for length, alike in itertools.groupby(sorted(set(typed), key=len), len):
            reach, words = min(1 + length // 4, 3), list(alike)
            known = [x for x in self._known if abs(len(x) - length) <= reach]
            rarity = -np.log([self.counts[x] + 0.5 for x in known])
            for block in (words[i : i + _BLOCK] for i in range(0, len(words), _BLOCK)):
                table = process.cdist(
                    block, known, scorer=OSA.distance, score_cutoff=reach, dtype=np.uint8
                )
                for word, edits in zip(block, table, strict=True):
                    within = np.flatnonzero(edits <= reach)
                    ranked = within[np.argsort(_EDIT_COST * edits[within] + rarity[within])]
                    others = [known[i] for i in ranked[: most + 1] if edits[i]]
                    found[word] = (self._as_two_words(word) + others)[:most]
        return found

    def _as_two_words(self, word: str) -> list[str]:
        halves = max(
            ((word[:i], word[i:]) for i in range(1, len(word))), key=self.pairs.__getitem__
        )
        return [" ".join(halves)] if self.pairs[halves] else []

    @functools.cached_property
    def _known(self) -> list[str]:
        return sorted(filter(self.knows, {*self.listed, *self.counts} - {""}))


def save_lexicon(directory: Path, lexicon: Lexicon) -> None:
    """Writes `lexicon.npz` into a model's folder. A pair is the step from the key before."""
    words = sorted({*lexicon.listed, *lexicon.counts})
    place = {word: number for number, word in enumerate(words)}
    pairs = sorted((place[a] * len(words) + place[b], n) for (a, b), n in lexicon.pairs.items())
    keys, pair_counts = np.array(pairs, np.int64).reshape(-1, 2).T
    arrays: list[Any] = [
        FORMAT,
        np.frombuffer("\n".join(words).encode(), np.uint8),
        *(np.array([x[word] for word in words]) for x in (lexicon.counts, lexicon.capitals)),
        np.array([word in lexicon.listed for word in words]),
        np.diff(keys, prepend=0),
        pair_counts,
    ]
    np.savez_compressed(packed := io.BytesIO(), **dict(zip(_ARRAYS, arrays, strict=True)))
    write_file(directory / FILE_NAME, packed.getvalue())


def load_lexicon(directory: Path) -> Lexicon:
    """Reads `lexicon.npz` from a model's folder."""
    path = directory / FILE_NAME
    found, text, counts, capitals, listed, steps, pair_counts = read_npz(path, _ARRAYS)
    if found.tolist() != FORMAT:
        raise InputError(f"{path}: format {found} is unknown; this jaxseq reads format {FORMAT}")

    def counter(keys: Iterable, numbers: np.ndarray) -> collections.Counter:
        return collections.Counter(dict(zip(keys, numbers.tolist(), strict=True)))

    try:
        words = np.array(text.tobytes().decode().split("\n"), object)
        firsts, seconds = np.divmod(np.cumsum(steps), len(words))
        pairs = counter(zip(words[firsts], words[seconds], strict=True), pair_counts)
        return Lexicon(
            counter(words, counts), counter(words, capitals), frozenset(words[listed]), pairs
        )
    except (IndexError, ValueError) as error:
        raise InputError(f"{path}: the file is damaged: {error}") from None
