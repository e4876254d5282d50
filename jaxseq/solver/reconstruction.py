"""Reconstruction: a policy solves small pieces of a solution again, and the better ones stay."""

import math
from collections.abc import Iterator

import jax
import numpy as np

from jaxseq.solver.driver import Answers, Job
from jaxseq.tasks.task import Answer

# Pieces in a round. The answer depends on this, so it must not follow the number of devices.
_CPU_PIECES, _ACCELERATOR_PIECES = 16, 256
_BLOCK = 32  # Instances whose first solutions are found at once.


def first_solutions(job: Job) -> Iterator[Answers]:
    """Those of the codec's rebuilder. They are greedy search's, if that is what was asked for."""
    assert job.codec.rebuilder
    candidates = int(job.options.search == "greedy")
    for first in range(0, len(job.instances), _BLOCK):
        found = job.codec.rebuilder.first(job.models[0], job.instances[first : first + _BLOCK])
        yield {place: Answer(x, True, candidates) for place, x in enumerate(found, first)}


def reconstruction(job: Job) -> Iterator[Answers]:
    """The time that the first solutions leave is shared evenly among the instances."""
    options, rebuilder, starts = job.options, job.codec.rebuilder, Answers()
    assert rebuilder
    given = [{place: start._replace(candidates=0) for place, start in enumerate(job.starts)}]
    for found in given if job.starts else first_solutions(job):
        starts |= found
        yield found
    usual = _CPU_PIECES if jax.default_backend() == "cpu" else _ACCELERATOR_PIECES
    pieces = options.batch_size or usual
    for place, instance in enumerate(job.instances):
        rng, began, stop = np.random.default_rng([options.seed or 0, place]), job.clock(), None
        arguments = job.models[0], instance, starts[place].indices, pieces, options.temperature, rng
        for rounds, solution in enumerate(rebuilder.better(*arguments), 1):
            yield {place: Answer(solution, True, rounds * pieces)}
            now = job.clock()
            if stop is None:
                began = began if place else now  # The very first round compiles the program.
                stop = began + (job.deadline - began) / (len(job.instances) - place)
                if not (options.seconds or options.samples):
                    stop = began + rebuilder.seconds(instance)
            if now >= stop or rounds * pieces >= (options.samples or math.inf):
                break
