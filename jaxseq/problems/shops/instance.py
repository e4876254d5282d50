"""A shop as arrays, and how one is made from a list of jobs."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq._support.traces import kept_jit
from jaxseq.reference.packing import whole_numbers
from jaxseq.reference.shops import Jobs, check_jobs

LONGEST = 2**29  # No schedule takes longer, so a sum of three times still fits an int32.


class Shop(NamedTuple):
    """One instance, or with a first axis added, a batch. `stack_shops` makes one from numbers.

    Operations are numbered job by job, and padding comes last. Times are whole numbers.

    Attributes:
        machines: [operations, choices], those that can do it, the fastest first, and then -1.
        durations: [operations, choices], on each of them.
        offsets: [jobs + 1]. Job j has the operations from `offsets[j]` up to `offsets[j + 1]`.
        work: [operations], the shortest durations of this one and the rest of its job.
        loads: [machines], the work that each can expect.
        bottlenecks: [operations, 2], how much the rest of its job needs the busiest machines, and
            how much work it has left after them.
    """

    machines: Array
    durations: Array
    offsets: Array
    work: Array
    loads: Array
    bottlenecks: Array


def stack_shops(shops: Sequence[Jobs], at_least: tuple[int, int, int, int] = (1, 1, 1, 1)) -> Shop:
    """Makes a padded batch. A shop lists jobs, and a job lists its operations in order.

    An operation lists its choices as (machine, duration), with machines from 0. Each shop's
    durations are divided by their greatest common divisor, so the unit of time changes nothing.
    They are rounded only if they then add up to more than 2²⁹.

    Args:
        at_least: the jobs, operations, choices and machines to pad to.

    >>> from jaxseq.problems import stack_shops
    >>> jobs = [[[(0, 1.5)], [(1, 0.5)]], [[(0, 2), (1, 1)]]]
    >>> stack_shops([jobs]).durations.tolist()
    [[[3, 0], [1, 0], [2, 4]]]
    """
    sizes = np.max([at_least, *map(_sizes, shops)], axis=0).tolist()
    padded = [_padded(jobs, *sizes[:3]) for jobs in shops]
    return _completed_batch(sizes[3], *map(np.stack, zip(*padded, strict=True)))


def completed(machines: Array, durations: Array, offsets: Array, machine_count: int) -> Shop:
    """Adds the fields that follow from the first three."""
    job_ends = offsets[jnp.minimum(job_of(offsets, len(machines)) + 1, len(offsets) - 1)]

    def to_end_of_job(values: Array) -> Array:
        sums = jnp.pad(jnp.cumsum(values), (1, 0))
        return sums[job_ends] - sums[:-1]

    fastest = durations[:, 0]
    work = to_end_of_job(fastest)
    loads = jnp.zeros(machine_count).at[machines].add(expected_work(machines, durations))
    unit = mean_duration(loads, offsets)
    busy = jax.nn.softmax((loads - loads.max()) / (2 * unit), where=loads > 0)[machines[:, 0]]
    needs = jnp.stack([busy * fastest, busy * (work - fastest)]) / unit
    # As whole numbers, the sums of a job owe nothing to the jobs before it, even if they overflow.
    later = jax.vmap(to_end_of_job)(jnp.int32(1024 * needs)) - jnp.int32(1024 * needs)
    return Shop(machines, durations, offsets, work, loads, later.T / 1024)


def job_of(offsets: Array, operations: int) -> Array:
    """The job of each operation. That of padding is one past the last."""
    return jnp.searchsorted(offsets[1:], jnp.arange(operations), side="right")


def expected_work(machines: Array, durations: Array) -> Array:
    """Spreads operations [..., choices] over their machines, with most on the fastest."""
    speeds = jnp.maximum(durations[..., :1], 1e-3) / jnp.maximum(durations, 1e-3)
    weights = jnp.where(machines >= 0, speeds**3, 0.0)
    return durations * weights / jnp.maximum(jnp.sum(weights, axis=-1, keepdims=True), 1)


def mean_duration(loads: Array, offsets: Array) -> Array:
    """The unit in which a policy sees times."""
    return jnp.maximum(jnp.sum(loads), 1) / jnp.maximum(offsets[-1], 1)


@kept_jit
def _completed_batch(machine_count: int, *fields: Array) -> Shop:
    return jax.vmap(functools.partial(completed, machine_count=machine_count))(*fields)


def _sizes(jobs: Jobs) -> tuple[int, int, int, int]:
    check_jobs(jobs)
    operations = [operation for job in jobs for operation in job]
    machines = 1 + max(machine for choices in operations for machine, _ in choices)
    return len(jobs), len(operations), max(map(len, operations)), machines


def _padded(jobs: Jobs, job_count: int, count: int, choices: int) -> tuple[np.ndarray, ...]:
    operations = [sorted(x, key=lambda pair: pair[::-1]) for job in jobs for x in job]
    pairs = [pair for operation in operations for pair in operation]
    used = np.zeros((count, choices), bool)
    used[: len(operations)] = np.arange(choices) < np.array([*map(len, operations)])[:, None]
    machines, durations = np.full(used.shape, -1, np.int32), np.zeros(used.shape, object)
    machines[used] = [machine for machine, _ in pairs]
    durations[used] = whole_numbers([duration for _, duration in pairs])[0]
    durations //= math.gcd(*durations[used]) or 1
    if (total := durations.max(axis=1).sum()) > LONGEST:
        durations = durations * LONGEST // total
    lengths = [0, *map(len, jobs)] + [0] * (job_count - len(jobs))
    return machines, durations.astype(np.int32), np.cumsum(lengths, dtype=np.int32)
