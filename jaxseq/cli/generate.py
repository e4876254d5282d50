"""`jaxseq generate`."""

import argparse
import contextlib
import io
import sys
from typing import cast

from jaxseq._support.console import use_all_cores
from jaxseq._support.errors import InputError
from jaxseq.files.corpora import stream_lines
from jaxseq.files.disk import naming
from jaxseq.tasks.text.writer import MAX_WORDS, Writer


def run(flags: argparse.Namespace) -> None:
    """Prints a line of UTF-8 for each line of the input, as the input arrives."""
    use_all_cores()
    writer, count = Writer.load(flags.model, flags.beam, flags.length_bonus), 0
    name, file = str(flags.input or "standard input"), cast(io.BufferedIOBase, sys.stdin.buffer)
    with contextlib.ExitStack() as stack:
        if flags.input:
            with naming(flags.input):
                file = stack.enter_context(flags.input.open("rb"))
        for lines in stream_lines(file, name):
            for number, line in enumerate([] if writer.task.length else lines, count + 1):
                if len(line.split()) > MAX_WORDS:
                    raise InputError(f"{name}, line {number}: over the limit of {MAX_WORDS} words")
            count += len(lines)
            sys.stdout.buffer.write("".join(f"{line}\n" for line in writer.lines(lines)).encode())
            sys.stdout.flush()
