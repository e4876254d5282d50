"""The best of many sampled solutions (Bello et al., 2016, section 4.1)."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.batching import default_sample_chunk_size, map_batch
from jaxseq.decoding import Trajectory, sample
from jaxseq.decoding.decoder import Decoder
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.problems.examples import explaining_shapes
from jaxseq.search.rounds import Rounds, best_index, check_counts, check_selectable
from jaxseq.types import Params, PyTree


@explaining_shapes
def sample_search(
    policy: Policy,
    params: Params,
    problem: Problem,
    instance: PyTree,
    key: Array,
    samples: int,
    *,
    temperature: float | Array = 1.0,
    batch_size: int = 128,
    steps: int | None = None,
) -> Trajectory:
    """Samples solutions of one instance, which is encoded once, and returns the best.

    With the same key, more samples only add to the fewer. The other arguments are `rollout`'s.

    Args:
        samples: how many solutions to draw. Memory does not grow with it.
        batch_size: how many to draw at once. It sets speed and memory, not the result.

    Returns:
        The `finished` trajectory with the best score. If all met dead ends, it is the best of
        those. If a problem has none and all ran out of steps, it is a blank that scores -inf.

    >>> import jax
    >>> from jaxseq.search import sample_search
    >>> from jaxseq import networks, problems
    >>> policy, problem = networks.NearestNeighbour(), problems.WindowedTSP(4)
    >>> square = problems.stack_segments([[[0, 0], [1, 1], [0, 1], [1, 0]]])
    >>> cities = jax.tree.map(lambda x: x[0], square)
    >>> float(sample_search(policy, {}, problem, cities, jax.random.key(0), 16).score)
    -4.0
    """
    check_counts(samples, batch_size)
    search = sampling_rounds(policy, problem, min(batch_size, samples), temperature, steps)
    start = search.begin(params, instance, key)
    return search.advance_to(start, *jax.lax.stop_gradient((params, instance)), key, samples).best


def sampling_rounds(
    policy: Policy, problem: Problem, batch_size: int, temperature: float | Array, steps: int | None
) -> Rounds:
    """`sample_search`, a batch at a time. The carry is the encoded instance."""
    check_selectable(problem)

    def prepare(params: Params, instance: PyTree, keys: Array) -> PyTree:
        decoder, start = Decoder.begin(policy, params, problem, instance, temperature)
        example = jax.eval_shape(lambda: decoder.play(start, sample, keys[0], steps))
        return jax.lax.stop_gradient((decoder.memory, start)), example

    def play(shared: PyTree, key: Array) -> Trajectory:
        params, instance, (memory, start) = shared
        decoder = Decoder(policy, params, problem, instance, temperature, memory)
        return decoder.play(start, sample, key, steps)

    def propose(params: Params, instance: PyTree, encoded: PyTree, keys: Array) -> PyTree:
        chunk_size = default_sample_chunk_size(len(problem.inputs(instance)[1]))
        return encoded, map_batch(play, (params, instance, encoded), keys, chunk_size)

    return Rounds(problem, batch_size, prepare, propose)


@explaining_shapes
def tune_temperature(
    policy: Policy,
    params: Params,
    problem: Problem,
    instances: PyTree,
    key: Array,
    samples: int,
    temperatures: Sequence[float] | Array = (1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0),
) -> tuple[Array, Array]:
    """Finds the temperature T* at which `sample_search` does best. Every one gets the same keys.

    Args:
        instances: validation instances, stacked along a first axis. Never pass the test set.
        samples: as many as the search will draw, since T* rises with them.
        temperatures: [t], those to try.

    Returns:
        T*, and the mean best score [t] at each temperature. T* is among those that solve the most
        instances.
    """
    temperatures = jnp.asarray(temperatures, float)
    keys = jax.random.split(key, len(jax.tree.leaves(instances)[0]))

    def mean_best(temperature: Array) -> tuple[Array, Array]:
        def best(example: tuple[PyTree, Array]) -> tuple[Array, Array]:
            found = sample_search(
                policy, params, problem, *example, samples, temperature=temperature
            )
            return found.finished, found.score

        finished, scores = jax.lax.map(best, (instances, keys))
        return jnp.sum(finished), jnp.mean(scores)

    solved, scores = jax.lax.map(mean_best, temperatures)
    return temperatures[best_index(solved, scores)], scores
