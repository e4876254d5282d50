"""Lines of text in, a model's lines out."""

import dataclasses
import math
import re
import string
from collections.abc import Iterator, Sequence
from pathlib import Path

import jax
import numpy as np
from rapidfuzz.distance import Levenshtein

from jaxseq._support.batching import batch_mesh
from jaxseq._support.errors import InputError
from jaxseq.files.vocabulary import TextTask, load_text_task, normalised
from jaxseq.models.saving import Model, load_model, model_folder
from jaxseq.networks import Seq2SeqGRU
from jaxseq.problems import Text, TextPair, Typos
from jaxseq.search.programs import Program, decode_batch, likeliest_beam
from jaxseq.tasks.text.corrector import Corrector, by_model
from jaxseq.tasks.text.lexicon import load_lexicon

MAX_WORDS = 512  # In a line to translate.
_NOISY = re.compile(r"(?=.{5})[a-z]+\d[a-z]+")


@dataclasses.dataclass(frozen=True)
class Writer:
    """A text model, and how it is decoded.

    Attributes:
        beam: the beam's width; 1 is greedy search.
        length_bonus: is added to a beam's log-probability for each token.
    """

    model: Model
    task: TextTask
    beam: int = 1
    length_bonus: float = 0.0

    @property
    def most_words(self) -> float:
        """In a line."""
        return math.inf if self.task.length else MAX_WORDS

    def lines(self, lines: Sequence[str]) -> list[str]:
        """One line for each, which is empty for an empty one."""
        source, target = self.task.source, self.task.target
        if not self.task.length:
            sources = [source.encode(source.split(line)) for line in lines]
            return [target.decode(tokens) for tokens in self.tokens(sources)]
        pieces = [list(_pieces(normalised(line), self.task.length)) for line in lines]
        outputs = iter(self.tokens([source.encode(shown) for p in pieces for shown, _ in p]))

        def corrected(shown: str, piece: str) -> str:
            """Noise only replaces characters, so what the model inserts or drops is not taken."""
            read, written, fixed = source.encode(shown), next(outputs), list(shown)
            for edit in Levenshtein.editops(read, written):
                old, new = edit.src_pos, edit.dest_pos
                if edit.tag == "replace" and source.UNKNOWN not in (read[old], written[new]):
                    letter = target.decode([written[new]])
                    fixed[old] = fixed[old] if letter.isdigit() else letter
            return "".join(fixed[: len(piece)])

        spelt = ("".join(corrected(*piece) for piece in line) for line in pieces)
        return [self._restored(*pair) for pair in zip(lines, spelt, strict=True)]

    def _restored(self, line: str, spelt: str) -> str:
        """Puts back, as they came and with their spaces, the words that the model cannot spell.

        Those are figures, and words with a character that it does not know. One digit inside a
        word is taken for noise.
        """
        source, start, letters = self.task.source, 0, list(f"{spelt} ")
        for word in line.split():
            end = start + len(shown := normalised(word))
            core = shown.strip(string.punctuation)
            figure = any(map(str.isdigit, core)) and not _NOISY.fullmatch(core)
            if figure or source.UNKNOWN in source.encode(core):
                letters[start:end] = [word, *[""] * (end - start - 1)]
                letters[start - 1] = letters[end] = " "
            start = end + 1
        return "".join(letters[:-1])

    def tokens(self, sources: Sequence[Sequence[int]]) -> list[list[int]]:
        """Each source's output, cut off if it never ends. Few shapes are compiled."""
        (policy, params, problem), outputs = self.model, dict[int, list[int]]()
        program = Program(
            policy, problem, likeliest_beam, self.beam, length_bonus=self.length_bonus
        )
        lengths = {row: padded_length(self.task, x) for row, x in enumerate(sources) if x}
        for length in set(lengths.values()):
            members = [row for row in lengths if lengths[row] == length]
            for block in (members[i : i + 64] for i in range(0, len(members), 64)):
                filled = np.resize(block, 4 if len(block) <= 4 else 64)
                batch = padded_sources([sources[row] for row in filled], length)
                with jax.set_mesh(batch_mesh()):
                    written = np.asarray(decode_batch(program, params, batch)[0])
                outputs |= {row: x[x >= 0].tolist() for row, x in zip(block, written, strict=False)}
        return [outputs.get(row, []) for row in range(len(sources))]


def load_writer(
    directory: Path, beam: int = 1, length_bonus: float = 0.0, model: Model | None = None
) -> Writer | Corrector:
    """Reads a model's or a run's folder. A corrector makes one choice, so no beam changes it."""
    model, folder = model or load_model(directory), model_folder(directory)
    if isinstance(model.problem, Typos):
        return Corrector(lexicon := load_lexicon(folder), by_model(model, lexicon))
    if not isinstance(model.problem, Text):
        raise InputError(f"{directory}: this model is not for text; use jaxseq solve")
    return Writer(model, load_vocabularies(folder, model), beam, length_bonus)


def load_vocabularies(folder: Path, model: Model) -> TextTask:
    """The vocabularies in a model's `text.json`, checked against its network."""
    task, policy = load_text_task(folder), model.policy
    sizes = task.source.size, task.target.size
    if isinstance(policy, Seq2SeqGRU) and sizes != (policy.input_size, policy.output_size):
        raise InputError(f"{folder}: the vocabularies in text.json do not fit the network")
    return task


def padded_length(task: TextTask, source: Sequence[int]) -> int:
    """One of a few lengths, so that few programs are compiled."""
    return task.length or max(16, 1 << (len(source) - 1).bit_length())


def padded_sources(sources: Sequence[Sequence[int]], length: int) -> TextPair:
    """A batch to decode, whose references are blank."""
    batch = np.full((len(sources), length), -1, np.int32)
    for padded, source in zip(batch, sources, strict=True):
        padded[: len(source)] = source
    return TextPair(batch, np.full((len(sources), 3), -1, np.int32))  # type: ignore[arg-type]


def _pieces(line: str, length: int) -> Iterator[tuple[str, str]]:
    """Cuts a line at spaces where it can. Yields what the model is shown, and the piece in it.

    The model has only seen text of its own length. So it is shown what follows the piece too, and
    after the end of the line, the line again.
    """
    start, endless = 0, f"{line} " * (2 + length // (len(line) + 1))
    while start < len(line):
        shown = endless[start : start + length]
        size = len(line) - start if start + length >= len(line) else shown.rfind(" ") + 1 or length
        yield shown, shown[:size]
        start += size
