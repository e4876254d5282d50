"""Prompts, each with a reference or without: parallel files, a table, JSON Lines or plain lines."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxseq._support.errors import InputError
from jaxseq.files.corpora import Pairs, Splits, held_out, read_pairs, split_files, stream_sentences
from jaxseq.files.disk import excerpt, listed, naming
from jaxseq.files.toy_corpus import toy_pairs

_TABLES, _RECORDS = (".csv", ".tsv"), (".jsonl", ".ndjson")
_NEEDS_QUOTES = re.compile(r'(^|\t)"[^"\t]*(""|,)([^"\t]|"")*"(\t|$)')
_HALVES = re.compile("[\ud800-\udfff]")  # Of a character, which JSON can spell.

Records = Iterator[tuple[int, dict[str, Any]]]  # Each with the number of its line.


def read_prompts(path: Path, source: str, target: str, encoding: str | None = None) -> Pairs:
    """Reads (prompt, reference) as they are typed. Without references, each is "".

    `source` and `target` are the headings of a table, the keys of JSON Lines, or the suffixes of
    parallel files. There are no references if `target` is "", if the file has one field, or if it
    is a `.txt`, which has a prompt on each line.
    """
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in (*_TABLES, *_RECORDS):
        if suffix[1:] not in (source, target, "txt") and path.is_file():
            raise InputError(f"{path}: expected .csv, .tsv, .jsonl, .txt or .{source}")
        if target and (suffix != ".txt" or source == "txt"):
            return read_pairs(path, (source, target), encoding)
        return [(line, "") for line, _ in read_pairs(path, (), encoding)]
    lines = [line for block in stream_sentences(path, encoding) for line in block]
    pairs: Pairs = []
    fields = [source, target] if target else [source]
    records = _rows(path, lines, source, target) if suffix in _TABLES else _objects(path, lines)
    for number, record in records:
        if not pairs and len(record) == 1:
            fields = [source]
        elif len(fields) == 1 and target and target in record:
            raise InputError(f"{path}, line {number}: it has a {target}, and the first has none")
        for field in fields:
            if field not in record:
                cause = f"{path}, line {number}: no {field!r} among {listed(map(excerpt, record))}"
                raise InputError(cause, "rename it, or in training set the keys source and target")
            text = record[field]
            if not isinstance(text, str) or not text.strip() or _HALVES.search(text):
                raise InputError(f"{path}, line {number}: its {field} is empty, or is not text")
        pairs.append((record[source], record[target] if len(fields) == 2 else ""))
    return pairs


def _rows(path: Path, lines: list[str], source: str, target: str) -> Records:
    first = next(filter(str.strip, lines), "")
    mark = "\t" if ".tsv" in path.name.lower() else max(",;\t", key=first.count)
    # Between tabs, quotes are part of the text, unless some are plainly a spreadsheet's.
    quoted = mark != "\t" or first.startswith('"') or any(map(_NEEDS_QUOTES.search, lines))
    dialect: Any = {"delimiter": mark, "quoting": csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE}
    spaced = f"{mark} " in first
    reader = csv.reader((f"{x}\n" for x in lines), strict=True, skipinitialspace=spaced, **dialect)
    header: list[str] = []
    asked = {name.lower(): name for name in (source, target)}  # In any case.
    try:
        for cells in (cells for cells in reader if any(map(str.strip, cells))):
            if not header:
                header = [asked.get(cell.strip().lower(), cell.strip()) for cell in cells]
            elif any(cells[len(header) :]):
                raise csv.Error("it has more cells than the header; put quotes around such a text")
            else:
                cells += [""] * len(header)
                yield reader.line_num, {k: x for k, x in zip(header, cells, strict=False) if k}
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None


def _objects(path: Path, lines: list[str]) -> Records:
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield number, dict(json.loads(line).items())
        except (ValueError, AttributeError, RecursionError):
            raise InputError(f"{path}, line {number}: not a JSON object") from None


def read_prompt_splits(data: str, source: str, target: str) -> Splits:
    """Reads what `read_prompts` does, or a folder of that, by the rules of `read_splits`."""
    if not data:
        return held_out(data, [[(english, german) for german, english in toy_pairs()], [], []])
    kinds = [x[1:] for x in (*_RECORDS, *_TABLES)]
    with naming(path := Path(data)):
        found = [x for x in (source, *kinds, "txt") if any(path.glob(f"*.{x}"))] or [source]
    if len(both := [x for x in found if x in kinds]) > 1 and source not in found:
        raise InputError(f"{data}: it has both .{both[0]} and .{both[1]} files", "keep one kind")
    groups, fields = split_files(path, found[:1]), (source, target, "utf-8-sig")
    parts = [[x for f in files for x in read_prompts(f, *fields)] for files in groups]
    return held_out(data, parts)
