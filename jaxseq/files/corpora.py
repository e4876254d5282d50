"""Text with a sentence on each line: one side for spelling, two for translation."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxseq._support.errors import InputError
from jaxseq.files.disk import STANDARD_INPUT, naming, read_chunks, shown
from jaxseq.files.text import read_lines
from jaxseq.files.toy_corpus import toy_pairs
from jaxseq.files.vocabulary import normalised

_UTF8 = "utf-8-sig"
MAX_LINE = 1_000_000  # Characters.
_SPLIT_NAMES = ("train(ing)?", "val(id(ation)?)?|dev(el|elopment)?", "test(ing)?")
_NOTES = re.compile("readme|licen[cs]e", re.I)

Pairs = list[tuple[str, str]]


class Splits(NamedTuple):
    """Three lists of (source, reference). For spelling, both are the clean line."""

    train: Pairs
    validation: Pairs
    test: Pairs


def stream_lines(path: Path, encoding: str | None = None) -> Iterator[list[str]]:
    """Yields blocks of lines, empty ones too. Among LFs, every CR stays in its line.

    Standard input is UTF-8 unless its `encoding` is named, so that lines come as they are typed.
    """
    encoding = encoding or (_UTF8 if path == STANDARD_INPUT else None)
    chunks = read_chunks(path, limit=2**62)
    return read_lines(shown(path), chunks, encoding, MAX_LINE, mixed_ends=False)


def stream_sentences(path: Path, encoding: str | None = None) -> Iterator[list[str]]:
    """As `stream_lines`, without the CR of a CRLF. A lone CR is a space."""
    for lines in stream_lines(path, encoding):
        yield [line.rstrip("\r").replace("\r", " ") for line in lines]


def read_pairs(path: Path, languages: Sequence[str], encoding: str | None = None) -> Pairs:
    """Reads a file for spelling; or with two `languages`, the files `NAME.de` and `NAME.en`.

    `path` may then be either file, or NAME. Pairs with nothing on one side are left out.
    """

    def read(file: Path) -> list[str]:
        return [line for block in stream_sentences(file, encoding) for line in block]

    if not languages:
        return [(line, line) for line in read(path) if normalised(line)]
    stem = path.with_suffix("") if path.suffix[1:] in languages and path.is_file() else path
    files = [Path(f"{stem}.{language}") for language in languages]
    sources, references = map(read, files)
    shared = min(len(sources), len(references))
    if any(map(normalised, sources[shared:] + references[shared:])):
        short, long = files if len(sources) == shared else files[::-1]
        raise InputError(f"{long}, line {shared + 1}: it has no partner, as {short} ends before it")
    return [pair for pair in zip(sources, references, strict=False) if all(map(normalised, pair))]


def read_splits(data: str, languages: Sequence[str]) -> Splits:
    """Reads what `read_pairs` does, or a folder of that, or for "" makes the toy corpus.

    The files are UTF-8: one stray byte is refused, and does not make all the rest a code page's.
    In a folder, names that start with `train`, `val` or `dev`, and `test` give the splits. Of three
    or more other files, the last two are for validation and test. A split that is still missing is
    the last twentieth of the training lines.
    """
    if not data and tuple(languages) not in ((), ("de", "en")):
        raise InputError("the toy corpus is from de to en; give another with --config.data")
    if not data:
        parts = [[pair if languages else (pair[1], pair[1]) for pair in toy_pairs()], [], []]
    else:
        groups = split_files(Path(data), languages)
        parts = [[x for f in files for x in read_pairs(f, languages, _UTF8)] for files in groups]
    return held_out(data, parts)


def held_out(data: str, parts: list[Pairs]) -> Splits:
    """Fills a missing split for validation or test from the end of the training lines."""
    train = parts[0]
    if len(train) < 3:
        raise InputError(f"{data}: training needs 3 lines or more, and this holds {len(train)}")
    held = max(1, len(train) // 20)
    for missing in (split for split in (2, 1) if not parts[split]):
        train, parts[missing] = train[:-held], train[-held:]
    return Splits(train, parts[1], parts[2])


def split_files(path: Path, languages: Sequence[str]) -> list[list[Path]]:
    """The files of each split, by the rules of `read_splits`."""
    with naming(path):
        if not path.is_dir():
            return [[path], [], []]
        pattern = f"[!.]*.{languages[0]}" if languages else "[!.]*"
        files = sorted(
            file for file in path.glob(pattern) if file.is_file() and not _NOTES.match(file.name)
        )
    named = [
        [f for f in files if re.match(f"({start})(s|set|data)?(?![a-z])", f.name, re.I)]
        for start in _SPLIT_NAMES
    ]
    if files and not any(named):
        return [files[:-2], files[-2:-1], files[-1:]] if len(files) > 2 else [files, [], []]
    if not named[0]:
        raise InputError(f"{path}: no training file, such as {pattern.replace('[!.]', 'train')}")
    return named
