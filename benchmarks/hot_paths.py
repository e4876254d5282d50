"""Sets each hot path beside the machine's rate of matrix products, and profiles it.

python benchmarks/hot_paths.py --output benchmarks/results/hot_paths.json
"""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import output
import profiles
import text_step
import turns

from jaxseq import algorithms, load_model
from jaxseq._support.batching import AXIS, batch_mesh, default_chunk_size, map_batch
from jaxseq._support.console import use_all_cores
from jaxseq._support.trees import rows
from jaxseq.decoding import beam_search, init_params, rollout, sample
from jaxseq.experiments import spelling, translation
from jaxseq.files import Cities
from jaxseq.networks import PointerNetwork
from jaxseq.problems import TSP, stack_segments
from jaxseq.search import sample_search
from jaxseq.tasks.tours.first_tours import PIECE, first_tours
from jaxseq.tasks.tours.rebuilding import shorter_tours
from jaxseq.types import PyTree

ROUNDS, SECONDS, SIZE, MATRIX = 5, 0.5, 50, 1024
Program = tuple[Callable[..., PyTree], tuple]  # A function and its arguments.


def large_products() -> Program:
    """The yardstick: on each device, a chain of products of large square matrices."""

    def chain(x: jax.Array) -> jax.Array:
        return jax.lax.scan(lambda y, _: (y @ x, None), x, length=8)[0]

    shared = jax.shard_map(chain, in_specs=jax.P(AXIS), out_specs=jax.P(AXIS))
    return shared, (jnp.full((jax.device_count() * MATRIX, MATRIX), 1 / MATRIX),)


def pointer_paths() -> dict[str, Program]:
    """The network and the update of `versus.py`."""
    key, problem = jax.random.key(0), TSP(SIZE)
    policy = PointerNetwork(width=turns.WIDTH, glimpses=1, logit_clip=turns.LOGIT_CLIP)
    batch = jax.vmap(problem.generate)(jax.random.split(key, turns.BATCH))
    params = init_params(policy, key, problem, rows(batch, 0))
    baseline = algorithms.moving_average_baseline()
    algorithm = algorithms.reinforce(policy, problem, optax.adam(turns.LEARNING_RATE), baseline)

    def sampled(params: PyTree, instance: PyTree) -> jax.Array:
        return sample_search(policy, params, problem, instance, key, 512, batch_size=512).actions

    def beams(params: PyTree, instance: PyTree) -> jax.Array:
        return beam_search(policy, params, problem, instance, 16).actions

    all_beams = functools.partial(map_batch, beams, chunk_size=default_chunk_size(16))
    return {
        "training step": (algorithm.update, (algorithm.init(params), batch, key)),
        "sampling": (sampled, (params, rows(batch, 0))),
        "beam search": (all_beams, (params, rows(batch, slice(32)))),
    }


def reconstruction() -> tuple[Program, Callable[[], object]]:
    """The shipped model on a batch of pieces; and a whole round on 1,000 cities, with the host."""
    model, rng, count = load_model("tsp"), np.random.default_rng(0), 8 * jax.device_count()

    def rebuilt(params: PyTree, piece: PyTree) -> jax.Array:
        return rollout(model.policy, params, model.problem, piece[0], sample, piece[1]).actions

    batch = (
        stack_segments(list(rng.random((count, PIECE, 2)))),
        jax.random.split(jax.random.key(0), count),
    )
    cities = Cities("uniform", "EUCLIDEAN", rng.random((1000, 2)))
    [order] = first_tours(model, [cities.for_model()])
    rounds = shorter_tours(model, cities, order, count, 1.0, rng)
    program = functools.partial(map_batch, rebuilt, chunk_size=default_chunk_size())
    return (program, (model.params, batch)), lambda: next(rounds)


def measure(only: str, top: int) -> dict[str, dict[str, Any]]:
    """The paths take turns within each round."""
    pieces, whole_round = reconstruction()
    programs = pointer_paths() | {"reconstruction": pieces}
    for name, script, length in (("spelling", spelling, 10), ("translation", translation, 15)):
        config, size = script.get_config("paper"), 44 if name == "spelling" else 4500
        case = text_step.random_batch(config, size, length)
        programs[f"Q step, {name}"] = text_step.training_step(config, "actor_critic", *case)
    programs = {name: program for name, program in programs.items() if only in name}
    found, tasks = {}, {}
    for name, (function, arguments) in ({"large products": large_products()} | programs).items():
        traced = jax.jit(function).trace(*arguments)
        compiled = traced.lower().compile()
        task = functools.partial(compiled, *arguments)
        tasks[name] = whole_round if name == "reconstruction" else task
        found[name] = {"gflop": profiles.product_flops(traced.jaxpr.jaxpr) / 1e9}
        found[name] |= profiles.summary(task, compiled.as_text() or "", top)
    times = turns.milliseconds(tasks, jax.block_until_ready, ROUNDS, SECONDS)
    return {name: found[name] | {"milliseconds": times[name]} for name in found}


def main() -> None:
    """Runs the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the paths with this in their name")
    parser.add_argument("--top", type=int, default=0, help="print each path's slowest operations")
    parser.add_argument("--output", type=Path, help="write the measurements to this JSON file")
    flags = parser.parse_args()
    use_all_cores()
    with jax.set_mesh(batch_mesh()):
        found = measure(flags.only, flags.top)
    output.keep(flags.output, "hot_paths.py", paths=found)


if __name__ == "__main__":
    main()
