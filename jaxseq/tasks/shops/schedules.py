"""A schedule as a table with a row for each operation, and such a table read back."""

import itertools
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.disk import excerpt, read_json
from jaxseq.files.inputs import Input
from jaxseq.files.tables.columns import UNIT, Roles, named_columns
from jaxseq.files.tables.numerals import parse_amount
from jaxseq.files.writing import write_csv
from jaxseq.tasks.shops import tables
from jaxseq.tasks.shops.instance import Label, Time, Workshop, as_number

_SCHEDULE: Roles = tables.JOB_AND_MACHINE | {"start": (f"start([ _]?time)?{UNIT}",)}
_PRECISION = Fraction(1, 10**13)  # Of a time that is not whole, once a spreadsheet has saved it.


class _Entry(NamedTuple):
    """What a file says of one operation."""

    where: str
    machine: str
    start: Fraction


class _Slot(NamedTuple):
    """An operation's place in a schedule. Slots sort into an order."""

    start: Time
    end: Time
    operation: int
    machine: int
    where: str
    called: str


_Entries = dict[tuple[str, str], _Entry]  # By job and operation.


def write_schedules(path: Path, shops: Sequence[Workshop], solutions: Sequence[Any]) -> None:
    """Writes job, operation, machine, start and end; for several shops, after the shop's name."""
    rows = []
    for shop, solution in zip(shops, solutions, strict=True):
        places = {label: place for place, label in enumerate(shop.machines)}
        slots = itertools.chain.from_iterable(solution)
        for (job, operation, choices), (machine, start) in zip(_listed(shop), slots, strict=True):
            end = as_number(Fraction(str(start)) + choices[places[machine]])
            row = {"job": job, "operation": operation, "machine": machine, "start": start}
            rows.append(({"instance": shop.name} if len(shops) > 1 else {}) | row | {"end": end})
    write_csv(path, rows)


def read_schedule(path: Path, shop: Workshop) -> np.ndarray:
    """The order of a feasible schedule, from the table or the JSON that `solve` writes."""
    read = _json_entries if Input(path).suffix == ".json" else _table_entries
    entries, slots = read(path, shop), []
    places = {str(label): place for place, label in enumerate(shop.machines)}
    for number, (job, operation, choices) in enumerate(_listed(shop)):
        called = tables.called(job, operation)
        if not (entry := entries.pop((str(job), str(operation)), None)):
            raise InputError(f"{path}: {called} is missing")
        if (machine := places.get(entry.machine, -1)) not in choices:
            raise InputError(f"{entry.where}: machine {excerpt(entry.machine)} cannot do {called}")
        end = entry.start + choices[machine]
        slots.append(_Slot(entry.start, end, number, machine, entry.where, called))
    for key, entry in entries.items():
        raise InputError(f"{entry.where}: {shop.name} has no {tables.called(*key)}")
    remaining = iter(slots)
    for own in shop.jobs:
        _check_in_turn(list(itertools.islice(remaining, len(own))), "")
    by_machine = sorted(slots, key=lambda slot: (slot.machine, slot))
    for machine, on_it in itertools.groupby(by_machine, lambda slot: slot.machine):
        _check_in_turn(list(on_it), f" on machine {shop.machines[machine]}")
    return np.array([(slot.operation, slot.machine) for slot in sorted(slots)])


def _listed(shop: Workshop) -> list[tuple[Label, Label, dict[int, Any]]]:
    """Each operation's job, its own label, and its durations by machine."""
    return [
        (job, operation, dict(choices))
        for job, labels, own in zip(shop.job_labels, shop.operation_labels, shop.jobs, strict=True)
        for operation, choices in zip(labels, own, strict=True)
    ]


def _check_in_turn(slots: Sequence[_Slot], place: str) -> None:
    for before, after in itertools.pairwise(slots):
        is_whole = before.end.denominator == after.start.denominator == 1
        if after < before or after.start < before.end * (1 if is_whole else 1 - _PRECISION):
            raise InputError(
                f"{after.where}: {after.called} starts at {as_number(after.start)}, "
                f"before {before.called} ends{place} at {as_number(before.end)}"
            )


def _json_entries(path: Path, shop: Workshop) -> _Entries:
    solution = read_json(path).get("solution")
    is_nested = isinstance(solution, list) and all(isinstance(x, list) for x in solution)
    if not solution or not is_nested or [*map(len, solution)] != [*map(len, shop.jobs)]:
        raise InputError(f"{path}: the key 'solution' does not list the operations of {shop.name}")
    entries = {}
    slots = itertools.chain.from_iterable(solution)
    for (job, operation, _), slot in zip(_listed(shop), slots, strict=True):
        if not isinstance(slot, list) or len(slot) != 2:
            raise InputError(f"{path}: expected [machine, start], not {excerpt(str(slot))}")
        start = parse_amount(str(slot[1]), "start", str(path))
        entries[str(job), str(operation)] = _Entry(str(path), str(slot[0]), start)
    return entries


def _table_entries(path: Path, shop: Workshop) -> _Entries:
    if not (found := named_columns(Input(path).table, [_SCHEDULE], None)):
        raise InputError(f"{path}: expected a header with job, operation, machine and start")
    found.add({"instance": ("instance",)})
    if "instance" in found.places:
        found.rows = [row for row in found.rows if row[1][found.places["instance"]] == shop.name]
    if not found.rows:
        raise InputError(f"{path}: there is no row for {shop.name}")
    starts, entries = found.table.plain(found.cells("start")), {}
    rows = zip(starts, tables.operation_keys(found), tables.labels(found, "machine"), strict=True)
    for (where, [start]), (job, operation), machine in rows:
        if (key := (str(job), str(operation))) in entries:
            raise InputError(f"{where}: {tables.called(job, operation)} has a row further up")
        entries[key] = _Entry(where, str(machine), parse_amount(start, "start", where))
    return entries
