"""`jaxseq generate`."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from jaxseq._support.errors import InputError
from jaxseq.files.corpora import stream_lines, stream_sentences
from jaxseq.files.disk import STANDARD_INPUT, shown
from jaxseq.solver.options import read_wishes
from jaxseq.tasks.text.corrector import Corrector
from jaxseq.tasks.text.writer import load_writer


def run(flags: argparse.Namespace) -> None:
    """Prints a line of UTF-8 for each line of the input, as the input arrives."""
    read_wishes(beam=flags.beam, length_bonus=flags.length_bonus)
    if flags.length_bonus and flags.beam == 1:
        raise InputError("the length bonus needs a beam of 2 or more")
    writer = load_writer(flags.model, flags.beam, flags.length_bonus, flags.code)
    path = flags.input or STANDARD_INPUT
    blocks: Iterator[list[str]]
    if isinstance(writer, Corrector):
        blocks = writer.document(_shorter(stream_lines(path, flags.encoding)))
    else:
        sentences = _checked(stream_sentences(path, flags.encoding), path, writer.most_words)
        blocks = map(writer.lines, _shorter(sentences))
    for written in blocks:
        sys.stdout.buffer.write("".join(f"{line}\n" for line in written).encode())
        sys.stdout.flush()


def _shorter(blocks: Iterator[list[str]]) -> Iterator[list[str]]:
    """The same lines in blocks so short that the first are soon printed."""
    return (lines[i : i + 256] for lines in blocks for i in range(0, len(lines), 256))


def _checked(blocks: Iterator[list[str]], path: Path, most_words: float) -> Iterator[list[str]]:
    count = 0
    for lines in blocks:
        for number, line in enumerate(lines, count + 1):
            if len(line.split()) > most_words:
                where = f"{shown(path)}, line {number}"
                raise InputError(f"{where}: over the limit of {most_words} words")
        count += len(lines)
        yield lines
