"""Corrects lines of English word by word, and leaves all else in them as it came."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxseq._support.trees import rows
from jaxseq.models.saving import Model
from jaxseq.search.programs import Program, decode_batch
from jaxseq.tasks.text.doubts import Doubt, doubts_of, stack_doubts
from jaxseq.tasks.text.lexicon import Lexicon
from jaxseq.tasks.text.words import Word, rewritten, words_of

_BLOCK = 64  # Words in a call, so that one program serves every input.
_MOST_STRANGE = 0.25  # The share of a line's words that may stay unknown if it is to be English.
_FENCE = re.compile(r"\s*(`{3,}[^`]*$|~{3})")  # Opens or closes a block of code in Markdown.
_AS_MEANT = re.compile(
    r"`[^`]+`"  # Code in a sentence.
    r"|^\s.*(?:\w[(\[]|=|[{}]).*"  # An indented line of code.
    r"|\b[A-Za-z]+in['\u2019](?!\w)"  # A dropped g, as in nothin'.
)

Chooser = Callable[[Sequence[Doubt]], list[str]]


class Corrector(NamedTuple):
    """A lexicon, which raises doubts and proposes spellings, and what chooses among those."""

    lexicon: Lexicon
    choose: Chooser

    def lines(self, lines: Sequence[str]) -> list[str]:
        """Each line with the chosen spelling for each doubtful word."""
        words = [words_of(_AS_MEANT.sub(lambda x: "#" * len(x[0]), line)) for line in lines]
        doubted = [list(filter(self.lexicon.doubts, own)) for own in words]
        doubts = doubts_of(self.lexicon, [(word, "") for own in doubted for word in own])
        spellings = iter(self.choose(doubts))
        chosen = [[(word, next(spellings)) for word in own] for own in doubted]
        return list(map(_corrected_line, lines, words, chosen))

    def document(self, blocks: Iterable[Sequence[str]]) -> Iterator[list[str]]:
        """Corrects one text, which comes in blocks of lines, except between fences of code."""
        fenced = False
        for lines in blocks:
            prose = []
            for line in lines:
                fenced ^= bool(_FENCE.match(line))
                prose.append("" if fenced else line)
            yield [new or old for old, new in zip(lines, self.lines(prose), strict=True)]


def _corrected_line(line: str, words: list[Word], chosen: list[tuple[Word, str]]) -> str:
    """A line stays if many of its lower-case words have no correction: it is not English."""
    strange = sum(word.text == spelling for word, spelling in chosen)
    if strange > max(1, _MOST_STRANGE * sum(word.text.islower() for word in words)):
        return line
    return rewritten(line, [(word, new) for word, new in chosen if new != word.text.lower()])


def by_model(model: Model, lexicon: Lexicon) -> Chooser:
    """The choice of a model for `Typos`."""
    program = Program(model.policy, model.problem)

    def choose(doubts: Sequence[Doubt]) -> list[str]:
        spellings = []
        for block in (doubts[i : i + _BLOCK] for i in range(0, len(doubts), _BLOCK)):
            batch = rows(stack_doubts(lexicon, block), np.arange(_BLOCK) % len(block))
            chosen = np.asarray(decode_batch(program, model.params, batch)[0])[:, 0]
            spellings += [doubt.spellings[i] for doubt, i in zip(block, chosen, strict=False)]
        return spellings

    return choose
