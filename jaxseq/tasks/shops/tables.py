"""A shop as a table, with a row for each machine that can do an operation."""

import collections
import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Sequence

from jaxseq._support.errors import InputError
from jaxseq.files.disk import excerpt
from jaxseq.files.tables.cells import as_names
from jaxseq.files.tables.columns import UNIT, Columns, Roles
from jaxseq.tasks.shops.instance import MAX_OPERATIONS, Label, Time, Workshop, check_count
from jaxseq.tasks.shops.layouts import WHOLE, duration

_ID = r"([\W_]?(id|name|no\.?|nr\.?|number|index|#))?"
JOB_AND_MACHINE: Roles = {
    "job": ("jobs?", f"job{_ID}", f"((work[ _]?)?order|part|product){_ID}"),
    "machine": ("machines?", f"machine{_ID}", f"(resource|(work[ _]?)?(station|cent(er|re))){_ID}"),
}
SHOP: Roles = JOB_AND_MACHINE | {
    "duration": (
        "durations?",
        f"(duration|(proc(ess(ing)?)?|run)[ _]?time){UNIT}",
        f"(times?|minutes|hours){UNIT}",
    )
}
_OPERATION: Roles = {  # If a table has both, the steps give the order and the others are names.
    "step": (f"((op(eration)?[ _]?)?(step|seq(uence)?|order)|position){_ID}",),
    "operation": (
        r"(operation|op|task)[\W_]?(no\.?|nr\.?|number|index)",
        f"(operations?|op|task){_ID}",
    ),
}
_LIMITS = (
    r"(.*[\W_])?(release|ready|earliest|due|deadline|set-?up|changeover|quantity|qty"
    r"|predecessors?)([\W_].*)?"
)
_MISSING = re.compile(r"|-|\?|nan|inf|null|#?n/a|#[a-z/0]+[!?]", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?)([0-9]{1,15}(?:\.[0-9]+)?)")

_Operations = dict[Label, dict[Label, Time]]  # Of one job, each with its durations by machine.


def read_table(name: str, found: Columns) -> Workshop:
    """Rows with the same job and operation are that operation's choice of machines."""
    if not found.rows:
        raise InputError(f"{found.table.name}: there is no operation under the header")
    keys = operation_keys(found)
    check_count(len(set(keys)), MAX_OPERATIONS, "operations", found.table.name)
    found.check_no_other([_LIMITS])
    shop: dict[Label, _Operations] = {}
    resumed: dict[Label, str] = {}
    times = found.table.plain(found.cells("duration"))
    for (where, [time]), (job, operation), machine in zip(
        times, keys, labels(found, "machine"), strict=True
    ):
        own = shop.setdefault(job, {})
        if operation in own and operation != next(reversed(own)):
            resumed.setdefault(job, f"{where}: {called(job, operation)}")
        if machine in own.setdefault(operation, {}):
            raise InputError(
                f"{where}: {called(job, operation)} has the machine {machine} twice",
                "number the steps if the job comes back to it",
            )
        own[operation][machine] = duration(time, where)
    orders = {job: _in_order(list(own), resumed.get(job)) for job, own in shop.items()}
    jobs = [[list(shop[job][x].items()) for x in order] for job, order in orders.items()]
    return dataclasses.replace(
        Workshop.of(name, jobs, found.table.name),
        job_labels=list(shop),
        operation_labels=list(orders.values()),
    )


def operation_keys(found: Columns) -> list[tuple[Label, Label]]:
    """Each row's job and operation. With no column for that, a job's rows count from 0."""
    jobs = labels(found, "job")
    for role, patterns in _OPERATION.items():
        found.add({role: patterns})
        if role in found.places:
            return list(zip(jobs, labels(found, role), strict=True))
    counts: dict[Label, itertools.count] = collections.defaultdict(itertools.count)
    return [(job, next(counts[job])) for job in jobs]


def labels(found: Columns, role: str) -> Sequence[Label]:
    """A column's cells: as numbers if all are whole numbers, and otherwise as names."""
    for where, [cell] in found.cells(role):
        if _MISSING.fullmatch(cell):
            raise InputError(f"{where}: the {role} is missing")
    cells = found.column(found.places[role])
    if all(map(WHOLE.fullmatch, cells)):
        return [int(cell.partition(".")[0]) for cell in cells]
    names = as_names(cells) or cells
    if role not in _OPERATION:
        _check_spellings(found, role, names)
    return names


def _check_spellings(found: Columns, role: str, names: Sequence[str]) -> None:
    """Taken for two machines, Saw and saw would work at the same time."""
    spellings: dict[str, str] = {}
    for (where, _), name in zip(found.rows, names, strict=True):
        folded = unicodedata.normalize("NFKC", name).casefold().replace(" ", "").rstrip(".")
        if (other := spellings.setdefault(folded, name)) != name:
            raise InputError(
                f"{where}: {excerpt(name)} may or may not be the {role} {excerpt(other)}",
                "spell them alike, or further apart",
            )


def called(job: Label, operation: Label) -> str:
    """For a message."""
    job, operation = (excerpt(x) if isinstance(x, str) else x for x in (job, operation))
    return f"operation {operation} of job {job}"


def _in_order(operations: list[Label], resumed: str | None) -> list[Label]:
    """By number if they differ only in that, as op2 and op10 do, and otherwise as in the table."""
    parts = {x: part for x in operations if (part := _NUMBERED.fullmatch(str(x)))}
    if len(parts) == len(operations) and len({part[1] for part in parts.values()}) == 1:
        return sorted(operations, key=lambda operation: float(parts[operation][2]))
    if resumed:
        raise InputError(
            f"{resumed} comes again, and may be a later step or a choice of machine",
            "number the steps, or put an operation's machines in rows next to each other",
        )
    return operations
