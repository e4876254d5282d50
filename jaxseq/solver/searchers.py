"""The searches that decode whole solutions, on many instances, in calls of a fitting size."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxseq._support.batching import batch_mesh
from jaxseq._support.errors import InputError
from jaxseq._support.memory import share_of_memory
from jaxseq._support.trees import rows, stack
from jaxseq.decoding import init_params
from jaxseq.networks import AttentionModel
from jaxseq.search.programs import Found, Program, advance_batch, begin_batch, decode_batch
from jaxseq.search.starts import variants_of
from jaxseq.solver.driver import Answers, Job
from jaxseq.solver.options import MAX_SAMPLES
from jaxseq.solver.pacing import paced
from jaxseq.tasks.task import Packed
from jaxseq.types import Params, PyTree

_BATCH_SIZE, _ROUNDS, _STARTS = 128, 100, 200
# Work is counted in scores: inputs times steps, for each episode.
_BRIEF_WORK = 2 * 10**7  # A second or two on a CPU.
_ACCELERATION = 256  # How much more of it a call on an accelerator gets.
_ROUND_WORK = _BATCH_SIZE * 200**2
_MAX_ACTIVE_WORK = 5000**2  # The gradient keeps a few floats for each.
_MAX_ATTENDED = 2000  # The encoder keeps a float for each pair, head and symmetry.
_CPU_BLOCKS = (16, 1024)  # The fewest and the most episodes for each device in a call.


class Group(NamedTuple):
    """Instances of similar size, and their places in the job."""

    places: list[int]
    packed: Packed

    @property
    def work(self) -> int:
        """Of one episode."""
        return self.packed.size * (self.packed.steps or self.packed.size)

    def answers(self, members: np.ndarray, found: Found, candidates: int) -> Answers:
        """Unpacks what a program gave for these rows of the batch."""
        return {
            self.places[row]: self.packed.unpack(row, solution, bool(finished))._replace(
                candidates=candidates, score=float(score)
            )
            for row, solution, finished, score in zip(members, *jax.device_get(found), strict=False)
        }


def grouped(job: Job) -> list[Group]:
    """All the instances, packed."""
    places = collections.defaultdict(list)
    for place, instance in enumerate(job.instances):
        places[job.codec.group(instance)].append(place)
    packs = (job.codec.pack([job.instances[place] for place in own]) for own in places.values())
    on_host = (packed._replace(batch=jax.device_get(packed.batch)) for packed in packs)
    groups = list(map(Group, places.values(), on_host))
    size = max((group.packed.size for group in groups), default=0)
    if isinstance(job.models[0].policy, AttentionModel) and size > _MAX_ATTENDED:
        raise InputError(f"an AttentionModel takes up to {_MAX_ATTENDED:,} inputs, not {size:,}")
    return groups


def program_of(job: Job) -> Program:
    """The job's search, before the size of a group has had its say."""
    options, problem = job.options, job.codec.constrained(job.options.constrained)[0]
    search, width = (
        ("ensemble", len(job.models)) if job.models[1:] else (options.search, options.beam)
    )
    numbers = options.temperature or 1.0, options.learning_rate or 0.0, options.length_bonus or 0.0
    return Program(job.models[0].policy, problem, search, width, None, *numbers, job.codec.by_score)


def greedy(job: Job) -> Iterator[Answers]:
    """By one model, or the best of several."""
    weights = [model.params for model in job.models]
    return _decoded(program_of(job), stack(weights) if weights[1:] else weights[0], grouped(job))


def beam(job: Job) -> Iterator[Answers]:
    """Of the width that was asked for."""
    groups = grouped(job)
    return _widening(job, groups, [job.options.beam] * len(groups))


def multistart(job: Job) -> Iterator[Answers]:
    """From `samples` first choices: by default all, up to 200."""
    groups, problem = grouped(job), program_of(job).problem

    def shapes(instance: PyTree) -> PyTree:
        return problem.observe(instance, problem.reset(instance))[1], variants_of(problem, instance)

    found = [jax.eval_shape(shapes, rows(group.packed.batch, 0)) for group in groups]
    widths = [min(job.options.samples or _STARTS, len(allowed)) for allowed, _ in found]
    return _widening(job, groups, widths, len(jax.tree.leaves(found[0][1])[0]))


def _widening(
    job: Job, groups: Sequence[Group], widths: Sequence[int], repeats: int = 1
) -> Iterator[Answers]:
    """These cannot stop halfway. So against a clock, searches of a quarter the width go first."""
    sized = list(zip(groups, widths, strict=True))
    work = repeats * sum(width * group.work * len(group.places) for group, width in sized)
    if job.options.seconds or work >= _BRIEF_WORK:
        yield from stand_ins(job, groups)
    divisors = [1]
    while job.options.seconds and max(widths) // divisors[0] >= 8:
        divisors.insert(0, 4 * divisors[0])
    for divisor in divisors:
        for group, width in sized:
            program = dataclasses.replace(program_of(job), width=max(width // divisor, 1))
            yield from _decoded(program, job.models[0].params, [group], repeats)


def stand_ins(job: Job, groups: Sequence[Group]) -> Iterator[Answers]:
    """Greedy answers, in case a longer search is stopped before it has any."""
    program = dataclasses.replace(program_of(job), search="greedy", width=1)
    for found in _decoded(program, job.models[0].params, groups):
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


def sampling(job: Job) -> Iterator[Answers]:
    """Sampling or active search. The time that is left is shared evenly among the instances."""
    options, params = job.options, job.models[0].params
    program, groups = program_of(job), grouped(job)
    if program.search != "sample" and max(group.work for group in groups) > _MAX_ACTIVE_WORK:
        raise InputError(f"active search has a limit of {_MAX_ACTIVE_WORK:,} inputs times steps")
    yield from stand_ins(job, groups)
    weights_key, key = jax.random.split(jax.random.key(options.seed or 0))
    if options.from_scratch:
        example = rows(groups[0].packed.batch, 0)
        params = init_params(program.policy, weights_key, program.problem, example)
    waiting = len(job.instances)
    for group in groups:
        width = options.batch_size or min(max(_ROUND_WORK // group.work, 4), _BATCH_SIZE)
        samples = options.samples or (MAX_SAMPLES if options.seconds else _ROUNDS * width)
        sized = dataclasses.replace(program, width=min(width, samples), steps=group.packed.steps)
        count = len(group.places)
        blocks = -(-count // searched_together(sized, params, group.packed.batch))
        for members in np.array_split(np.arange(count), blocks):
            filled = np.resize(members, -(-count // blocks))
            keys = jax.vmap(jax.random.fold_in, (None, 0))(key, np.array(group.places)[filled])
            arguments = sized, params, rows(group.packed.batch, filled), keys
            with jax.set_mesh(mesh := batch_mesh()):
                progress = advance_batch(*arguments, begin_batch(*arguments), 0)[0]
            for tried, _ in paced(job, samples, len(members) / waiting, sized.width):
                with jax.set_mesh(mesh):
                    progress, found = advance_batch(*arguments, progress, tried)
                if sized.search != "sample" and not np.isfinite(found[2]).all():
                    raise InputError("the search diverged; try a lower learning_rate")
                yield group.answers(members, found, tried)
            waiting -= len(members)


def searched_together(program: Program, params: Params, batch: PyTree) -> int:
    """A CPU's cores share one instance's samples. An accelerator takes all that fit its memory."""
    if jax.default_backend() == "cpu":
        return 1

    def one_round(params: Params, instance: PyTree, key: jax.Array) -> PyTree:
        search = program.rounds()
        before = search.begin(params, instance, key)
        return before, search.advance(before, params, instance, key, 1)

    return max(1, int(1 / share_of_memory(one_round, params, rows(batch, 0), jax.random.key(0))))
