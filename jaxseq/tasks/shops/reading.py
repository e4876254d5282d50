"""Finds the shops in a file or a folder, whatever their layout."""

import contextlib
import logging

from jaxseq._support.errors import InputError
from jaxseq.files.disk import listed
from jaxseq.files.inputs import Input
from jaxseq.files.tables.columns import Roles, find_header, named_columns, named_layouts
from jaxseq.files.tsplib import is_tsplib
from jaxseq.tasks.shops.instance import Workshop
from jaxseq.tasks.shops.layouts import Block, blocks_in, has_usual_shape, read_block
from jaxseq.tasks.shops.tables import JOB_AND_MACHINE, SHOP, read_table

_SUFFIXES = (".fjs", ".fjsp", ".jss", ".jsp", ".jssp")
_FIRST_LINES, _FIRST_FILES = 200, 5
_LONGEST_HEADER = 6  # Taillard's also has two seeds and two bounds.
_NEEDS_HEADER = "a table needs a header that names job, operation, machine and duration"
_PLAIN_HEADER: Roles = {"job": ("job.*",), "machine": ("machine.*",)}
_log = logging.getLogger(__name__)


def recognises(source: Input) -> bool:
    """Whether an input is a shop, if no problem is named."""
    if source.is_folder:
        return any(_holds_shops(x) and recognises(x) for x in source.files()[:_FIRST_FILES])
    if source.headings:
        return bool(named_layouts(source.headings, [SHOP]))
    if source.array is not None or is_tsplib(source):
        return False
    if source.suffix in _SUFFIXES or find_header(source.table, [_PLAIN_HEADER]) is not None:
        return True
    if find_header(source.table, [{"operation": ("operation",)} | SHOP]) is not None:
        return True
    if not (first := _first_block(source)) or not first.rows or len(first.rows[0][1]) < 4:
        return False
    if has_usual_shape(first):
        return True
    with contextlib.suppress(InputError):
        return bool(read_block(source.table, next(blocks_in(source.table)), source.name))
    return False


def parse(source: Input) -> list[Workshop]:
    """The shops in a file, or in those of a folder's files that hold any."""
    for option in {"capacity", "distances", "speed"}.intersection(source.chosen_options()):
        raise InputError(f"{source}: --{option} cannot go with a job shop")
    found, how = _read_folder(source) if source.is_folder else _read_file(source)
    if found[1:]:
        source.report(f"{len(found):,} shops, {how}")
    else:
        source.report(f"{len(found[0].jobs):,} jobs on {len(found[0].machines):,} machines, {how}")
    return found


def _read_folder(folder: Input) -> tuple[list[Workshop], str]:
    found, skipped = [], []
    for file in folder.files():
        if _holds_shops(file):
            found += _read_file(file)[0]
        else:
            skipped.append(file.name)
        file.opened.clear()
    if not found:
        raise InputError(f"{folder}: the folder holds no job shop")
    if skipped:
        _log.warning(f"{folder}: found no shop in {listed(skipped)}")
    return found, "from the folder's files"


def _read_file(source: Input) -> tuple[list[Workshop], str]:
    table = source.table
    if columns := named_columns(table, [SHOP], source.headings):
        return [read_table(source.name, columns)], columns.account()
    if (header := find_header(table, [JOB_AND_MACHINE])) is not None and not _first_block(source):
        raise InputError(f"{table.top[header][0]}: no column is named duration", _NEEDS_HEADER)
    if not (blocks := list(blocks_in(table))) or not _has_header(blocks[0]):
        where = blocks[0].where if blocks else source
        raise InputError(f"{where}: expected the numbers of jobs and machines", _NEEDS_HEADER)
    names = [x.name or f"{source.name}:{i}" for i, x in enumerate(blocks, 1)]
    named = zip(blocks, names if blocks[1:] else [source.name], strict=True)
    found = [read_block(table, block, name) for block, name in named]
    return [shop for shop, _ in found], found[0][1]


def _first_block(source: Input) -> Block | None:
    """The start of the first instance, if it begins as one of the layouts does."""
    first = next(blocks_in(source.table, _FIRST_LINES), None)
    return first if first and _has_header(first) else None


def _has_header(block: Block) -> bool:
    """In a table of numbers, the first row is as wide as the others."""
    width = len(block.header)
    if not block.is_counted or width > _LONGEST_HEADER:
        return False
    if width == 2 or any(len(cells) != width for _, cells in block.rows):
        return True
    count, machines = block.counts
    return bool(block.headings) or (machines, 2 * count) == (width, len(block.rows))


def _holds_shops(file: Input) -> bool:
    """Whether a folder's file sets out to be a shop. If so, its faults are errors."""
    with contextlib.suppress(InputError):
        if file.suffix in _SUFFIXES or find_header(file.table, [SHOP]) is not None:
            return True
        return bool(_first_block(file) or (file.headings and file.suffix == ".csv"))
    return False
