"""The compiled searches behind `solve` and `evaluate`, each over a batch of instances."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq._support.batching import batch_mesh, default_chunk_size, map_batch, map_weights
from jaxseq._support.traces import kept_jit
from jaxseq._support.trees import rows
from jaxseq.decoding import Trajectory, beam_search, rollout, sample
from jaxseq.networks import Policy
from jaxseq.problems.problem import Problem, offers
from jaxseq.search.improvement import Improvement, improve, unbegun
from jaxseq.search.rounds import Progress, best_index, best_of
from jaxseq.types import Params, PyTree

Found = tuple[Array, Array, Array]  # A solution, whether it is finished, and its score.


def greedy_episode(program: "Program", params: Params, instance: PyTree) -> Trajectory:
    """The default `method` of a program."""
    return rollout(program.policy, params, program.problem, instance, steps=program.steps)


def best_beam(program: "Program", params: Params, instance: PyTree) -> Trajectory:
    """The `method` that gives the beam with the highest score."""
    return best_of(_beams(program, params, instance))


def likeliest_beam(program: "Program", params: Params, instance: PyTree) -> Trajectory:
    """The `method` that gives the most probable beam."""
    beams = _beams(program, params, instance)
    # With all its steps taken, a beam that has not ended never will.
    return rows(beams, jnp.argmax(beams.finished) if program.steps is None else 0)


def _beams(program: "Program", params: Params, instance: PyTree) -> Trajectory:
    parts = program.policy, params, program.problem, instance, program.width
    return beam_search(
        *parts,
        steps=program.steps,
        length_bonus=program.length_bonus,
        learned_unconstrained=program.learned_unconstrained,
    )


@dataclasses.dataclass(frozen=True)
class Program:
    """What a compiled search is cached under.

    Attributes:
        method: for `decode_batch`, it maps (program, params, instance) to a trajectory. For
            `begin_batch` and `advance_batch`, it maps the program to its `Rounds`.
        width: of the beam, or the first choices, or the samples in a round.
    """

    policy: Policy
    problem: Problem
    method: Callable[..., Any] = greedy_episode
    width: int = 1
    steps: int | None = None
    temperature: float = 1.0
    learning_rate: float = 0.0
    length_bonus: float = 0.0
    learned_unconstrained: bool = False

    def __hash__(self) -> int:
        return hash(type(self.policy))  # A user's policy may have a list among its fields.

    def __eq__(self, other: object) -> bool:
        try:
            return isinstance(other, Program) and vars(self) == vars(other)
        except ValueError:  # Or an array.
            return False


def solution_of(problem: Problem, instance: PyTree, played: Any) -> Array:
    """The problem's `solution` of a final state, or if it has no such method, the actions."""
    if offers(problem, "solution"):
        return problem.solution(instance, played.final_state)
    return played.actions


def _found(problem: Problem, instance: PyTree, played: Trajectory) -> Found:
    return solution_of(problem, instance, played), played.finished, played.score


@kept_jit
def decode_batch(program: Program, params: Params, batch: PyTree) -> Found:
    """Runs a search that cannot stop halfway. A beam of one is greedy search."""
    is_narrow = program.width == 1 and program.method in (best_beam, likeliest_beam)
    method = greedy_episode if is_narrow else program.method

    def solve(params: Params, instance: PyTree) -> Found:
        return _found(program.problem, instance, method(program, params, instance))

    return map_batch(solve, params, batch, default_chunk_size(program.width))


def solve_pieces(
    model: tuple[Policy, Params, Problem],
    batch: PyTree,
    rng: np.random.Generator | None = None,
    temperatures: tuple[float, float] = (1.0, 1.0),
    samples: int = 1,
) -> np.ndarray:
    """Each instance's `solution` [batch, m]: greedy, or with `rng`, the best of some samples.

    An instance's temperature is drawn between the two given, evenly in its logarithm.
    """
    policy, params, problem = model
    with jax.set_mesh(batch_mesh() if len(batch.mask) > 1 else None):
        if rng is None:
            return np.asarray(decode_batch(Program(policy, problem), params, batch)[0])
        program, seed = Program(policy, problem, width=samples), np.uint32(rng.integers(2**31))
        low, high = np.log(temperatures)
        drawn = np.exp(rng.uniform(low, high, len(batch.mask)), dtype=np.float32)
        return np.asarray(_sample_batch(program, params, batch, drawn, seed))


@kept_jit
def _sample_batch(
    program: Program, params: Params, batch: PyTree, temperatures: Array, seed: Array
) -> Array:
    def best(params: Params, example: tuple[PyTree, Array, Array]) -> Array:
        instance, temperature, keys = example
        arguments = program.policy, params, program.problem, instance, sample
        play = functools.partial(rollout, *arguments, temperature=temperature)
        # Tracing a vmap over one key would take half a second.
        played = play(keys[0]) if len(keys) == 1 else best_of(jax.vmap(play)(keys))
        return solution_of(program.problem, instance, played)

    keys = jax.random.split(jax.random.key(seed), (len(batch.mask), program.width))
    return map_batch(best, params, (batch, temperatures, keys), default_chunk_size(program.width))


@kept_jit
def begin_batch(program: Program, params: Params, batch: PyTree, keys: Array) -> Progress:
    """Starts sampling or active search on each instance."""
    return map_weights(functools.partial(program.method(program).begin, params), batch, keys)


@kept_jit
def advance_batch(
    program: Program, params: Params, batch: PyTree, keys: Array, progress: Progress, samples: int
) -> tuple[Progress, Found]:
    """Goes on until each instance has had `samples` in all."""

    def advance(progress: Progress, instance: PyTree, key: Array) -> tuple[Progress, Found]:
        progress = program.method(program).advance_to(progress, params, instance, key, samples)
        return progress, _found(program.problem, instance, progress.best)

    return map_weights(advance, progress, batch, keys)


@functools.partial(kept_jit, static=2)
def begin_lanes(program: Program, lanes: int, instance: PyTree, start: PyTree) -> Improvement:
    """Starts that many independent improvement searches on one instance."""
    blank = unbegun(program.problem, instance, start)
    return jax.tree.map(lambda x: jnp.broadcast_to(x, (lanes, *jnp.shape(x))), blank)


@kept_jit
def improve_lanes(
    program: Program,
    params: Params,
    instance: PyTree,
    lanes: Improvement,
    counts: Array,
    heat: Array,
    temperature: Array | None,
) -> tuple[Improvement, Found]:
    """Also gives the best lane, as a batch of one.

    `counts` are the seed, the instance's number, the round to reach, and the horizon.
    """

    def advance(shared: PyTree, lane: tuple[Improvement, Array]) -> tuple[Improvement, Array]:
        (params, instance, counts, heat, temperature), (previous, key) = shared, lane
        found = improve(
            program.policy, params, program.problem, instance, key,
            counts[2] - jnp.maximum(previous.rounds, 0),
            previous=previous, heat=(heat[0], heat[1]), horizon=counts[3], temperature=temperature,
        )  # fmt: skip
        return found, solution_of(program.problem, instance, found)

    keys = jax.random.split(
        jax.random.fold_in(jax.random.key(counts[0]), counts[1]), len(lanes.score)
    )
    shared = params, instance, counts, heat, temperature
    lanes, solutions = map_batch(advance, shared, (lanes, keys), default_chunk_size() or len(keys))
    best = best_index(lanes.feasible, lanes.score)[None]
    return lanes, (solutions[best], lanes.feasible[best], lanes.score[best])
