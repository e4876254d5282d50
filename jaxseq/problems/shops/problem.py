"""Scheduling a shop by dispatching: one operation at a time, each as early as it can start."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxseq._support.kernels import pick
from jaxseq.problems.graph import Graph
from jaxseq.problems.shops.disjunctive import disjunctive_graph
from jaxseq.problems.shops.generating import random_shop
from jaxseq.problems.shops.instance import LONGEST, Shop, expected_work, mean_duration

_NEVER = 2 * LONGEST
_LOOKAHEAD = 3  # The later operations of a job that the view describes.


class Floor(NamedTuple):
    """The state of a shop's episode."""

    next: Array  # [jobs], the operation
    job_free: Array  # [jobs], a time
    machine_free: Array  # [machines], a time
    loads: Array  # [machines], the expected work that is left
    queues: Array  # [2, machines], the parts of it that are next in their jobs, and next but one
    order: Array  # [operations], of operation * choices + choice, and then -1
    scheduled: Array  # How many operations are.


class ShopView(NamedTuple):
    """What a policy sees of a conflict. No figure depends on the unit of time."""

    jobs: Array  # [jobs, 27]
    machine: Array  # [9], of the one that they compete for, and of the whole shop


class _Conflict(NamedTuple):
    """The jobs that compete for one machine. All but `machine` are [jobs]."""

    machine: Array
    allowed: Array
    start: Array
    duration: Array
    elsewhere: Array  # The earliest finish on any other machine.
    work: Array  # That the job has left.


@dataclasses.dataclass(frozen=True)
class JobShop:
    """The job shop and the flexible job shop, for the least makespan. An instance is a `Shop`.

    Each step finds the machine on which any job's next operation could finish first. An action is
    one of the jobs that could start there before that time, and its operation goes to that machine.
    Some such sequence is optimal (Giffler and Thompson, 1960), also where machines are a choice.

    All attributes but `graph` are for `generate`. Other methods take any shop.

    Attributes:
        size: the number of jobs.
        machines: their number, which is also the mean number of operations in a job.
        max_machines: if set, a shop has up to this many machines, and fewer jobs in proportion.
        choices: the most machines that can do one operation of a flexible shop.
        flexible: the share of flexible shops, if `choices` is over 1.
        graph: whether the view is the disjunctive graph that is left, for `networks.GraphPointer`.

    >>> import jax
    >>> from jaxseq.problems import JobShop
    >>> JobShop(size=6, machines=4, choices=2).generate(jax.random.key(0)).durations.shape
    (24, 2)
    """

    size: int = 15
    machines: int = 15
    max_machines: int | None = None
    choices: int = 1
    flexible: float = 1.0
    graph: bool = False

    def generate(self, key: Array) -> Shop:
        """A job shop as Taillard drew his, or a flexible one with jobs of unequal length."""
        machines = self.machines, self.max_machines or self.machines
        return random_shop(key, self.size, machines, self.choices, self.flexible)

    def inputs(self, instance: Shop) -> tuple[Array, Array]:
        """Features [operations, 2]: the shortest duration, and the job's work from there on."""
        import chex  # It is slow to import.

        chex.assert_equal_shape([instance.machines, instance.durations])
        times = jnp.stack([instance.durations[:, 0], instance.work], axis=1)
        unit = mean_duration(instance.loads, instance.offsets)
        return _squashed(times / unit), instance.machines[:, 0] >= 0

    def max_steps(self, instance: Shop) -> int:
        """One step for each operation."""
        return len(instance.machines)

    def reset(self, instance: Shop) -> Floor:
        """Nothing is scheduled."""
        firsts, loads = instance.offsets[:-1], jnp.asarray(instance.loads)
        ahead = jnp.arange(2)[:, None]
        machines, work = _spread(instance, firsts + ahead, instance.offsets[1:])
        return Floor(
            next=jnp.asarray(firsts),
            job_free=jnp.zeros(len(firsts), jnp.int32),
            machine_free=jnp.zeros(len(loads), jnp.int32),
            loads=loads,
            queues=jnp.zeros((2, len(loads)), loads.dtype).at[ahead[..., None], machines].add(work),
            order=jnp.full(len(instance.machines), -1, jnp.int32),
            scheduled=jnp.int32(0),
        )

    def observe(self, instance: Shop, state: Floor) -> tuple[ShopView | Graph, Array]:
        """The view, and the jobs [jobs] that compete for the machine."""
        conflict = _conflict(instance, state)
        view = _view(instance, state, conflict)
        return disjunctive_graph(instance, state, view) if self.graph else view, conflict.allowed

    def step(self, instance: Shop, state: Floor, action: Array) -> Floor:
        """Schedules the next operation of the job `action`."""
        conflict, operation = _conflict(instance, state), state.next[action]
        finish = (conflict.start + conflict.duration)[action]
        job, every = jnp.arange(len(state.next)) == action, jnp.arange(len(state.loads))
        end = jnp.asarray(instance.offsets)[action + 1]
        machines, work = _spread(instance, operation + jnp.arange(3), end)
        work = jnp.sum(work[..., None] * (machines[..., None] == every), axis=1)
        entry = operation * machines.shape[1] + jnp.argmax(machines[0] == conflict.machine)
        return Floor(
            next=state.next + job,
            job_free=jnp.where(job, finish, state.job_free),
            machine_free=jnp.where(every == conflict.machine, finish, state.machine_free),
            loads=state.loads - work[0],
            queues=state.queues - work[:2] + work[1:],
            order=jnp.where(
                jnp.arange(len(state.order)) == state.scheduled, jnp.int32(entry), state.order
            ),
            scheduled=state.scheduled + 1,
        )

    def score(self, instance: Shop, state: Floor) -> Array:
        """Minus the makespan. Before the end, jobs and machines add the work they have left."""
        work = _read(instance.work, state.next, instance.offsets[1:], 0)
        machines = jnp.max(state.machine_free + state.loads) * (
            state.scheduled < instance.offsets[-1]
        )
        return -jnp.maximum(jnp.max(state.job_free + work), machines)

    def solution(self, instance: Shop, state: Floor) -> Array:
        """Rows [operations, 2] of (operation, machine), and then of -1.

        In this order, each starts as soon as its job and its machine are free.
        """
        operations = state.order // instance.machines.shape[1]
        rows = jnp.stack([operations, jnp.ravel(instance.machines)[state.order]], axis=1)
        return jnp.where(state.order[:, None] >= 0, rows, -1)

    def rules(self) -> dict[str, Callable[[Shop, Floor], Array]]:
        """The usual priorities, among jobs that start first and finish no sooner elsewhere."""
        return {
            "most_work": _rule(lambda shop, floor, conflict: conflict.work),
            "shortest": _rule(lambda shop, floor, conflict: -conflict.duration),
            "most_operations": _rule(lambda shop, floor, conflict: shop.offsets[1:] - floor.next),
            "first_in": _rule(lambda shop, floor, conflict: -floor.job_free),
        }


def _rule(priority: Callable[[Shop, Floor, _Conflict], Array]) -> Callable[[Shop, Floor], Array]:
    def rate(shop: Shop, floor: Floor) -> Array:
        conflict = _conflict(shop, floor)
        suited = conflict.allowed & (conflict.start + conflict.duration <= conflict.elsewhere)
        prompt = conflict.start == jnp.min(conflict.start, where=suited, initial=_NEVER)
        return jnp.where(suited & prompt, priority(shop, floor, conflict), -jnp.inf)

    return rate


def _read(table: Array, operations: Array, ends: Array, otherwise: int) -> Array:
    """The rows of a table [operations, ...], or `otherwise` past the end of the job."""
    rows = pick(table, jnp.minimum(operations, len(table) - 1))
    inside = jnp.expand_dims(operations < ends, range(operations.ndim, rows.ndim))
    return jnp.where(inside, rows, otherwise)


def _spread(shop: Shop, operations: Array, ends: Array) -> tuple[Array, Array]:
    """The operations' machines [..., choices], and the work that each can expect of them."""
    machines = _read(shop.machines, operations, ends, -1)
    return machines, expected_work(machines, _read(shop.durations, operations, ends, 0))


def _conflict(shop: Shop, floor: Floor) -> _Conflict:
    ends = shop.offsets[1:]
    machines = _read(shop.machines, floor.next, ends, -1).T  # [choices, jobs]
    durations = _read(shop.durations, floor.next, ends, 0).T
    starts = jnp.maximum(floor.job_free, pick(floor.machine_free, jnp.maximum(machines, 0)))
    finishes = jnp.where(machines >= 0, starts + durations, _NEVER)
    first = jnp.min(finishes)
    machine = jnp.max(machines, where=finishes == first, initial=0)
    here = machines == machine
    return _Conflict(
        machine=machine,
        allowed=jnp.any(here & ((starts < first) | (finishes == first)), axis=0),
        start=jnp.maximum(floor.job_free, floor.machine_free[machine]),
        duration=jnp.max(durations, axis=0, where=here, initial=0),
        elsewhere=jnp.min(finishes, axis=0, where=~here, initial=_NEVER),
        work=_read(shop.work, floor.next, ends, 0),
    )


def _view(shop: Shop, floor: Floor, conflict: _Conflict) -> ShopView:
    """Times count from the earliest start in the conflict, and slacks from a guessed makespan."""
    machine, allowed, start, duration, elsewhere, work = conflict
    ends, unit = shop.offsets[1:], mean_duration(shop.loads, shop.offsets)
    now = jnp.min(start, where=allowed, initial=jnp.max(floor.job_free))
    free = jnp.maximum(floor.machine_free - now, 0)
    machine_needs = free + floor.loads
    job_needs = jnp.maximum(floor.job_free - now, 0) + work
    horizon = jnp.maximum(jnp.maximum(machine_needs.max(), job_needs.max()), unit)
    delay, finish = start - now, start + duration

    times = [
        duration,
        4.0 * delay,
        jnp.maximum(now - floor.job_free, 0),
        job_needs.max() - job_needs,
        duration - _read(shop.durations[:, 0], floor.next, ends, 0),
        jnp.minimum(elsewhere - finish, 4 * unit),
    ]
    ratios = [
        work / horizon,
        work / jnp.maximum(work.max(), 1),
        (ends - floor.next) / jnp.maximum(jnp.max(ends - floor.next), 1),
        elsewhere < _NEVER,
        *_squashed(_read(shop.bottlenecks, floor.next, ends, 0).T),
    ]
    arrival = finish - now
    for ahead in range(1, _LOOKAHEAD + 1):
        there = _read(shop.machines[:, 0], floor.next + ahead, ends, -1)
        length = _read(shop.durations[:, 0], floor.next + ahead, ends, 0)
        ready, queue, coming, needs = (
            jnp.where(there >= 0, pick(x, jnp.maximum(there, 0)), 0)
            for x in (free, *floor.queues, machine_needs)
        )
        times += [length, ready - arrival, ready + queue - arrival, coming]
        ratios += [jnp.square(needs / horizon)]
        arrival = jnp.maximum(arrival, ready) + length
    jobs = jnp.stack([*(_squashed(x / unit) for x in times), *ratios], axis=1)

    needs, count = machine_needs[machine], jnp.maximum(jnp.sum(shop.loads > 0), 1)
    spans = [horizon / 8, horizon - needs, *floor.queues[:, machine], floor.queues[0].sum() / count]
    shares = [needs, machine_needs.max(), jnp.sum(machine_needs) / count, job_needs.max()]
    whole = jnp.append(_squashed(jnp.stack(spans) / unit), jnp.stack(shares) / horizon)
    return ShopView(jobs, whole)


def _squashed(x: Array) -> Array:
    """Nearly x up to 1, and never over 4, so that a huge shop looks like a large one."""
    return x / (1 + jnp.abs(x) / 4)
