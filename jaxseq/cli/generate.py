"""`jaxseq generate`."""

import argparse
import sys

from jaxseq._support.errors import InputError
from jaxseq.files.corpora import stream_sentences
from jaxseq.files.disk import STANDARD_INPUT, shown
from jaxseq.solver.options import read_wishes
from jaxseq.tasks.text.writer import load_writer


def run(flags: argparse.Namespace) -> None:
    """Prints a line of UTF-8 for each line of the input, as the input arrives."""
    read_wishes(beam=flags.beam, length_bonus=flags.length_bonus)
    if flags.length_bonus and flags.beam == 1:
        raise InputError("the length bonus needs a beam of 2 or more")
    writer, count = load_writer(flags.model, flags.beam, flags.length_bonus, flags.code), 0
    path = flags.input or STANDARD_INPUT
    for lines in stream_sentences(path, flags.encoding):
        for number, line in enumerate(lines, count + 1):
            if len(line.split()) > writer.most_words:
                where = f"{shown(path)}, line {number}"
                raise InputError(f"{where}: over the limit of {writer.most_words} words")
        count += len(lines)
        for start in range(0, len(lines), 256):
            written = writer.lines(lines[start : start + 256])
            sys.stdout.buffer.write("".join(f"{line}\n" for line in written).encode())
            sys.stdout.flush()
