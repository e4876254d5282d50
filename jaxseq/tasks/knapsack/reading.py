"""Knapsack instances: the layouts of the public collections, and tables."""

import dataclasses
import logging
import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq.files.arrays import checked_floats
from jaxseq.files.columns import (
    GLOBE,
    ITEMS,
    PLANE,
    find_header,
    given_pair,
    named_columns,
    named_pairs,
)
from jaxseq.files.disk import excerpt
from jaxseq.files.inputs import Input
from jaxseq.files.numerals import Rows, count_numbers
from jaxseq.files.tables import trimmed
from jaxseq.files.tsplib import is_tsplib
from jaxseq.files.writing import write_csv
from jaxseq.tasks.knapsack.instance import Inventory, check_item_count, parse_amount

_NEEDS_HEADER = (
    "a table needs a header that names weight and value, or what each column holds, in order, "
    "as in --columns name,weight,value"
)
_WHOLE = re.compile(r"-?[0-9]{1,100}")
_BLOCK_FIELD = re.compile(r"(n|c|z|time)\s+(\S+)")


def read_knapsacks(
    path: str | Path,
    capacity: float | str | None = None,
    *,
    columns: str | Sequence[str] | None = None,
    decimal: str | None = None,
) -> list[Inventory]:
    """Reads the instances in a file, or in every file of a folder. The layouts are:

    - `n capacity`, then n lines of `value weight`, and perhaps a line of n zeros and ones.
    - `n`, `capacity`, then n lines of `value weight`.
    - `n`, then n lines of `id value weight`, then `capacity`.
    - Pisinger's blocks, many in a file: a name, `n ...`, `c ...`, then `index,value,weight,chosen`.
    - A table whose header names the columns `weight` and `value` or `profit`, among any others.
    - A `.npy` file of rows (weight, value).

    An answer in the file is not read.

    Args:
        path: the file or folder, or "-" for standard input.
        capacity: needed for a table or an array. In the other layouts it replaces the file's.
        columns: what each column holds, such as "name,value,weight", in place of a table's header.
        decimal: "point" or "comma", for a table whose numbers do not show it.
    """
    return parse_knapsacks(Input(Path(path), columns, decimal), capacity)


def recognises(source: Input) -> bool:
    """Whether an input that poses no routes is a knapsack, if no problem is named."""
    if source.capacity is not None:
        return True
    if source.is_folder:
        return any(map(recognises, source.files()[:1]))
    if source.headings:
        return bool(named_pairs(source.headings, [ITEMS]))
    if source.array is not None or is_tsplib(source):
        return False
    if source.suffix == ".kp" or has_blocks(source):
        return True
    if find_header(source.table, [PLANE, GLOBE]) is not None:
        return False
    return find_header(source.table, [ITEMS]) is not None or _is_counted_knapsack(source)


def parse(source: Input) -> list[Inventory]:
    """The instances in a file or a folder."""
    return parse_knapsacks(source, source.capacity)


def _is_counted_knapsack(source: Input) -> bool:
    """Of the layouts that start with the number of items, one is also a table of points."""
    rows = [cells for _, cells in numbered_rows(source)]
    if len(rows) < 2 or len(rows[0]) > 2 or not _WHOLE.fullmatch(rows[0][0]):
        return False
    if len(rows[0]) == 1:  # The capacity has a line of its own.
        return len(rows[1]) == 1 or (len(rows[1]), len(rows[-1])) == (3, 1)
    try:
        [found] = parse_knapsacks(source, None)
    except InputError as error:
        if _starts_with_capacity(rows):
            logging.getLogger(__name__).warning(
                f"these are read as cities (--problem chooses), since as a knapsack: {error}"
            )
        return False
    # The public collections use spaces. In a CSV file, a first x that fits may be mere chance.
    return source.table.separator in " \t" or found.capacity > max(found.weights)


def _starts_with_capacity(rows: list[list[str]]) -> bool:
    """Whether these are pairs of whole numbers, and the first ends in twice the others or more."""
    pairs = [row for row in rows if len(row) == 2 and all(map(_WHOLE.fullmatch, row))]
    if len(pairs) < 3 or pairs[0] is not rows[0]:
        return False
    return int(pairs[0][1]) >= 2 * max(int(weight) for _, weight in pairs[1:])


def parse_knapsacks(source: Input, capacity: float | str | None) -> list[Inventory]:
    """As `read_knapsacks`."""
    room = None if capacity is None else parse_amount(str(capacity), "capacity", "--capacity")
    if not source.is_folder:
        return _read_file(source, room)
    if not (files := source.files()):
        raise InputError(f"{source}: the folder holds no file")
    found = []
    while files:  # Each file's text is let go once it is parsed.
        found += _read_file(files.pop(0), room)
    return found


def write_packings(
    path: str | Path, instances: Sequence[Inventory], packings: Sequence[ArrayLike]
) -> None:
    """Writes a CSV table with a row for each packed item. Instances and items count from 0."""
    named = any(inventory.names for inventory in instances)
    rows = [
        {
            "instance": index,
            "item": item,
            **({"name": inventory.names[item]} if inventory.names else {}),
            "weight": inventory.packed_weight([item]),
            "value": inventory.packed_value([item]),
        }
        for index, (inventory, items) in enumerate(zip(instances, packings, strict=True))
        for item in np.asarray(items, int).tolist()
    ]
    write_csv(Path(path), rows, ["instance", "item", *["name"] * named, *ITEMS])


def has_blocks(source: Input) -> bool:
    """Whether the text starts as Pisinger's files do."""
    lines = [line.strip() for _, line in source.lines[:50] if not line.startswith("#")]
    return any(re.fullmatch(r"n\s+\d+", line) for line in lines[:2])


def numbered_rows(source: Input) -> Rows:
    """The rows of a layout that starts with the number of items, without titles and comments."""
    rows = [(where, trimmed(cells)) for where, cells in source.table.rows]
    rows = [(where, cells) for where, cells in rows if cells and not cells[0].startswith("#")]
    start = next((i for i, (_, cells) in enumerate(rows) if count_numbers(cells)), 0)
    headed = start and len(rows[start - 1][1]) == len(rows[start][1]) == 2
    return rows[start - 1 if headed else start :]  # A header shows that this is a table.


def _read_file(source: Input, capacity: Fraction | None) -> list[Inventory]:
    if source.array is not None:
        return [_read_array(source, capacity)]
    if has_blocks(source):
        source.check_no_table_options("in Pisinger's layout")
        return _read_blocks(source, capacity)
    if found := named_columns(source.table, [ITEMS], source.headings):
        inventory = _inventory(source.name, str(source), found.rows, [0, 1], capacity)
        return [dataclasses.replace(inventory, names=found.names)]
    return [_read_numbers(source, capacity)]


def _read_array(source: Input, capacity: Fraction | None) -> Inventory:
    """Reads each number as it prints, since a float64 would round large whole ones."""
    assert source.array is not None
    size, width = checked_floats(str(source), source.array).shape
    check_item_count(size, str(source))
    places = given_pair(source.headings, [ITEMS])[1] if source.headings else [0, 1]
    if max(places) >= width or (width > 2 and not source.headings):
        raise InputError(
            f"{source}: the shape {[size, width]} is not [n, 2]; "
            "say what each column holds, as in --columns weight,value"
        )
    table = np.asarray(source.array, object if isinstance(source.array, list | tuple) else None)
    rows = [(f"{source}, row {i}", list(map(str, row))) for i, row in enumerate(table[:, places])]
    return _inventory(source.name, str(source), rows, [0, 1], capacity)


def _read_numbers(source: Input, capacity: Fraction | None) -> Inventory:
    """The three layouts that start with the number of items."""
    rows = source.table.plain(numbered_rows(source))
    check_item_count(min(len(rows), 1), str(source))
    (where, first), *rows = rows
    if len(first) > 2 or not re.fullmatch("[0-9]{1,18}", first[0]):
        found = excerpt(" ".join(first))
        raise InputError(f"{where}: expected the number of items, found {found}; {_NEEDS_HEADER}")
    if len(first) == 2 and capacity is not None and source.table.separator != " ":
        raise InputError(f"{where}: this may be an item, or count and capacity; {_NEEDS_HEADER}")
    count, stated = int(first[0]), None
    check_item_count(count, where)
    if len(first) == 2:
        stated = where, first[1]
    elif rows and len(rows[0][1]) == 1:
        stated, rows = (rows[0][0], rows[0][1][0]), rows[1:]
    elif rows and len(rows[0][1]) == 3 and len(rows[-1][1]) == 1:
        stated, rows = (rows[-1][0], rows[-1][1][0]), rows[:-1]
    width = 3 if len(first) == 1 and rows and len(rows[0][1]) == 3 else 2
    answer = rows[-1][1] if rows else []
    if set(answer) <= {"0", "1"} and (len(answer) > width or len(answer) == count < len(rows)):
        rows = rows[:-1]

    _check_rows(rows, width, count, where, f"; {_NEEDS_HEADER}" if len(first) == 2 else "")
    if capacity is None and stated:
        capacity = parse_amount(stated[1], "capacity", stated[0])
    return _inventory(source.name, str(source), rows, [width - 1, width - 2], capacity)


def _read_blocks(source: Input, capacity: Fraction | None) -> list[Inventory]:
    blocks: list[Rows] = [[]]
    path = str(source)
    for number, line in ((number, line.strip()) for number, line in source.lines):
        if set(line) == {"-"}:
            blocks.append([])
        elif not line.startswith("#"):
            blocks[-1].append((f"{path}, line {number}", [line]))
    return [_read_block(source.name, block, capacity) for block in blocks if block]


def _read_block(name: str, block: Rows, capacity: Fraction | None) -> Inventory:
    start, fields = block[0][0], {}
    rows: Rows = []
    for where, [line] in block:
        if not rows and (field := _BLOCK_FIELD.fullmatch(line)):
            fields[field[1]] = where, field[2]
        elif where == start:
            name = line if line.isprintable() else repr(line)
        else:
            rows.append((where, [cell.strip() for cell in line.split(",")]))
    where, count = fields.get("n", (start, ""))
    if not re.fullmatch("[0-9]{1,18}", count):
        raise InputError(f"{where}: the instance needs a line 'n' with its number of items")
    check_item_count(int(count), where)
    _check_rows(rows, 4, int(count), where)
    if capacity is None and "c" in fields:
        capacity = parse_amount(fields["c"][1], "capacity", fields["c"][0])
    return _inventory(name, start, rows, [2, 1], capacity)


def _check_rows(rows: Rows, width: int, count: int, stated_at: str, hint: str = "") -> None:
    for where, cells in rows:
        if len(cells) != width:
            raise InputError(f"{where}: expected {width} numbers for an item, found {len(cells)}")
    if len(rows) != count:
        raise InputError(f"{stated_at}: the count is {count}, but {len(rows)} items follow{hint}")


def _inventory(
    name: str, where: str, rows: Rows, columns: Sequence[int], capacity: Fraction | None
) -> Inventory:
    """Reads the weights and the values, from those two columns."""
    check_item_count(len(rows), where)
    weights, values = (
        [parse_amount(cells[column], kind, at) for at, cells in rows]
        for kind, column in zip(ITEMS, columns, strict=True)
    )
    if capacity is None:
        raise InputError(f"{where}: the capacity is missing; give it with --capacity")
    return Inventory.from_numbers(name, weights, values, capacity)
