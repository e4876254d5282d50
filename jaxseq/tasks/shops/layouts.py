"""The benchmarks' layouts. Each starts with a line that has the numbers of jobs and machines."""

import dataclasses
import itertools
import re
from collections.abc import Iterator

from jaxseq._support.errors import InputError
from jaxseq.files.disk import excerpt
from jaxseq.files.tables.cells import Table
from jaxseq.files.tables.numerals import Rows, count_numbers, parse_amount
from jaxseq.tasks.shops.instance import (
    MAX_CHOICES,
    MAX_OPERATIONS,
    Job,
    Label,
    Time,
    Workshop,
    check_count,
)

WHOLE = re.compile(r"([0-9]{1,15})(\.0*)?")
_COMMENTS = ("#", "//", "%")
_NAME = re.compile(r"[\W_]*instance:? ([\w.-]+)", re.IGNORECASE)
_MATRIX = re.compile(r"\W*(processing )?(?P<name>times|machines)\W*", re.IGNORECASE)
_END_OF_JOB = ["-1", "-1"]
_MOST_NUMBERS = 2 + 2 * MAX_CHOICES  # For one operation.


@dataclasses.dataclass
class Block:
    """The lines of one instance.

    Attributes:
        where: its first line, which has the `header`.
        name: from a line such as "instance abz5" above it.
        headings: for "times" and "machines", if the file has such lines, the row that follows.
    """

    where: str
    header: list[str]
    name: str | None
    rows: Rows = dataclasses.field(default_factory=list)
    headings: dict[str, int] = dataclasses.field(default_factory=dict)

    @property
    def is_counted(self) -> bool:
        """Whether the header starts with two whole numbers."""
        return len(self.header) > 1 and all(map(WHOLE.fullmatch, self.header[:2]))

    @property
    def counts(self) -> tuple[int, int]:
        """Of jobs and machines."""
        jobs, machines = (int(float(x)) for x in self.header[:2])
        return jobs, machines


def blocks_in(table: Table, lines: int | None = None) -> Iterator[Block]:
    """A line of words, such as a title, ends an instance. So does a comment that names one."""
    block, name, numbers = None, None, 0
    for where, row in table.split(table.lines[:lines]):
        cells = list(filter(None, row))
        text = " ".join(cells)
        if block and (heading := _MATRIX.fullmatch(text)):
            block.headings[heading["name"].lower()] = len(block.rows)
            continue
        cells = list(itertools.takewhile(lambda cell: not cell.startswith(_COMMENTS), cells))
        named, start = _NAME.fullmatch(text), cells[:8]
        if named or (cells and 2 * count_numbers(start) <= len(start)):
            if block:
                yield block
            block, name = None, named[1] if named else name
        elif cells and block:
            block.rows.append((where, cells))
            numbers += len(cells)
            check_count(numbers // _MOST_NUMBERS, MAX_OPERATIONS, "operations", block.where)
        elif cells:
            block, name, numbers = Block(where, cells, name), None, 0
    if block:
        yield block


def read_block(table: Table, block: Block, name: str) -> tuple[Workshop, str]:
    """The shop, and its layout in words."""
    if not block.is_counted or min(block.counts) < 1:
        found = excerpt(" ".join(block.header))
        raise InputError(f"{block.where}: expected the numbers of jobs and machines, not {found}")
    (count, machines), rows = block.counts, block.rows
    check_count(count, MAX_OPERATIONS, "operations", block.where)
    if block.headings or (len(rows) > count and _most_have(rows, machines)):
        jobs, layout = _taillard(table, block), "Taillard's"
    elif len(rows) != count:
        raise InputError(f"{block.where}: the count is {count} jobs, but {len(rows)} lines follow")
    else:
        jobs, layout = _line_for_each_job(table, block)
    return Workshop.of(name, jobs, block.where), f"in {layout} layout"


def has_usual_shape(block: Block) -> bool:
    """Whether its first rows are as wide as only a shop's would be, whatever is in them."""
    machines = block.counts[1]
    return machines > 2 and (bool(block.headings) or _most_have(block.rows, 2 * machines))


def duration(cell: str, where: str) -> Time:
    """Exactly as it is written."""
    if whole := WHOLE.fullmatch(cell):
        return int(whole[1])
    return parse_amount(cell, "duration", where)


def _most_have(rows: Rows, width: int) -> bool:
    return 2 * sum(len(cells) == width for _, cells in rows) > len(rows)


def _line_for_each_job(table: Table, block: Block) -> tuple[list[Job], str]:
    """Brandimarte's header may have a third number, the mean count of an operation's machines."""
    machines, has_mean = block.counts[1], len(block.header) == 3
    widths = [len(cells) for _, cells in block.rows]
    if not has_mean:  # Before any number is read.
        check_count(
            machines * widths.count(2 * machines), MAX_OPERATIONS, "operations", block.where
        )
    is_paired = 2 * widths.count(2 * machines) >= len(widths) or not any(x % 2 for x in widths)
    layouts = [("the standard", _standard), ("Brandimarte's", _brandimarte)]
    if has_mean or not is_paired:
        layouts.reverse()
    if has_mean and not _are_routes([(where, cells[::2]) for where, cells in block.rows]):
        layouts.pop()  # A damaged line must not pass for the other layout by chance.
    rows, found, errors = table.plain(block.rows), [], []
    for layout, read in layouts:
        try:
            found.append((read(rows, machines), layout))
        except InputError as error:
            errors.append(InputError(f"{error.cause} (read in {layout} layout)", error.advice))
    if not found:
        raise errors[0]
    if found[1:] and not has_mean:
        raise InputError(
            f"{block.where}: the jobs fit both the standard layout and Brandimarte's",
            "for the one, end each job with -1 -1; for the other, add a third number to this line",
        )
    return found[0]


def _standard(rows: Rows, machines: int) -> list[Job]:
    """A line has a machine and a duration for each operation."""
    uneven = [(where, cells) for where, cells in rows if len(cells) != 2 * machines]
    jobs: list[Job] = []
    for where, cells in rows:
        is_ended = len(cells) > 2 and cells[-2:] == _END_OF_JOB
        # One odd line among full ones has more likely lost or gained something than been meant so.
        if len(cells) % 2 or (uneven == [(where, cells)] and len(rows) > 1 and not is_ended):
            raise InputError(
                f"{where}: expected {machines} pairs of machine and duration, "
                f"found {len(cells)} numbers",
                "if the job is meant so, end it with -1 -1" * (len(cells) % 2 == 0),
            )
        jobs.append([[pair] for pair in _pairs(cells[:-2] if is_ended else cells, where)])
    _check_machines(rows, jobs, machines)
    return jobs


def _brandimarte(rows: Rows, machines: int) -> list[Job]:
    """A line has its number of operations, and for each its number of choices, and those."""
    jobs: list[Job] = []
    for where, cells in rows:
        job: Job = []
        count, place = _whole(cells[0], "number of operations", where, 1), 1
        while len(job) < count and place < len(cells):
            end = place + 1 + 2 * _whole(cells[place], "number of machines", where, 1)
            if end > len(cells):
                break
            job.append(choices := _pairs(cells[place + 1 : end], where))
            if len(dict(choices)) < len(choices):
                raise InputError(f"{where}: an operation lists a machine twice")
            place = end
        if len(job) < count or place < len(cells):
            how = "ends before" if len(job) < count else "goes on after"
            raise InputError(f"{where}: the line {how} the last of its {count} operations")
        jobs.append(job)
    _check_machines(rows, jobs, machines)
    return jobs


def _taillard(table: Table, block: Block) -> list[Job]:
    """A matrix of times and one of machines, each with a row for each job."""
    (count, machines), rows = block.counts, block.rows
    check_count(count * machines, MAX_OPERATIONS, "operations", block.where)
    if len(rows) != 2 * count or not set(block.headings.values()) <= {0, count}:
        raise InputError(
            f"{block.where}: expected {count} lines of times and {count} of machines, one for each "
            f"job, and found {len(rows)} in all"
        )
    for where, cells in rows:
        if len(cells) != machines:
            raise InputError(f"{where}: expected {machines} numbers, found {len(cells)}")
    rows = table.plain(rows)
    times, routes = rows[:count], rows[count:]
    if block.headings:
        is_turned = block.headings.get("machines") == 0 or block.headings.get("times") == count
    elif (is_turned := _are_routes(times)) and _are_routes(routes):
        raise InputError(
            f"{block.where}: either matrix could be that of the machines",
            "put a line Times above the one, and a line Machines above the other",
        )
    if is_turned:
        times, routes = routes, times
    jobs: list[Job] = [
        [[(_whole(x, "machine", at), duration(y, where))] for x, y in zip(route, own, strict=True)]
        for (at, route), (where, own) in zip(routes, times, strict=True)
    ]
    _check_machines(routes, jobs, machines)
    return jobs


def _are_routes(rows: Rows) -> bool:
    """Whether each row has every machine once."""
    count = len(rows[0][1])
    numberings = ({str(first + i) for i in range(count)} for first in (0, 1))
    return any(all(set(cells) == numbers for _, cells in rows) for numbers in numberings)


def _pairs(cells: list[str], where: str) -> list[tuple[Label, Time]]:
    pairs = zip(cells[::2], cells[1::2], strict=True)
    return [(_whole(machine, "machine", where), duration(time, where)) for machine, time in pairs]


def _whole(cell: str, kind: str, where: str, least: int = 0) -> int:
    if not (match := WHOLE.fullmatch(cell)) or int(match[1]) < least:
        raise InputError(f"{where}: {excerpt(cell)} is no {kind}")
    return int(match[1])


def _check_machines(rows: Rows, jobs: list[Job], count: int) -> None:
    """They count from 0 if any is 0, and otherwise from 1."""
    used = [{int(machine) for choices in job for machine, _ in choices} for job in jobs]
    first = min(1, *map(min, used))
    for (where, _), machines in zip(rows, used, strict=True):
        if max(machines) >= first + count:
            raise InputError(
                f"{where}: there is no machine {max(machines)}, "
                f"as the {count} machines count from {first}"
            )
