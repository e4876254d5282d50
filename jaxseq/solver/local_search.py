"""Improvement by a family's own `LocalSearch`, with a lane on each of the host's cores."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxseq._support.batching import batch_mesh, on_host
from jaxseq.solver.driver import Answers, Job
from jaxseq.solver.searches import MAX_SAMPLES
from jaxseq.solver.stopping import paced
from jaxseq.tasks.codec import Answer, LocalSearch

# With a count of rounds, the answer depends on the lanes, so they must not follow the cores.
CPU_LANES = 2

Starts = dict[int, Sequence[Answer]]  # By the instance's place, one for each lane.


def credit(job: Job) -> str:
    """For the report of `improve`. A family's own search owes the model only its start."""
    if not (own := job.support.local_search):
        return "by {}"
    return f"by {own.name}" if job.starts else f"by {own.name} from {{}}"


def first_solutions(search: LocalSearch, job: Job, starts: Starts) -> Iterator[Answers]:
    """The best of each instance's starts, which it notes in `starts`. All is compiled here."""
    options = job.options
    is_counted = options.samples and not options.seconds
    for place, instance in enumerate(job.instances):
        with on_host():
            lanes = options.batch_size or (CPU_LANES if is_counted else batch_mesh().size)
            if job.starts:
                starts[place] = [job.starts[place]] * lanes
            else:
                seeds, temperature = _seeds(job, place, lanes), options.temperature or 1.0
                starts[place] = search.starts(job.models[0], instance, seeds, temperature)
            answer, _ = _begun(search, job, place, starts)(0)
        yield {place: answer._replace(candidates=0 if job.starts else 1)}


def improved(search: LocalSearch, job: Job, starts: Starts) -> Iterator[Answers]:
    """The time that is left is shared evenly, and an instance that ends early leaves its share."""
    options, count = job.options, len(job.instances)
    for place, instance in enumerate(job.instances):
        with on_host():
            advance = _begun(search, job, place, starts)
        seconds = math.inf if options.seconds or options.samples else search.seconds(instance)
        rounds = options.samples or MAX_SAMPLES
        for reached, _ in paced(job.stop, rounds, 1 / (count - place), 1, seconds):
            with on_host():  # It holds for one thread, and the search moves to another.
                answer, is_optimal = advance(reached)
            yield {place: answer._replace(candidates=max(answer.candidates, 1))}
            if is_optimal:
                break


def _begun(
    search: LocalSearch, job: Job, place: int, starts: Starts
) -> Callable[[int], tuple[Answer, bool]]:
    seeds = _seeds(job, place, len(starts[place]))
    return search.begin(job.instances[place], starts[place], seeds)


def _seeds(job: Job, place: int, lanes: int) -> np.ndarray:
    return np.random.SeedSequence([job.options.seed or 0, place]).generate_state(lanes)
