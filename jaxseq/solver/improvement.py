"""Improvement search on each instance in turn, with a lane on each core."""

import functools
from collections.abc import Callable, Iterator

import jax
import numpy as np
from jax.sharding import NamedSharding

from jaxseq._support.batching import batch_mesh
from jaxseq._support.errors import InputError
from jaxseq._support.memory import share_of_memory
from jaxseq._support.trees import rows
from jaxseq.problems import ProblemWithRuin, ProblemWithSolution
from jaxseq.problems.problem import offers
from jaxseq.search.programs import begin_lanes, improve_lanes
from jaxseq.solver.driver import Answers, Job
from jaxseq.solver.options import MAX_SAMPLES
from jaxseq.solver.pacing import paced
from jaxseq.solver.searchers import Group, grouped, program_of

_ROUNDS = 1000  # By default, unless the codec has a time.
# With a count of rounds, the answer depends on the lanes, so they must not follow the cores.
_CPU_LANES, _ACCELERATOR_LANES = 2, 256
_LEAST_SHARE = 0.25  # Of a time limit, which the search gets however long compilation took.

Advance = Callable[[int, tuple[float, float], int], Answers]


def improvement(job: Job) -> Iterator[Answers]:
    """The time that the first solutions leave is shared evenly among the instances."""
    options, problem = job.options, job.models[0].problem
    if offers(problem, ProblemWithRuin) and not offers(problem, ProblemWithSolution):
        raise InputError(f"{type(problem).__name__} has a method ruin, so it needs a solution too")
    each = [(group, row) for group in grouped(job) for row in range(len(group.places))]
    firsts = Answers()
    for group, row in each:
        firsts |= (found := _lanes(job, group, row)(0, (1.0, 1.0), 1))
        if len(firsts) < len(each):
            yield found
    if options.search == "greedy":
        yield {place: answer._replace(candidates=1) for place, answer in firsts.items()}
        return
    least = job.clock() + _LEAST_SHARE * (options.seconds or 0)
    if job.deadline < least < np.inf:
        for found in _annealed(job._replace(deadline=least), each):
            firsts |= found
        yield firsts
    else:
        yield firsts
        yield from _annealed(job, each)


def _annealed(job: Job, each: list[tuple[Group, int]]) -> Iterator[Answers]:
    options = job.options
    for done, (group, row) in enumerate(each):
        instance, advance = job.instances[group.places[row]], _lanes(job, group, row)
        usual = None if options.seconds or options.samples else job.codec.seconds(instance)
        rounds = options.samples or (MAX_SAMPLES if options.seconds or usual else _ROUNDS)
        hot, cold = heat = job.codec.heat(instance)
        for reached, used in paced(job, rounds, 1 / (len(each) - done), 1, usual or np.inf):
            if options.seconds or usual:
                heat = (hot * (cold / hot) ** used,) * 2
            yield advance(reached, heat, rounds)


def _lanes(job: Job, group: Group, row: int) -> Advance:
    """A function that takes one instance's lanes to a round, and gives the best of them."""
    options, place, mesh = job.options, group.places[row], batch_mesh()
    program, placed = (
        program_of(job),
        functools.partial(jax.device_put, device=NamedSharding(mesh, jax.P())),
    )
    params, instance = placed((job.models[0].params, rows(group.packed.batch, row)))
    state = (
        job.codec.state_of(instance, job.instances[place], job.starts[place])
        if job.starts
        else None
    )
    if jax.default_backend() == "cpu":
        count = _CPU_LANES if options.samples else mesh.size
    else:
        need = 8 * share_of_memory(functools.partial(begin_lanes, program, 1), instance, state)
        count = max(1, min(_ACCELERATOR_LANES, int(1 / need)))
    lanes = placed(begin_lanes(program, options.batch_size or count, instance, state))

    def advance(reached: int, heat: tuple[float, float], horizon: int) -> Answers:
        nonlocal lanes
        numbers = np.int32([options.seed or 0, place, reached, horizon]), np.float32(heat)
        with jax.set_mesh(mesh):
            lanes, found = improve_lanes(
                program, params, instance, lanes, *numbers, options.temperature
            )
        lanes = placed(lanes)
        return group.answers(np.array([row]), found, reached * len(lanes.score))

    return advance
