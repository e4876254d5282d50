"""A shop in its file's own numbers and names."""

import dataclasses
import itertools
from collections.abc import Sequence
from fractions import Fraction
from typing import Self

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.reference.shops import Jobs, shop_times

MAX_OPERATIONS, MAX_MACHINES, MAX_CHOICES = 10_000, 1000, 100

Label = int | str  # What a file calls a job, an operation or a machine.
Time = int | Fraction
Job = list[list[tuple[Label, Time]]]  # For each operation, its choices as (machine, duration).


@dataclasses.dataclass(frozen=True, eq=False)
class Workshop:
    """An answer to it is an order: rows of (operation, machine), as `shop_times` takes them.

    Attributes:
        jobs: with exact durations, and with each machine as its place in `machines`.
        machines: those that an operation can use.
        job_labels: a table's, or else numbers from 0.
        operation_labels: for each job, likewise.
    """

    name: str
    jobs: Jobs
    machines: Sequence[Label]
    job_labels: Sequence[Label]
    operation_labels: Sequence[Sequence[Label]]
    names = None

    @classmethod
    def of(cls, name: str, jobs: Sequence[Job], where: str = "") -> Self:
        """From jobs with the file's own machines. `where` is for a message."""
        operations = [choices for job in jobs for choices in job]
        machines = sorted({machine for choices in operations for machine, _ in choices})
        check_count(len(operations), MAX_OPERATIONS, "operations", where or name)
        check_count(len(machines), MAX_MACHINES, "machines", where or name)
        widest = max(map(len, operations))
        check_count(widest, MAX_CHOICES, "machines for one operation", where or name)
        place = {machine: index for index, machine in enumerate(machines)}
        placed = [[[(place[x], time) for x, time in choices] for choices in job] for job in jobs]
        return cls(name, placed, machines, range(len(jobs)), [range(len(job)) for job in jobs])

    @property
    def size(self) -> int:
        """The number of operations."""
        return sum(map(len, self.jobs))

    def timetable(self, order: np.ndarray) -> list[list[tuple[int, Time, Time]]]:
        """For each job, the (machine, start, end) of its operations. The order is checked."""
        times = iter(shop_times(self.jobs, order.tolist()))
        return [list(itertools.islice(times, len(job))) for job in self.jobs]

    def makespan(self, order: np.ndarray) -> int | float:
        """When the last operation ends."""
        return as_number(max(end for *_, end in shop_times(self.jobs, order.tolist())))


def check_count(count: int, most: int, things: str, where: str) -> None:
    """Refuses a shop that is too large."""
    if count > most:
        raise InputError(f"{where}: the shop is over the limit of {most:,} {things}")


def as_number(time: Time) -> int | float:
    """For JSON and tables: whole if it can be."""
    return int(time) if time.denominator == 1 else float(time)
