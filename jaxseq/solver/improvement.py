"""Improvement search on each instance in turn, with a lane on each core."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Callable, Iterator

import jax
import numpy as np
from jax.sharding import NamedSharding

from jaxseq._support.batching import batch_mesh, on_host, platform
from jaxseq._support.errors import InputError
from jaxseq._support.memory import share_of_memory
from jaxseq._support.trees import rows
from jaxseq.problems import ProblemWithRuin, ProblemWithSolution, ProblemWithUndo
from jaxseq.problems.problem import offers
from jaxseq.search.programs import begin_lanes, improve_lanes
from jaxseq.solver.driver import Answers, Job
from jaxseq.solver.options import MAX_SAMPLES
from jaxseq.solver.pacing import paced
from jaxseq.solver.searchers import Group, grouped, program_of
from jaxseq.tasks.costs import CostCodec

_ROUNDS = 1000  # By default, unless the codec has a time.
# With a count of rounds, the answer depends on the lanes, so they must not follow the cores.
_CPU_LANES, _ACCELERATOR_LANES = 2, 256
_SMALL, _FEW_ROUNDS = 30, 10  # Places, and rounds for each: a larger instance needs many more.
_LEAST_SHARE = 0.25  # Of a time limit, which the search gets however long compilation took.

Advance = Callable[[int, tuple[float, float], int], Answers]


def improvement(job: Job) -> Iterator[Answers]:
    """The time that the first solutions leave is shared evenly among the instances."""
    options, problem = job.options, job.models[0].problem
    if offers(problem, ProblemWithRuin) and not offers(problem, ProblemWithSolution):
        raise InputError(f"{type(problem).__name__} has a method ruin, so it needs a solution too")
    if isinstance(job.codec, CostCodec):
        job = job._replace(codec=dataclasses.replace(job.codec, lenient=True))
        largest = max(instance.size for instance in job.instances)
        if largest > _SMALL and (options.samples or np.inf) < _FEW_ROUNDS * largest:
            logging.getLogger(__name__).warning(
                f"{options.samples} rounds are few for {largest} places; "
                "leave out --samples, or give many thousands"
            )
    group_of, count, firsts = _packer(job), len(job.instances), Answers()
    for place in range(count):
        [answer] = _checked_lanes(job, group_of(place), place)(0, (1.0, 1.0), 1).values()
        firsts[place] = answer._replace(candidates=int(options.search == "greedy"))
        if place < count - 1:
            yield {place: firsts[place]}
    least = job.clock() + _LEAST_SHARE * (options.seconds or 0)
    if options.search == "improve" and job.deadline < least < np.inf:
        for found in _annealed(job._replace(deadline=least), group_of):
            firsts |= found
            if job.clock() >= least:
                break
    yield firsts
    if options.search == "improve" and job.deadline >= least:
        yield from _annealed(job, group_of)


def _packer(job: Job) -> Callable[[int], Group]:
    """Maps an instance's place to its group. One whose state is large is packed when it is due."""
    if offers(job.models[0].problem, ProblemWithUndo):
        return functools.lru_cache(1)(lambda i: Group([i], job.codec.pack([job.instances[i]])))
    return {place: group for group in grouped(job) for place in group.places}.__getitem__


def _annealed(job: Job, group_of: Callable[[int], Group]) -> Iterator[Answers]:
    options, count = job.options, len(job.instances)
    for place, instance in enumerate(job.instances):
        advance, seconds = _checked_lanes(job, group_of(place), place), _seconds(job, place)
        rounds = options.samples or (MAX_SAMPLES if seconds else _ROUNDS)
        hot, cold = heat = job.codec.heat(instance)
        for reached, used in paced(job, rounds, 1 / (count - place), 1, seconds or np.inf):
            yield advance(reached, (hot * (cold / hot) ** used,) * 2 if seconds else heat, rounds)


def _seconds(job: Job, place: int) -> float | None:
    """The most that an instance gets; None if only rounds count."""
    options = job.options
    return options.seconds or (None if options.samples else job.codec.seconds(job.instances[place]))


def _checked_lanes(job: Job, group: Group, place: int) -> Advance:
    """Should lenient rounding ever let a late answer through, the lanes begin again without it."""
    codec, instance, lanes = job.codec, job.instances[place], _lanes(job, group, place)

    def advance(reached: int, heat: tuple[float, float], horizon: int) -> Answers:
        nonlocal codec, lanes
        found = lanes(reached, heat, horizon)
        if not (isinstance(codec, CostCodec) and codec.lenient and found[place].well_formed):
            return found
        if codec.accepts(instance, found[place]):
            return found
        codec = dataclasses.replace(codec, lenient=False)
        lanes = _lanes(job, Group([place], codec.pack([instance])), place)
        return lanes(reached, heat, horizon)

    return advance


def _lanes(job: Job, group: Group, place: int) -> Advance:
    """A function that takes one instance's lanes to a round, and gives the best of them.

    A problem that changes its state in place makes many tiny steps, which a CPU does best.
    """
    scalar = offers(job.models[0].problem, ProblemWithUndo)
    devices = on_host if scalar else contextlib.nullcontext
    with devices():
        advance = _placed_lanes(job, group, place)

    def advance_there(reached: int, heat: tuple[float, float], horizon: int) -> Answers:
        with devices():  # It holds for one thread, and the search moves to another.
            return advance(reached, heat, horizon)

    return advance_there


def _placed_lanes(job: Job, group: Group, place: int) -> Advance:
    options, program = job.options, program_of(job)
    mesh, row = batch_mesh(), group.places.index(place)
    placed = functools.partial(jax.device_put, device=NamedSharding(mesh, jax.P()))
    (params, instance), state = placed((job.models[0].params, rows(group.packed.batch, row))), None
    if job.starts:
        state = job.codec.state_of(instance, job.instances[place], job.starts[place])
    if platform() == "cpu":
        count = mesh.size if _seconds(job, place) else _CPU_LANES
    else:
        need = 8 * share_of_memory(functools.partial(begin_lanes, program, 1), instance, state)
        count = max(1, min(_ACCELERATOR_LANES, int(1 / need)))
    lanes = placed(begin_lanes(program, options.batch_size or count, instance, state))

    def advance(reached: int, heat: tuple[float, float], horizon: int) -> Answers:
        nonlocal lanes
        numbers = (
            np.array([options.seed or 0, place, reached, horizon], np.int32),
            np.array(heat, np.float32),
        )
        with jax.set_mesh(mesh):
            lanes, found = improve_lanes(
                program, params, instance, lanes, *numbers, options.temperature
            )
        lanes = placed(lanes)
        return group.answers(np.array([row]), found, reached * len(lanes.score))

    return advance
