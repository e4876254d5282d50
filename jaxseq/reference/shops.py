"""Schedules of job shops, plain and flexible: their times, and CP-SAT's."""

import collections
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from jaxseq._support.errors import InputError, import_extra
from jaxseq.reference.packing import Number, whole_numbers

# Jobs, their operations in order, and each operation's choices as (machine, duration).
Jobs = Sequence[Sequence[Sequence[tuple[int, Number]]]]

_LONGEST = 2**40  # CP-SAT takes whole numbers, whose sums must not overflow.


def check_jobs(jobs: Jobs) -> None:
    """Refuses what is no shop."""
    if not any(map(len, jobs)):
        raise InputError("a shop needs at least one operation")
    for number, job in enumerate(jobs):
        for place, choices in enumerate(job):
            where, machines = f"operation {place} of job {number}", [x for x, _ in choices]
            if not machines or min(machines) < 0 or len(set(machines)) < len(machines):
                raise InputError(f"{where} needs distinct machines from 0 up, not {machines}")
            if not all(0 <= duration < math.inf for _, duration in choices):
                raise InputError(f"{where} has a duration that is negative or not finite")


def shop_times(jobs: Jobs, order: Iterable[Sequence[int]]) -> list[tuple[int, Any, Any]]:
    """Each operation's (machine, start, end), job by job, in the durations' own type of number.

    `order` has a row of (operation, machine) for each, and may end in rows of -1. In that order,
    each starts as soon as its job and its machine are free. Any other order is a `ValueError`.

    >>> from jaxseq.reference.shops import shop_times
    >>> shop_times([[[(0, 3)], [(1, 2)]], [[(0, 4)]]], [(2, 0), (0, 0), (1, 1)])
    [(0, 4, 7), (1, 7, 9), (0, 0, 4)]
    """
    operations = [(place, dict(choices)) for job in jobs for place, choices in enumerate(job)]
    rows = [(int(operation), int(machine)) for operation, machine in order if operation >= 0]
    if sorted(operation for operation, _ in rows) != list(range(len(operations))):
        raise ValueError("an order must have each operation once")
    times: dict[int, tuple[int, Any, Any]] = {}
    free: dict[int, Any] = {}
    for operation, machine in rows:
        place, durations = operations[operation]
        if machine not in durations:
            raise ValueError(f"machine {machine} cannot do operation {operation}")
        if place and operation - 1 not in times:
            raise ValueError(f"operation {operation} comes before its turn in its job")
        start = max(times[operation - 1][2] if place else 0, free.get(machine, 0))
        free[machine] = start + durations[machine]
        times[operation] = machine, start, free[machine]
    return [times[operation] for operation in range(len(operations))]


def cp_sat_order(
    jobs: Jobs,
    seconds: float,
    workers: int = 2,
    seed: int = 0,
    on_order: Callable[[float, np.ndarray], object] | None = None,
) -> np.ndarray:
    """The best order [operations, 2] that CP-SAT finds in time. It needs the extra `ortools`.

    The jobs and the order are as for `shop_times`. A `TimeoutError` says that it found none.
    `on_order` is given the solver's seconds and each better order, as it is found.
    """
    check_jobs(jobs)
    sat = import_extra("ortools.sat.python.cp_model", "ortools", "this solver")
    operations = _in_whole_numbers([choices for job in jobs for choices in job])
    horizon = sum(max(durations.values()) for durations in operations)
    model, intervals, rows = sat.CpModel(), collections.defaultdict(list), []
    for durations in operations:
        start, end = (model.new_int_var(0, horizon, "") for _ in range(2))
        chosen = {x: model.new_bool_var("") if len(durations) > 1 else True for x in durations}
        model.add_exactly_one(chosen.values())
        model.add(end == start + sum(durations[x] * chosen[x] for x in durations))
        for machine, duration in durations.items():
            interval = model.new_optional_fixed_size_interval_var
            intervals[machine].append(interval(start, duration, chosen[machine], ""))
        rows.append((start, end, chosen))
    for on_one_machine in intervals.values():
        model.add_no_overlap(on_one_machine)
    makespan, remaining = model.new_int_var(0, horizon, ""), iter(rows)
    for job in jobs:
        steps = [*itertools.islice(remaining, len(job)), (makespan, None, None)]
        for (_, end, _), (start, _, _) in itertools.pairwise(steps):
            model.add(end <= start)
    model.minimize(makespan)

    solver = sat.CpSolver()
    settings = solver.parameters
    settings.max_time_in_seconds, settings.num_workers, settings.random_seed = (
        seconds,
        workers,
        seed,
    )

    class Listener(sat.CpSolverSolutionCallback):  # type: ignore[name-defined]
        def on_solution_callback(self) -> None:
            if on_order:
                on_order(self.wall_time, _order(self.value, rows))

    if solver.solve(model, Listener() if on_order else None) not in (sat.OPTIMAL, sat.FEASIBLE):
        raise TimeoutError(f"CP-SAT found no schedule in {seconds:g} s")
    return _order(solver.value, rows)


def _order(value: Callable[[Any], int], rows: Sequence[tuple]) -> np.ndarray:
    """From the values of each operation's variables: its start, its end, and its machines."""
    found = sorted(
        (value(start), value(end), number, max(on, key=lambda x: value(on[x])))
        for number, (start, end, on) in enumerate(rows)
    )
    return np.array([row[2:] for row in found], int).reshape(-1, 2)


def _in_whole_numbers(operations: Sequence[Sequence[tuple[int, Number]]]) -> list[dict[int, int]]:
    whole = whole_numbers([duration for choices in operations for _, duration in choices])[0]
    unit = max(math.gcd(*whole), sum(whole) // _LONGEST, 1)
    scaled = (number // unit for number in whole)
    return [{machine: next(scaled) for machine, _ in choices} for choices in operations]
