"""`jaxseq generate`."""

import argparse
import dataclasses
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxseq._support.errors import InputError
from jaxseq.files.corpora import stream_lines, stream_sentences
from jaxseq.files.disk import STANDARD_INPUT, shown
from jaxseq.models.saving import load_model
from jaxseq.pretrained import Completer
from jaxseq.problems import Completion
from jaxseq.solver.options import read_wishes
from jaxseq.tasks.text.corrector import Corrector
from jaxseq.tasks.text.writer import load_writer

_PRETRAINED = "max_tokens", "prefix", "chat", "temperature", "seed"


def run(flags: argparse.Namespace) -> None:
    """Prints a line of UTF-8 for each line of the input, as the input arrives."""
    read_wishes(beam=flags.beam, length_bonus=flags.length_bonus)
    if flags.length_bonus and flags.beam == 1:
        raise InputError("the length bonus needs a beam of 2 or more")
    model, path = load_model(flags.model, code=flags.code), flags.input or STANDARD_INPUT
    given = {name: x for name in _PRETRAINED if (x := getattr(flags, name)) is not None}
    search = flags.beam, flags.length_bonus
    blocks: Iterator[list[str]]
    if isinstance(model.problem, Completion):
        blocks = _completed(flags, model, path, given)
    elif given:
        raise InputError(f"--{next(iter(given)).replace('_', '-')} is for a pretrained model")
    elif isinstance(writer := load_writer(flags.model, *search, model), Corrector):
        blocks = writer.document(_shorter(stream_lines(path, flags.encoding)))
    else:
        sentences = _checked(stream_sentences(path, flags.encoding), path, writer.most_words)
        blocks = map(writer.lines, _shorter(sentences))
    for written in blocks:
        sys.stdout.buffer.write("".join(f"{line}\n" for line in written).encode())
        sys.stdout.flush()


def _completed(
    flags: argparse.Namespace, model: Any, path: Path, given: dict[str, Any]
) -> Iterator[list[str]]:
    """An output's own line breaks become spaces."""
    sampling = {name: given.pop(name) for name in ("temperature", "seed") if name in given}
    read_wishes(**sampling)
    if list(sampling) == ["seed"]:
        raise InputError("--seed needs --temperature")
    if given.get("max_tokens", 1) < 1:
        raise InputError("--max-tokens must be at least 1")
    model = model._replace(problem=dataclasses.replace(model.problem, **given))
    complete = Completer(model, flags.beam, flags.length_bonus, **sampling)
    for lines in _shorter(stream_sentences(path, flags.encoding)):
        try:
            yield [" ".join(filter(None, text.splitlines())) for text in complete(lines)]
        except InputError as error:
            raise InputError(f"{shown(path)}, {error}") from None
    if complete.cut:
        limit = f"reached the limit of {model.problem.max_tokens} tokens; see --max-tokens"
        print(f"{complete.cut:,} of {complete.count:,} outputs {limit}", file=sys.stderr)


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
