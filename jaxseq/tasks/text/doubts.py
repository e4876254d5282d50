"""Doubtful words, each with the spellings that it may stand for, as instances of `Typos`."""

import random
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA, Levenshtein

from jaxseq.problems.text.typos import COLUMNS, FACTS, SPELLINGS, Spellings
from jaxseq.tasks.text.lexicon import Lexicon
from jaxseq.tasks.text.mistyping import mistyped
from jaxseq.tasks.text.words import Word, untokenised, words_of

_PADDING, _GAP = "#", "_"
_SYMBOLS = bytes.maketrans(b"#_' abcdefghijklmnopqrstuvwxyz", bytes(range(30)))


class Doubt(NamedTuple):
    """A word; its spellings in lower case, the typed one first; and what was meant, if known."""

    word: Word
    spellings: list[str]
    meant: str = ""


def doubts_of(lexicon: Lexicon, typed: Sequence[tuple[Word, str]]) -> list[Doubt]:
    """Finds the spellings for words, each of which comes with what was meant."""
    near = lexicon.near([word.text.lower() for word, _ in typed], SPELLINGS - 1)
    return [Doubt(x, [x.text.lower(), *near[x.text.lower()]], meant) for x, meant in typed]


def practice(
    lexicon: Lexicon, lines: Iterable[str], rate: float, seed: int, counted: bool = False
) -> list[Doubt]:
    """The doubts that clean lines raise once they are mistyped at a rate: errors, and rare words.

    `counted` says that the lexicon has counted these lines. A word that occurs only there is then
    doubted too, since other texts have many such words that no dictionary lists.
    """
    rng = random.Random(seed)
    typed = (x for line in lines for x in mistyped(words_of(untokenised(line)), rate, rng))

    def is_doubted(word: Word, meant: str) -> bool:
        if counted and not lexicon.counts[meant.partition(" ")[0]]:  # A typo of the corpus's own.
            return False
        is_rare = counted and word.editable and word.text == meant and lexicon.counts[meant] == 1
        return is_rare or lexicon.doubts(word)

    return doubts_of(lexicon, [pair for pair in typed if is_doubted(*pair)])


def stack_doubts(lexicon: Lexicon, doubts: Sequence[Doubt], counted: bool = False) -> Spellings:
    """A batch. With `counted`, each word's own occurrence is taken out of the lexicon's counts."""
    letters = np.zeros((len(doubts), SPELLINGS, COLUMNS, 2), np.int8)
    facts = np.zeros((len(doubts), SPELLINGS, FACTS), np.float16)
    edits = np.zeros((len(doubts), SPELLINGS), np.int8)
    for row, (word, spellings, meant) in enumerate(doubts):
        used = row, slice(len(spellings))
        aligned = "".join(_aligned(spellings[0], x) for x in spellings).encode().translate(_SYMBOLS)
        letters[used] = np.frombuffer(aligned, np.int8).reshape(-1, 2, COLUMNS).swapaxes(1, 2)
        numbers = [_facts(lexicon, word, x, own=counted and x == meant) for x in spellings]
        facts[used] = np.log1p(numbers) / 2
        edits[used] = [OSA.distance(x, meant) for x in spellings]
    return Spellings(letters, facts, edits)  # type: ignore[arg-type]


def _aligned(typed: str, spelling: str) -> str:
    """The two words, each in COLUMNS characters, with a gap where the other has a letter more."""
    above, below = list(typed), list(spelling)
    for edit in reversed(list(Levenshtein.editops(typed, spelling))):
        if edit.tag == "insert":
            above.insert(edit.src_pos, _GAP)
        elif edit.tag == "delete":
            below.insert(edit.dest_pos, _GAP)
    return "".join("".join(x[:COLUMNS]).ljust(COLUMNS, _PADDING) for x in (above, below))


def _facts(lexicon: Lexicon, word: Word, spelling: str, own: bool) -> list[int]:
    """FACTS counts and flags. `own` says that the counts include this very occurrence."""

    def pair(first: str, second: str) -> int:
        others = lexicon.pairs[first, second] - own
        return others if others > 1 else 0

    typed, before, after = word.text.lower(), word.before.lower(), word.after.lower()
    first, _, last = spelling.partition(" ")
    capital = word.text[0].isupper()
    count = pair(first, last) if last else max(lexicon.counts[spelling] - own, 0)
    counts = [
        count,
        max(lexicon.capitals[spelling] - (own and capital), 0),
        pair(before, first),
        pair(last or first, after),
        lexicon.counts[before],
        lexicon.counts[after],
        len(typed),
    ]
    flags = [
        spelling == typed,
        bool(last),
        capital,
        word.before[:1].isupper(),
        word.after[:1].isupper(),
        word.start < 3,  # Near the start of a line, a capital says little.
    ]
    return [*counts, *(6 * flag for flag in flags), 6 ** OSA.distance(typed, spelling)]
