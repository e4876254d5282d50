"""The words of a line as people type it, and which of them a corrector may touch."""

import itertools
import re
from typing import NamedTuple

_SHORTEST, _LONGEST = 3, 20
_APOSTROPHES = "'\u2019"
# Letters, perhaps joined by dashes, between quotes and stops: no figure, address, path or code.
_PROSE = re.compile(
    r"""(?<!\S)[(\["'\u201c\u2018*]*"""
    r"""([A-Za-z][A-Za-z'\u2019]*(?:[-\u2013\u2014]+[A-Za-z][A-Za-z'\u2019]*)*)"""
    r"""[)\]"\u201d.,;:!?\u2026*]*['\u2019]?(?!\S)"""
)
_WORD = re.compile(rf"(?<![A-Za-z{_APOSTROPHES}])[A-Za-z]+(?:[{_APOSTROPHES}](?!s\b)[A-Za-z]+)?")
_SPLIT_CONTRACTION = re.compile(r"(?<=[A-Za-z]) '(?=(s|t|re|ve|ll|d|m)\b)")


class Word(NamedTuple):
    """A word without its `'s`, where it starts in its line, and the words that stand next to it.

    A neighbour is "" across punctuation, a figure or the end of the line.
    """

    text: str
    start: int = 0
    before: str = ""
    after: str = ""

    @property
    def editable(self) -> bool:
        """False for an abbreviation, a name such as iPhone, and a very short or long word."""
        return _SHORTEST <= len(self.text) <= _LONGEST and self.text[1:].islower()


def words_of(line: str) -> list[Word]:
    """The words in a line that consist of plain English letters."""
    found = [word for x in _PROSE.finditer(line) for word in _WORD.finditer(line, *x.span(1))]
    texts = [word[0].replace("\u2019", "'") for word in found]
    joined = [line[a.end() : b.start()] in (" ", "-") for a, b in itertools.pairwise(found)]
    befores = ["", *(text * near for text, near in zip(texts, joined, strict=False))]
    afters = [*(text * near for text, near in zip(texts[1:], joined, strict=True)), ""]
    return list(map(Word, texts, (word.start() for word in found), befores, afters))


def rewritten(line: str, changes: list[tuple[Word, str]]) -> str:
    """Puts a spelling in place of each of some words, given in order, and keeps their capitals."""
    for word, spelling in reversed(changes):
        if word.text[0].isupper() or spelling.startswith(("i'", "i ")):
            spelling = spelling[0].upper() + spelling[1:]
        if "\u2019" in line:
            spelling = spelling.replace("'", "\u2019")
        line = line[: word.start] + spelling + line[word.start + len(word.text) :]
    return line


def untokenised(line: str) -> str:
    """Joins the contractions that a corpus has split, as in `didn 't`."""
    return _SPLIT_CONTRACTION.sub("'", line)
