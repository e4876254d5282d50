"""Knapsack instances: the layouts of the public collections, and tables."""

import dataclasses
import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq.files.disk import excerpt
from jaxseq.files.inputs import Input
from jaxseq.files.tables import columns as tables
from jaxseq.files.tables.cells import trimmed
from jaxseq.files.tables.columns import GLOBE, PLANE, UNIT
from jaxseq.files.tables.numerals import Rows, count_numbers, parse_amount, plain_numbers
from jaxseq.files.tsplib import is_tsplib
from jaxseq.files.writing import write_csv
from jaxseq.tasks.knapsack.instance import Inventory, check_item_count

ITEMS: tables.Roles = {
    "weight": ("weights?", f"w|(item[_ ])?weights?{UNIT}"),
    "value": ("(value|profit)s?", f"v|(item[_ ])?(value|profit)s?{UNIT}"),
}
_CAPACITY: tables.Roles = {"capacity": (rf"((knapsack|bag)[\W_]?)?capacity{UNIT}|max[\W_]?weight",)}
_COPIES = "quantity|qty|copies"
_OTHER_LIMIT = r"(.*[\W_])?(max(imum)?|limit|capacity|required|mandatory)([\W_].*)?"
_NEEDS_HEADER = (
    "a table needs a header that names weight and value, or what each column holds, in order, "
    "as in --columns name,weight,value"
)
_COUNT = re.compile("[0-9]{1,18}")
_BLOCK_FIELD = re.compile(r"(n|c|z|time)\s+(\S+)")
_log = logging.getLogger(__name__)


def read_knapsacks(
    path: str | Path,
    capacity: float | str | None = None,
    *,
    columns: str | Sequence[str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> list[Inventory]:
    """Reads the instances in a file, or in every file of a folder.

    An answer in the file is not read. Training takes only the layouts that state a capacity.

    - A table with `weight` (or `w`) and `value` (or `v`, `profit`), or a `.npy` file of such rows.
      A `quantity` other than 1 is refused.
    - `n capacity`, then n lines of `value weight`, as in copies of Pisinger's instances. With
      `capacity n` first, `solve` needs `--problem knapsack`.
    - kplib's: `n`, `capacity`, then n lines of `value weight`.
    - Jooken, Leyman and De Causmaecker's: `n`, n lines of `id value weight`, then `capacity`.
    - Pisinger's files of many: blocks of `index,value,weight,chosen`, each closed by `-----`.

    Args:
        path: the file or folder, or "-" for standard input.
        capacity: needed for a table or an array. In the other layouts it replaces the file's.
        columns: what each column holds, such as "name,value,weight", in place of a table's header.
        decimal: "point" or "comma", for a table whose numbers do not show it.
        encoding: of text that is not Unicode, such as "cp1251".
    """
    return parse(Input(Path(path), columns, decimal, capacity=capacity, encoding=encoding))


def recognises(source: Input) -> bool:
    """Whether an input that poses no routes is a knapsack, if no problem is named."""
    if source.capacity is not None:
        return True
    if source.is_folder:
        return any(map(recognises, source.files()[:1]))
    if source.headings:
        return bool(tables.named_layouts(source.headings, [ITEMS]))
    if source.array is not None or is_tsplib(source):
        return False
    if source.suffix == ".kp" or _has_blocks(source):
        return True
    if tables.find_header(source.table, [PLANE, GLOBE]) is not None:
        return False
    return tables.find_header(source.table, [ITEMS]) is not None or _is_counted(source)


def parse(source: Input) -> list[Inventory]:
    """The instances in a file or a folder."""
    if source.distances is not None:
        raise InputError(f"{source}: --distances is for places, and this is a knapsack")
    source.check_no_speed("a knapsack")
    if source.is_folder:
        if not (files := source.files()):
            raise InputError(f"{source}: the folder holds no file")
        # Each file's text is let go once it is parsed.
        found = [one for _ in range(len(files)) for one in parse(files.pop(0))]
        how = "from the folder's files"
    elif _has_blocks(source):
        source.check_no_table_options("in Pisinger's layout")
        found, how = _read_blocks(source), "in Pisinger's layout"
    else:
        one, how = _read_table(source)
        found = [one]
    count = f"{len(found):,} instances" if found[1:] else f"{found[0].size:,} items"
    source.report(f"{count}, {how}")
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


def _has_blocks(source: Input) -> bool:
    """Whether the text starts as Pisinger's files do."""
    lines = [line.strip() for line in source.head if not line.startswith("#")]
    return any(re.fullmatch(r"n\s+\d+", line) for line in lines[:2])


def _read_table(source: Input) -> tuple[Inventory, str]:
    table, given = source.table, source.headings
    if source.array is not None and given is None:
        if len(table.top[0][1]) != 2:
            raise InputError(f"{source}: the shape is not [n, 2]", _NEEDS_HEADER, "columns")
        given = list(ITEMS)
    if found := tables.named_columns(table, [ITEMS], given, amounts=True):
        check_item_count(len(found.rows), str(source))
        found.add(_CAPACITY)
        for i in tables.headed(found.header, [_COPIES]):
            if set(found.column(i)) - {"", "1"}:
                raise found.refusal(i, ", as each row is one item")
        found.check_no_other([_OTHER_LIMIT])
        stated = []
        if source.capacity is None and found.constant("capacity"):
            stated = [row for row in found.cells("capacity") if row[1][0].strip("0")][:1]
        inventory = _inventory(source, source.name, found.cells(*ITEMS), stated, table.separator)
        return dataclasses.replace(inventory, names=found.names), found.account()
    rows = _numbered(table.rows)
    items, stated, how = _counted(source, rows)
    inventory = _inventory(source, source.name, items, stated, table.separator)
    tables.remark_on_rows(table, rows)
    return inventory, how


def _numbered(rows: Rows) -> Rows:
    """The rows of a layout that starts with the number of items, without titles and comments."""
    rows = [(where, trimmed(cells)) for where, cells in rows if not cells[0].startswith("#")]
    start = next((i for i, (_, cells) in enumerate(rows) if count_numbers(cells)), 0)
    headed = start and len(rows[start - 1][1]) == len(rows[start][1]) > 1
    return rows[start - 1 if headed else start :]  # A header shows that this is a table.


def _counted(source: Input, rows: Rows) -> tuple[Rows, Rows, str]:
    """The items as weight and value, the capacity's row, and the layout in words."""
    check_item_count(min(len(rows), 1), str(source))
    (where, first), *rows = rows
    width = 3 if len(first) == 1 and any(len(cells) == 3 for _, cells in rows[:1]) else 2
    if len(first) == 1 and rows and len(rows[0][1]) == 1:
        first, rows = first + rows[0][1], rows[1:]
    elif width == 3 and len(rows[-1][1]) == 1:
        first, rows = first + rows[-1][1], rows[:-1]
    elif len(first) == 2 and source.capacity is not None and source.table.separator != " ":
        cause = f"{where}: {excerpt(' '.join(first))} may be an item, or count and capacity"
        raise InputError(cause, _NEEDS_HEADER, "columns")
    answer = rows[-1][1] if rows and set(rows[-1][1]) <= {"0", "1"} else []
    if len(answer) > width or (first[0] == str(len(answer)) and len(answer) == len(rows) - 1):
        rows = rows[:-1]
    turned = first[0] != str(len(rows)) and first[1:] == [str(len(rows))]
    count, *stated = first[::-1] if turned else first
    if stated[1:] or not _COUNT.fullmatch(count):
        cause = f"{where}: expected the number of items, found {excerpt(' '.join(first))}"
        raise InputError(cause, _NEEDS_HEADER, "columns")
    _check_rows(rows, width, int(count), where, _NEEDS_HEADER)
    how = "the capacity before the count (a guess)" if turned else "a count and a capacity"
    items = [(at, [cells[-1], cells[-2]]) for at, cells in rows]
    return items, [(where, stated)] * len(stated), f"with {how}, and value before weight"


def _is_counted(source: Input) -> bool:
    """Of the layouts that start with the number of items, some are also tables of points."""
    top = [cells for _, cells in _numbered(source.table.top)]
    if len(top) < 2 or len(top[0]) > 2 or len(top[1]) > 3 or not _COUNT.fullmatch(top[0][0]):
        return False
    rows = _numbered(source.table.rows)
    if len(top[0]) == 1:  # The capacity has a line of its own.
        return len(top[1]) == 1 or (len(top[1]), len(rows[-1][1])) == (3, 1)
    weights = [int(x[1]) for _, x in rows if len(x) == 2 and all(map(_COUNT.fullmatch, x))]
    try:
        found = _inventory(source, source.name, *_counted(source, rows)[:2], source.table.separator)
    except InputError as error:
        if len(weights) > 2 and weights[0] >= 2 * max(weights[1:]):
            _log.warning(f"read as cities (--problem chooses), since as a knapsack: {error}")
        return False
    # The public collections use spaces. Elsewhere a number that fits may be mere chance.
    heavy = found.capacity > max(found.weights)
    if top[0][0] == str(found.size):
        return heavy or source.table.separator in " \t"
    if heavy:
        _log.warning(f"{source}: read as cities; with --problem knapsack, the capacity comes first")
    return False


def _read_blocks(source: Input) -> list[Inventory]:
    blocks: list[Rows] = [[]]
    path = str(source)
    for number, line in ((number, line.strip()) for number, line in source.lines):
        if set(line) == {"-"}:
            blocks.append([])
        elif not line.startswith("#"):
            blocks[-1].append((f"{path}, line {number}", [line]))
    return [_read_block(source, block) for block in blocks if block]


def _read_block(source: Input, block: Rows) -> Inventory:
    name, start, fields = source.name, block[0][0], {}
    rows: Rows = []
    for where, [line] in block:
        if not rows and (field := _BLOCK_FIELD.fullmatch(line)):
            fields[field[1]] = where, [field[2]]
        elif where == start:
            name = line if line.isprintable() else repr(line)
        else:
            rows.append((where, [cell.strip() for cell in line.split(",")]))
    where, [count] = fields.get("n", (start, [""]))
    if not _COUNT.fullmatch(count):
        raise InputError(f"{where}: the instance needs a line 'n' with its number of items")
    _check_rows(rows, 4, int(count), where)
    stated = [fields["c"]] if "c" in fields else []
    return _inventory(source, name, [(at, [x[2], x[1]]) for at, x in rows], stated, ",")


def _check_rows(rows: Rows, width: int, count: int, stated_at: str, advice: str = "") -> None:
    check_item_count(count, stated_at)
    for where, cells in rows:
        if len(cells) != width:
            raise InputError(f"{where}: expected {width} numbers for an item, found {len(cells)}")
    if len(rows) != count:
        cause = f"{stated_at}: the count is {count}, but {len(rows)} items follow"
        raise InputError(cause, advice, "columns" if advice else "")


def _inventory(source: Input, name: str, items: Rows, stated: Rows, separator: str) -> Inventory:
    """From rows of weight and value, and the row with the file's capacity if it has one."""
    rows = plain_numbers(items + stated * (source.capacity is None), source.decimal, separator)
    weights, values = (
        [parse_amount(cells[i], kind, at) for at, cells in rows[: len(items)]]
        for i, kind in enumerate(ITEMS)
    )
    own = next((parse_amount(x, "capacity", at) for at, [x] in rows[len(items) :]), None)
    return Inventory.from_numbers(name, weights, values, source.capacity_or(own, items))
