"""Knapsack instances: the layouts of the public collections, and tables."""

import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxseq.errors import InputError
from jaxseq.files.disk import excerpt, naming, read_lines, write_file
from jaxseq.files.inventory import Inventory, check_item_count, parse_amount
from jaxseq.files.tables import Lines, Rows, named_columns

_UNIT = r"( ?[(\[].*[)\]]|( in|[ _]) ?[^\s_]{1,3})?"  # As in "weight (kg)" or "value_usd".
COLUMNS = {"weight": f"w|weights?{_UNIT}", "value": f"v|(value|profit)s?{_UNIT}"}
_BLOCK_FIELD = re.compile(r"(n|c|z|time)\s+(\S+)")


def read_knapsacks(path: str | Path, capacity: float | str | None = None) -> list[Inventory]:
    """Reads the instances in a file, or in every file of a folder. The layouts are:

    - `n capacity`, then n lines of `value weight`, and perhaps a line of n zeros and ones.
    - `n`, `capacity`, then n lines of `value weight`.
    - `n`, then n lines of `id value weight`, then `capacity`.
    - Pisinger's blocks, many in a file: a name, `n ...`, `c ...`, then `index,value,weight,chosen`.
    - A table whose header names the columns `weight` and `value` or `profit`, among any others.

    An answer in the file is not read.

    Args:
        path: the file or folder.
        capacity: needed for a table. In the other layouts it replaces the file's.
    """
    path = Path(path)
    given = None if capacity is None else parse_amount(str(capacity), "capacity", "--capacity")
    with naming(path):
        inside = sorted(path.glob("[!.]*")) if path.is_dir() else None
    if inside is None:
        return _read_file(path, given)
    if not (files := [file for file in inside if file.is_file()]):
        raise InputError(f"{path}: the folder holds no file")
    return [found for file in files for found in _read_file(file, given)]


def write_packings(
    path: str | Path, instances: Sequence[Inventory], packings: Sequence[ArrayLike]
) -> None:
    """Writes a CSV table with a row for each packed item. Instances and items count from 0."""
    lines = ["instance,item,weight,value"]
    for index, (inventory, items) in enumerate(zip(instances, packings, strict=True)):
        for item in np.asarray(items, int).tolist():
            weight, value = inventory.packed_weight([item]), inventory.packed_value([item])
            lines.append(f"{index},{item},{weight},{value}")
    write_file(Path(path), "".join(f"{line}\n" for line in lines))


def _read_file(path: Path, capacity: Fraction | None) -> list[Inventory]:
    lines = read_lines(path, keep_tabs=True)
    if (rows := named_columns(path, lines, COLUMNS)) is not None:
        return [_inventory(path.name, str(path), rows, [0, 1], capacity)]
    lines = [(number, line.strip()) for number, line in lines if not line.startswith("#")]
    if any(re.fullmatch(r"n\s+\d+", line) for _, line in lines[:2]):
        return _read_blocks(path, lines, capacity)
    rows = [(f"{path}, line {number}", line.split()) for number, line in lines]
    return [_read_numbers(path, rows, capacity)]


def _read_numbers(path: Path, rows: Rows, capacity: Fraction | None) -> Inventory:
    """The three layouts that start with the number of items."""
    check_item_count(min(len(rows), 1), str(path))
    (where, first), *rows = rows
    if len(first) > 2 or not re.fullmatch("[0-9]{1,18}", first[0]):
        found = excerpt(" ".join(first))
        raise InputError(
            f"{where}: expected the number of items, found {found}; "
            "a table needs a header that names its weight and value columns"
        )
    count, stated = int(first[0]), None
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

    _check_rows(rows, width, count, where)
    if capacity is None and stated:
        capacity = parse_amount(stated[1], "capacity", stated[0])
    return _inventory(path.name, str(path), rows, [width - 1, width - 2], capacity)


def _read_blocks(path: Path, lines: Lines, capacity: Fraction | None) -> list[Inventory]:
    blocks: list[Rows] = [[]]
    for number, line in lines:
        if set(line) == {"-"}:
            blocks.append([])
        else:
            blocks[-1].append((f"{path}, line {number}", [line]))
    return [_read_block(path, block, capacity) for block in blocks if block]


def _read_block(path: Path, block: Rows, capacity: Fraction | None) -> Inventory:
    name, start, fields = path.name, block[0][0], {}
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
    _check_rows(rows, 4, int(count), where)
    if capacity is None and "c" in fields:
        capacity = parse_amount(fields["c"][1], "capacity", fields["c"][0])
    return _inventory(name, start, rows, [2, 1], capacity)


def _check_rows(rows: Rows, width: int, count: int, stated_at: str) -> None:
    for where, cells in rows:
        if len(cells) != width:
            raise InputError(f"{where}: expected {width} numbers for an item, found {len(cells)}")
    if len(rows) != count:
        raise InputError(f"{stated_at}: the count is {count}, but {len(rows)} items follow")


def _inventory(
    name: str, where: str, rows: Rows, columns: Sequence[int], capacity: Fraction | None
) -> Inventory:
    """Reads the weights and the values, from those two columns."""
    check_item_count(len(rows), where)
    weights, values = (
        [parse_amount(cells[column], kind, at) for at, cells in rows]
        for kind, column in zip(COLUMNS, columns, strict=True)
    )
    if capacity is None:
        raise InputError(f"{where}: the capacity is missing; give it with --capacity")
    return Inventory.from_numbers(name, weights, values, capacity)
