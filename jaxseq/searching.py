"""Runs a search on many instances: groups them by size, paces the work and keeps to the time."""

import dataclasses
import itertools
import math
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxseq._support.batching import batch_mesh
from jaxseq._support.errors import InputError
from jaxseq._support.trees import rows
from jaxseq.deadlines import run_until
from jaxseq.decoding import init_params
from jaxseq.files import Customers, Inventory
from jaxseq.problems import (
    CVRP,
    TSP,
    ConvexHull,
    Knapsack,
    WindowedTSP,
    stack_items,
    stack_labelled,
    stack_orders,
    stack_points,
    stack_segments,
)
from jaxseq.programs import Program, Solutions, advance_batch, begin_batch, decode_batch
from jaxseq.settings import MAX_SAMPLES, Decoding
from jaxseq.types import Params, PyTree

Instance = np.ndarray | Inventory | Customers  # The array is points [n, 2].

_USUAL_HULL_STEPS = 32  # A hull of 500 uniform points has about 17 corners.
_SECONDS_PER_CALL = 0.25
_BATCH_SIZE, _ROUNDS = 128, 100
# Work is counted in scores: inputs times steps, for each episode.
_BRIEF_WORK = 2 * 10**7  # A second or two on a CPU.
_ROUND_WORK = _BATCH_SIZE * 200**2
_MAX_ACTIVE_WORK = 5000**2  # The gradient keeps a few floats for each.


class Output(NamedTuple):
    """One instance's `problem.solution` without padding, or None if it never ended.

    `candidates` counts the solutions that it was chosen from. It is 0 for the greedy solution that
    stands by in case a search is stopped.
    """

    indices: np.ndarray | None
    candidates: int


class _Group(NamedTuple):
    """Instances of similar size, as one padded batch."""

    rows: list[int]
    batch: PyTree
    steps: int | None
    work: int  # of one episode


def search_all(
    program: Program, params: Params, instances: Sequence[Instance], decoding: Decoding
) -> list[list[Output]]:
    """For each instance, what the search found. One that may be stopped has greedy's before it."""
    deadline = time.monotonic() + (decoding.seconds or math.inf)
    groups = list(_grouped(program, instances))
    work = sum(group.work * len(group.rows) for group in groups) * program.width
    if program.search == "active" and max(group.work for group in groups) > _MAX_ACTIVE_WORK:
        raise InputError(f"active search has a limit of {_MAX_ACTIVE_WORK:,} inputs times steps")
    brief = program.search == "beam" and work < _BRIEF_WORK and not decoding.seconds
    if brief or program.search in ("greedy", "ensemble"):
        outputs = _decode(program, params, groups)
        return [[outputs[row]] for row in range(len(instances))]

    greedy = _decode(dataclasses.replace(program, search="greedy", width=1), params, groups)
    greedy = {row: output._replace(candidates=0) for row, output in greedy.items()}
    found: dict[int, Output] = {}
    if program.search == "beam":
        improving = _widen(program, params, groups, found, hurried=bool(decoding.seconds))
    else:
        improving = _sample(program, params, groups, found, decoding, deadline)

    def report() -> str:
        candidates = sum(output.candidates for output in list(found.values()))
        return f"search: {len(found)}/{len(instances)} instances, {candidates:,} candidates"

    run_until(improving, deadline, report)
    return [[greedy[row], *filter(None, [found.get(row)])] for row in range(len(instances))]


def _grouped(program: Program, instances: Sequence[Instance]) -> Iterator[_Group]:
    sizes = [len(x) if isinstance(x, np.ndarray) else x.size for x in instances]
    by_size = sorted(range(len(instances)), key=sizes.__getitem__)
    for _, group in itertools.groupby(by_size, key=lambda row: sizes[row].bit_length()):
        members, steps = list(group), None
        chosen: list = [instances[row] for row in members]
        if isinstance(program.problem, Knapsack):
            batch: PyTree = stack_items([inventory.for_model() for inventory in chosen])
            steps = max(1, *(inventory.most_items() for inventory in chosen))
        elif isinstance(program.problem, CVRP):
            batch = stack_orders([customers.for_model() for customers in chosen])
        elif isinstance(program.problem, WindowedTSP):
            batch = stack_segments(chosen)
        else:
            batch = (stack_points if isinstance(program.problem, TSP) else stack_labelled)(chosen)
        size = sizes[members[-1]]
        yield _Group(members, jax.device_get(batch), steps, size * (steps or size))


def _decode(program: Program, params: Params, groups: Sequence[_Group]) -> dict[int, Output]:
    outputs: dict[int, Output] = {}
    for members, batch, steps, _ in groups:
        limits, left = [steps], np.arange(len(members))
        # A best beam that has ended stays the best, so most hulls need far fewer steps than n.
        if isinstance(program.problem, ConvexHull) and batch.mask.shape[1] > _USUAL_HULL_STEPS:
            limits.insert(0, _USUAL_HULL_STEPS)
        while limits and len(left):
            limited = dataclasses.replace(program, steps=limits.pop(0))
            with jax.set_mesh(batch_mesh() if len(left) > 1 else None):
                found = _outputs(decode_batch(limited, params, rows(batch, left)), program.width)
            outputs |= {members[i]: output for i, output in zip(left, found, strict=True)}
            left = left[[output.indices is None for output in found]]
    return outputs


def _widen(
    program: Program,
    params: Params,
    groups: Sequence[_Group],
    found: dict[int, Output],
    hurried: bool,
) -> Iterator[None]:
    """A beam cannot stop halfway. So against a clock, beams of a quarter the width go first."""
    widths = [program.width]
    while hurried and widths[0] >= 8:
        widths.insert(0, widths[0] // 4)
    for width in widths:
        for group in groups:
            found |= _decode(dataclasses.replace(program, width=width), params, [group])
            yield


def _sample(
    program: Program,
    params: Params,
    groups: Sequence[_Group],
    found: dict[int, Output],
    decoding: Decoding,
    deadline: float,
) -> Iterator[None]:
    """Sampling or active search. The time that is left is shared evenly among the instances."""
    weights_key, key = jax.random.split(jax.random.key(decoding.seed or 0))
    if decoding.from_scratch:
        params = init_params(program.policy, weights_key, program.problem, rows(groups[0].batch, 0))
    waiting = sum(len(group.rows) for group in groups)
    for group in groups:
        width = decoding.batch_size or min(max(_ROUND_WORK // group.work, 4), _BATCH_SIZE)
        samples = decoding.samples or (MAX_SAMPLES if decoding.seconds else _ROUNDS * width)
        sized = dataclasses.replace(program, width=min(width, samples), steps=group.steps)
        # A CPU's cores share one instance's samples. An accelerator needs many instances at once.
        together = (
            1 if jax.default_backend() == "cpu" else max(1, 8 * _ROUND_WORK // group.work // width)
        )
        for first in range(0, len(group.rows), together):
            members = group.rows[first : first + together]
            keys = jax.vmap(jax.random.fold_in, (None, 0))(key, np.array(members))
            batch = rows(group.batch, slice(first, first + together))
            share = len(members) / waiting
            for outputs in _paced(sized, params, batch, keys, samples, deadline, share):
                found |= dict(zip(members, outputs, strict=True))
                yield
            waiting -= len(members)


def _paced(
    program: Program,
    params: Params,
    batch: PyTree,
    keys: jax.Array,
    samples: int,
    deadline: float,
    share: float,
) -> Iterator[list[Output]]:
    """Searches in short calls, for `share` of the time that is left once it is compiled."""

    def advance(progress: PyTree, total: int) -> tuple[PyTree, list[Output]]:
        with jax.set_mesh(mesh):
            progress, solutions = advance_batch(program, params, batch, keys, progress, total)
        return progress, _outputs(solutions, total)

    with jax.set_mesh(mesh := batch_mesh()):
        start = begin_batch(program, params, batch, keys)
    progress, _ = advance(start, 0)
    began = time.monotonic()
    stop, tried, rounds = began + share * (deadline - began), 0, 1
    while rounds and tried < samples:
        tried = min(samples, tried + rounds * program.width)
        progress, outputs = advance(progress, tried)
        yield outputs
        now = time.monotonic()
        per_round = max(now - began, 1e-6) * program.width / tried
        rounds = round(min(max(_SECONDS_PER_CALL / per_round, 1), max(stop - now, 0) / per_round))


def _outputs(solutions: Solutions, candidates: int) -> list[Output]:
    pairs = zip(*jax.device_get(solutions), strict=True)
    return [Output(row[row >= 0] if ended else None, candidates) for row, ended in pairs]
