"""The searches that cannot stop halfway: greedy search, beam search and multistart."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np

from jaxseq import search
from jaxseq._support.batching import batch_mesh
from jaxseq._support.trees import rows, stack
from jaxseq.decoding import Trajectory
from jaxseq.problems.problem import offers
from jaxseq.search.programs import Found, Program, best_beam, decode_batch, likeliest_beam
from jaxseq.search.rounds import score_objection
from jaxseq.search.starts import variants_of
from jaxseq.solver import improvement, reconstruction
from jaxseq.solver.driver import Answers, Job
from jaxseq.solver.groups import Group, grouped, program_of
from jaxseq.types import Params, PyTree

_STARTS = 200
# Work is counted in scores: inputs times steps, for each episode.
_BRIEF_WORK = 2 * 10**7  # A second or two on a CPU.
_ACCELERATION = 256  # How much more of it a call on an accelerator gets.
_CPU_BLOCKS = (16, 1024)  # The fewest and the most episodes for each device in a call.


def greedy(job: Job) -> Iterator[Answers]:
    """By one model, or the best of several. Where another search has a faster way, it is taken."""
    model, rebuilder = job.models[0], job.support.rebuilder
    if job.models[1:]:
        weights = stack([model.params for model in job.models])
        return _decoded(program_of(job, _best_model, len(job.models)), weights, grouped(job))
    if rebuilder and not rebuilder.heuristic:
        return reconstruction.first_solutions(job, candidates=1)
    if offers(model.problem, "undo"):  # Improvement copies no state.
        return improvement.first_solutions(job, candidates=1)
    return _decoded(program_of(job), model.params, grouped(job))


def _best_model(program: Program, params: Params, instance: PyTree) -> Trajectory:
    parts = program.policy, params, program.problem, instance
    return search.ensemble_search(*parts, steps=program.steps)


def keeps_best_beam(job: Job) -> bool:
    """Whether a beam search gives its best beam, and not its most probable one."""
    return not (score_objection(job.models[0].problem) or job.support.likeliest_beam)


def beam(job: Job) -> Iterator[Answers]:
    """Beam search, of the width that was asked for."""
    groups, method = grouped(job), best_beam if keeps_best_beam(job) else likeliest_beam
    return _widening(job, method, groups, [job.options.beam] * len(groups))


def multistart(job: Job) -> Iterator[Answers]:
    """Greedy search from `samples` first choices: by default all, up to 200."""
    groups, problem = grouped(job), job.models[0].problem

    def shapes(instance: PyTree) -> PyTree:
        return problem.observe(instance, problem.reset(instance))[1], variants_of(problem, instance)

    found = [jax.eval_shape(shapes, rows(group.packed.batch, 0)) for group in groups]
    widths = [min(job.options.samples or _STARTS, len(allowed)) for allowed, _ in found]
    return _widening(job, _best_start, groups, widths, len(jax.tree.leaves(found[0][1])[0]))


def _best_start(program: Program, params: Params, instance: PyTree) -> Trajectory:
    parts = program.policy, params, program.problem, instance
    return search.multistart(*parts, starts=program.width, steps=program.steps)


def _widening(
    job: Job, method: Callable, groups: Sequence[Group], widths: Sequence[int], repeats: int = 1
) -> Iterator[Answers]:
    """Against a clock, searches of a quarter the width go first."""
    sized = list(zip(groups, widths, strict=True))
    work = repeats * sum(width * group.work * len(group.places) for group, width in sized)
    if job.options.seconds or work >= _BRIEF_WORK:
        yield from stand_ins(job, groups)
    divisors = [1]
    while job.options.seconds and max(widths) // divisors[0] >= 8:
        divisors.insert(0, 4 * divisors[0])
    for divisor in divisors:
        for group, width in sized:
            program = program_of(job, method, max(width // divisor, 1))
            yield from _decoded(program, job.models[0].params, [group], repeats)


def stand_ins(job: Job, groups: Sequence[Group]) -> Iterator[Answers]:
    """Greedy answers, in case a longer search is stopped before it has any."""
    for found in _decoded(program_of(job), job.models[0].params, groups):
        yield {place: answer._replace(candidates=0) for place, answer in found.items()}


def _decoded(
    program: Program, params: Params, groups: Sequence[Group], repeats: int = 1
) -> Iterator[Answers]:
    """A block at a time, for progress. Within a call, `map_batch` keeps to the device's memory."""

    def decode(group: Group, members: np.ndarray, size: int, steps: int | None) -> Found:
        batch = rows(group.packed.batch, np.resize(members, size))
        with jax.set_mesh(batch_mesh() if size > 1 else None):
            return decode_batch(dataclasses.replace(program, steps=steps), params, batch)

    width = program.width * repeats
    for group in groups:
        count, usual = len(group.places), group.packed.usual_steps
        episodes = np.clip(_BRIEF_WORK // group.work, *_CPU_BLOCKS) * jax.local_device_count()
        episodes *= 1 if jax.default_backend() == "cpu" else _ACCELERATION
        blocks = -(-count // max(jax.local_device_count(), episodes // width))
        for members in np.array_split(np.arange(count), blocks):
            found = decode(group, members, -(-count // blocks), usual or group.packed.steps)
            answers = group.answers(members, found, width)
            # A best beam that has ended stays the best, so only the others need more steps.
            if usual and len(left := members[~np.asarray(found[1])[: len(members)]]):
                found = decode(group, left, 1 << (len(left) - 1).bit_length(), group.packed.steps)
                answers |= group.answers(left, found, width)
            yield answers
