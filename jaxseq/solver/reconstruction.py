"""Reconstruction: a policy solves small pieces of a solution again, and the better ones stay."""

import math
from collections.abc import Iterator

import jax
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.solver.driver import Answers, Job
from jaxseq.tasks.codec import Answer

# Pieces in a round. The answer depends on this, so it must not follow the number of devices.
_CPU_PIECES, _ACCELERATOR_PIECES = 16, 256
_BLOCK = 32  # Instances whose first solutions are found at once.


def check(job: Job) -> None:
    """Refuses a model whose task has no `Rebuilder` for it."""
    if not job.support.rebuilder:
        raise InputError("this model has no pieces to reconstruct", "use --search improve")


def first_solutions(job: Job, candidates: int = 0) -> Iterator[Answers]:
    """Where reconstruction starts, unless the user says."""
    assert job.support.rebuilder
    for first in range(0, len(job.instances), _BLOCK):
        found = job.support.rebuilder.first(job.models[0], job.instances[first : first + _BLOCK])
        yield {place: Answer(x, True, candidates) for place, x in enumerate(found, first)}


def reconstruct(job: Job) -> Iterator[Answers]:
    """The time that the first solutions leave is shared evenly among the instances."""
    options, rebuilder, starts, clock = (
        job.options,
        job.support.rebuilder,
        Answers(),
        job.stop.clock,
    )
    assert rebuilder
    given = [{place: start._replace(candidates=0) for place, start in enumerate(job.starts)}]
    for found in given if job.starts else first_solutions(job):
        starts |= found
        yield found
    usual = _CPU_PIECES if jax.default_backend() == "cpu" else _ACCELERATOR_PIECES
    pieces = options.batch_size or usual
    for place, instance in enumerate(job.instances):
        rng, began, end = np.random.default_rng([options.seed or 0, place]), clock(), None
        arguments = job.models[0], instance, starts[place].indices, pieces, options.temperature, rng
        for rounds, solution in enumerate(rebuilder.better(*arguments), 1):
            yield {place: Answer(solution, True, rounds * pieces)}
            now = clock()
            if end is None:
                began = began if place else now  # The very first round compiles the program.
                end = began + (job.stop.deadline - began) / (len(job.instances) - place)
                if not (options.seconds or options.samples):
                    end = began + rebuilder.seconds(instance)
            if now >= end or rounds * pieces >= (options.samples or math.inf):
                break
