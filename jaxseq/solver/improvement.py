"""Improvement search on each instance in turn, with a lane on each core."""

import contextlib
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
from jaxseq.problems.problem import offers
from jaxseq.search.programs import begin_lanes, improve_lanes
from jaxseq.solver import local_search
from jaxseq.solver.driver import Answers, Job
from jaxseq.solver.groups import Group, grouped, program_of
from jaxseq.solver.searches import MAX_SAMPLES
from jaxseq.solver.stopping import paced

_ROUNDS = 1000  # By default, unless the task has a time.
_ACCELERATOR_LANES = 256
_SMALL, _FEW_ROUNDS = 30, 10  # Inputs, and rounds for each: a larger instance needs many more.
_LEAST_SHARE = 0.25  # Of a time limit, which the search gets however long compilation took.

Advance = Callable[[int, tuple[float, float], int], Answers]
Packer = Callable[[int], Group]  # Maps an instance's place to its group.


def check(job: Job) -> None:
    """Refuses a heat that has no use, and a problem whose answer cannot be read from a state."""
    problem = job.models[0].problem
    if (own := job.support.local_search) and job.options.heat:
        raise InputError(f"heat cannot go with {own.name}")
    if offers(problem, "ruin") and not offers(problem, "solution"):
        raise InputError(f"{type(problem).__name__} has a method ruin, so it needs a solution too")


def first_solutions(job: Job, candidates: int = 0) -> Iterator[Answers]:
    """Where improvement starts: the user's answers, or else greedy search's."""
    return _first_solutions(job, _packer(job), candidates)


def improve(job: Job) -> Iterator[Answers]:
    """The time that the first solutions leave is shared evenly among the instances."""
    if own := job.support.local_search:
        starts = local_search.Starts()
        firsts = local_search.first_solutions(own, job, starts)
        return _in_turn(job, firsts, lambda job: local_search.improved(own, job, starts))
    _remark_on_few_rounds(job)
    group_of = _packer(job)
    return _in_turn(job, _first_solutions(job, group_of, 0), lambda job: _annealed(job, group_of))


def _remark_on_few_rounds(job: Job) -> None:
    if job.support.annealing.seconds and (rounds := job.options.samples):
        largest = max(instance.size for instance in job.instances)
        if largest > _SMALL and rounds < _FEW_ROUNDS * largest:
            advice = "leave out --samples, or give many thousands"
            logging.getLogger(__name__).warning(
                f"{rounds} rounds are few for a size of {largest}; {advice}"
            )


def _in_turn(
    job: Job, beginnings: Iterator[Answers], improved: Callable[[Job], Iterator[Answers]]
) -> Iterator[Answers]:
    """The first solutions and then the better ones, which get some time even if none is left."""
    firsts = Answers()
    for found in beginnings:
        firsts |= found
        if len(firsts) < len(job.instances):  # With the last one, the driver could stop the search.
            yield found
    least = _LEAST_SHARE * (job.options.seconds or 0)
    is_late = job.stop.left() < least and not job.stop.asked()
    if is_late:
        stop = job.stop.after(least)
        for found in improved(job._replace(stop=stop)):
            firsts |= found
            if stop.left() <= 0:
                break
    yield firsts
    if not is_late:
        yield from improved(job)


def _first_solutions(job: Job, group_of: Packer, candidates: int) -> Iterator[Answers]:
    for place in range(len(job.instances)):
        answer = _checked_lanes(job, group_of(place), place)(0, (1.0, 1.0), 1)[place]
        yield {place: answer._replace(candidates=candidates)}


def _packer(job: Job) -> Packer:
    """An instance whose state is large is packed when it is due."""
    if lenient := job.support.annealing.lenient_codec:
        job = job._replace(codec=lenient(job.models[0]))
    if offers(job.models[0].problem, "undo"):
        return functools.lru_cache(1)(lambda i: Group([i], job.codec.pack([job.instances[i]])))
    return {place: group for group in grouped(job) for place in group.places}.__getitem__


def _annealed(job: Job, group_of: Packer) -> Iterator[Answers]:
    options, count = job.options, len(job.instances)
    for place, instance in enumerate(job.instances):
        advance, seconds = _checked_lanes(job, group_of(place), place), _seconds(job, place)
        rounds = options.samples or (MAX_SAMPLES if seconds else _ROUNDS)
        hot, cold = heat = options.heat or job.support.annealing.heat(instance)
        for reached, used in paced(job.stop, rounds, 1 / (count - place), 1, seconds or np.inf):
            yield advance(reached, (hot * (cold / hot) ** used,) * 2 if seconds else heat, rounds)


def _seconds(job: Job, place: int) -> float | None:
    """The most that an instance gets; None if only rounds count."""
    options, usual = job.options, job.support.annealing.seconds
    return options.seconds or (
        usual(job.instances[place]) if usual and not options.samples else None
    )


def _checked_lanes(job: Job, group: Group, place: int) -> Advance:
    """Should lenient rounding ever let a wrong answer through, the lanes begin again without it."""
    annealing, instance = job.support.annealing, job.instances[place]
    lanes, lenient = _lanes(job, group, place), bool(annealing.lenient_codec)

    def advance(reached: int, heat: tuple[float, float], horizon: int) -> Answers:
        nonlocal lanes, lenient
        found = lanes(reached, heat, horizon)
        if not (lenient and found[place].well_formed) or annealing.accepts(instance, found[place]):
            return found
        lanes, lenient = _lanes(job, Group([place], job.codec.pack([instance])), place), False
        return lanes(reached, heat, horizon)

    return advance


def _lanes(job: Job, group: Group, place: int) -> Advance:
    """A function that takes one instance's lanes to a round, and gives the best of them.

    A problem that changes its state in place makes many tiny steps, which a CPU does best.
    """
    scalar = offers(job.models[0].problem, "undo")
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
    (params, instance), start = placed((job.models[0].params, rows(group.packed.batch, row))), None
    if job.starts and (start_of := job.support.annealing.start):
        start = start_of(program.problem, instance, job.instances[place], job.starts[place])
    if platform() == "cpu":
        count = mesh.size if _seconds(job, place) else local_search.CPU_LANES
    else:
        need = 8 * share_of_memory(functools.partial(begin_lanes, program, 1), instance, start)
        count = max(1, min(_ACCELERATOR_LANES, int(1 / need)))
    lanes = placed(begin_lanes(program, options.batch_size or count, instance, start))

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
