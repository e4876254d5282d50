"""Between text and tokens, and `text.json`, which keeps that beside a model."""

import collections
import dataclasses
import functools
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from jaxseq._support.errors import InputError
from jaxseq.files.disk import read_json
from jaxseq.files.writing import write_json

FORMAT, FILE_NAME = 1, "text.json"
UNKNOWN_WORD = "<unk>"


def normalised(line: str) -> str:
    """In lower case, with accents composed, and one plain space between words."""
    return " ".join(unicodedata.normalize("NFC", line).lower().split())


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """Numbers words or characters from 2. Token 0 is the end, and 1 is anything unknown.

    Attributes:
        symbols: in the order of their tokens.
        words: whether they are words, which spaces separate, or characters.
    """

    symbols: tuple[str, ...]
    words: bool
    UNKNOWN: ClassVar[int] = 1

    @classmethod
    def from_lines(
        cls, lines: Iterable[str], words: bool, min_count: int = 1, max_size: int | None = None
    ) -> Self:
        """The symbols seen at least `min_count` times, the commonest first."""
        counts = collections.Counter(s for line in lines for s in cls((), words).split(line))
        del counts[UNKNOWN_WORD]  # Some corpora have marked their rare words already.
        common = counts.most_common(None if max_size is None else max_size - 2)
        return cls(tuple(symbol for symbol, count in common if count >= min_count), words)

    @property
    def size(self) -> int:
        """The number of tokens, with the end and the unknown one."""
        return len(self.symbols) + 2

    def split(self, line: str) -> list[str]:
        """A line's words or characters, once it is normalised."""
        return normalised(line).split() if self.words else list(normalised(line))

    def encode(self, symbols: Iterable[str]) -> list[int]:
        """The tokens of what `split` gave."""
        return [self._tokens.get(symbol, self.UNKNOWN) for symbol in symbols]

    def decode(self, tokens: Iterable[int]) -> str:
        """The text of tokens from 1. An unknown word is `<unk>`, and an unknown character `�`."""
        unknown, gap = (UNKNOWN_WORD, " ") if self.words else ("\ufffd", "")
        return gap.join(self.symbols[token - 2] if token > 1 else unknown for token in tokens)

    @functools.cached_property
    def _tokens(self) -> dict[str, int]:
        return {symbol: token for token, symbol in enumerate(self.symbols, 2)}


class TextTask(NamedTuple):
    """What a text model needs beside its weights.

    Attributes:
        source: the vocabulary that it reads.
        target: the one that it writes.
        data: the corpus that it was trained on, which holds its test set; "" for the toy one.
        languages: for translation, the suffixes of the source's and the target's files.
        length: for spelling, the characters that a line was cut to.
        noise: for spelling, the chance that a character was replaced.
        authors_protocol: for spelling, the noise and the error rate are those of the authors' code.
    """

    source: Vocabulary
    target: Vocabulary
    data: str = ""
    languages: tuple[str, ...] = ()
    length: int = 0
    noise: float = 0.0
    authors_protocol: bool = False


def save_text_task(directory: Path, task: TextTask) -> None:
    """Writes `text.json` into a model's folder."""
    sides = {side: dataclasses.asdict(getattr(task, side)) for side in ("source", "target")}
    write_json(directory / FILE_NAME, {"format": FORMAT, **task._asdict(), **sides})


def load_text_task(directory: Path) -> TextTask:
    """Reads `text.json` from a model's folder."""
    saved = read_json(path := directory / FILE_NAME)
    if (found := saved.get("format")) != FORMAT:
        raise InputError(f"{path}: format {found!r} is unknown; this jaxseq reads format {FORMAT}")
    try:
        source, target = (
            Vocabulary(tuple(map(str, saved[side]["symbols"])), bool(saved[side]["words"]))
            for side in ("source", "target")
        )
        data, languages = str(saved["data"]), tuple(map(str, saved["languages"]))
        spelling = int(saved["length"]), float(saved["noise"]), bool(saved.get("authors_protocol"))
        return TextTask(source, target, data, languages, *spelling)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: the file is damaged: {error!r}") from None
