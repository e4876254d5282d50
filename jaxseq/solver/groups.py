"""A job's instances in padded batches, each of which one compiled program serves."""

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.networks.policy import settings_of
from jaxseq.search.programs import Found, Program, greedy_episode
from jaxseq.solver.driver import Answers, Job
from jaxseq.tasks.codec import Packed


class Group(NamedTuple):
    """Instances of similar size, and their places in the job."""

    places: list[int]
    packed: Packed

    @property
    def work(self) -> int:
        """The cost of one episode, as its inputs times its steps."""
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
    policy, size = job.models[0].policy, max((x.packed.size for x in groups), default=0)
    if size > (most := settings_of(policy).input_counts[-1]):
        raise InputError(f"{type(policy).__name__} takes up to {most:,} inputs, not {size:,}")
    return groups


def program_of(job: Job, method: Callable[..., Any] = greedy_episode, width: int = 1) -> Program:
    """With the job's options, before the size of a group has had its say."""
    (policy, _, problem), options = job.models[0], job.options
    numbers = options.temperature or 1.0, options.learning_rate or 0.0, options.length_bonus or 0.0
    return Program(policy, problem, method, width, None, *numbers, job.learned_unconstrained)
