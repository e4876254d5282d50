"""The searches that draw solutions a batch at a time: sampling, and the active searches."""

import dataclasses
from collections.abc import Callable, Iterator

import jax
import numpy as np
import optax

from jaxseq._support.batching import batch_mesh
from jaxseq._support.errors import InputError
from jaxseq._support.memory import share_of_memory
from jaxseq._support.trees import rows
from jaxseq.decoding import init_params
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.search.active import active_rounds
from jaxseq.search.efficient import check_adaptable, efficient_rounds
from jaxseq.search.programs import Program, advance_batch, begin_batch
from jaxseq.search.rounds import Rounds
from jaxseq.search.sampling import sampling_rounds
from jaxseq.solver.decoders import stand_ins
from jaxseq.solver.driver import Answers, Job
from jaxseq.solver.groups import grouped, program_of
from jaxseq.solver.searches import MAX_SAMPLES
from jaxseq.solver.stopping import paced
from jaxseq.types import Params, PyTree

_BATCH_SIZE, _ROUNDS = 128, 100
_ROUND_WORK = _BATCH_SIZE * 200**2  # As `Group.work` counts it.
_MAX_ACTIVE_WORK = 5000**2  # The gradient keeps a few floats for each.


def sample(job: Job) -> Iterator[Answers]:
    """The best of the policy's samples."""
    return _in_rounds(job, _sampling, learns=False)


def active(job: Job) -> Iterator[Answers]:
    """Active search, which trains all the weights on the instance."""
    return _in_rounds(job, _training_all, learns=True)


def adapt_embeddings(job: Job) -> Iterator[Answers]:
    """Efficient active search of the instance's embeddings."""
    return _in_rounds(job, _training_embeddings, learns=True)


def adapt_layer(job: Job) -> Iterator[Answers]:
    """Efficient active search of one added layer."""
    return _in_rounds(job, _training_a_layer, learns=True)


def check_adapters(job: Job) -> None:
    """Refuses a policy that has nothing for efficient active search to train."""
    check_adaptable(job.models[0].policy)


def _parts(program: Program) -> tuple[Policy, Problem, int, float, int | None]:
    return program.policy, program.problem, program.width, program.temperature, program.steps


def _sampling(program: Program) -> Rounds:
    return sampling_rounds(*_parts(program))


def _training_all(program: Program) -> Rounds:
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(program.learning_rate))
    return active_rounds(*_parts(program), optimizer)


def _training_embeddings(program: Program) -> Rounds:
    return efficient_rounds(*_parts(program), optax.adam(program.learning_rate), "embeddings")


def _training_a_layer(program: Program) -> Rounds:
    return efficient_rounds(*_parts(program), optax.adam(program.learning_rate), "layer")


def _in_rounds(job: Job, method: Callable[[Program], Rounds], learns: bool) -> Iterator[Answers]:
    """The time that is left is shared evenly among the instances."""
    options, params = job.options, job.models[0].params
    program, groups = program_of(job, method), grouped(job)
    if learns and max(group.work for group in groups) > _MAX_ACTIVE_WORK:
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
        blocks = -(-count // _searched_together(sized, params, group.packed.batch))
        for members in np.array_split(np.arange(count), blocks):
            filled = np.resize(members, -(-count // blocks))
            keys = jax.vmap(jax.random.fold_in, (None, 0))(key, np.array(group.places)[filled])
            arguments = sized, params, rows(group.packed.batch, filled), keys
            with jax.set_mesh(mesh := batch_mesh()):
                progress = advance_batch(*arguments, begin_batch(*arguments), 0)[0]
            for tried, _ in paced(job.stop, samples, len(members) / waiting, sized.width):
                with jax.set_mesh(mesh):
                    progress, found = advance_batch(*arguments, progress, tried)
                if learns and not np.isfinite(found[2]).all():
                    raise InputError("the search diverged; try a lower learning_rate")
                yield group.answers(members, found, tried)
            waiting -= len(members)


def _searched_together(program: Program, params: Params, batch: PyTree) -> int:
    """A CPU's cores share one instance's samples. An accelerator takes all that fit its memory."""
    if jax.default_backend() == "cpu":
        return 1

    def one_round(params: Params, instance: PyTree, key: jax.Array) -> PyTree:
        rounds = program.method(program)
        before = rounds.begin(params, instance, key)
        return before, rounds.advance(before, params, instance, key, 1)

    return max(1, int(1 / share_of_memory(one_round, params, rows(batch, 0), jax.random.key(0))))
