"""Times beam search at growing widths beside greedy decoding.

python benchmarks/beam_width.py --output benchmarks/results/beam_width.json
"""

import argparse
import functools
from pathlib import Path

import jax
import output
import turns

from jaxseq._support.batching import batch_mesh, default_chunk_size, map_batch
from jaxseq._support.console import use_all_cores
from jaxseq.decoding import beam_search, init_params, rollout
from jaxseq.networks import PointerNetwork
from jaxseq.problems import TSP, Points
from jaxseq.types import Params

SIZE, BATCH, ROUNDS = 50, 32, 5
WIDTHS = (1, 4, 16, 64, 256)


def measure() -> dict[str, float]:
    """Median milliseconds for an instance. The searches take turns within each round."""
    key, problem, policy = jax.random.key(0), TSP(SIZE), PointerNetwork(logit_clip=10.0)
    params = init_params(policy, key, problem, problem.generate(key))
    batch = jax.vmap(problem.generate)(jax.random.split(key, BATCH))

    def search(width: int, params: Params, instance: Points) -> jax.Array:
        if not width:
            return rollout(policy, params, problem, instance).actions
        return beam_search(policy, params, problem, instance, width).actions

    program = jax.jit(map_batch, static_argnums=(0, 3))
    searches = {
        f"beam {width}" if width else "greedy": program.lower(
            functools.partial(search, width), params, batch, default_chunk_size(width or 1)
        ).compile()
        for width in (0, *WIDTHS)
    }
    tasks = {name: functools.partial(run, params, batch) for name, run in searches.items()}
    times = turns.milliseconds(tasks, jax.block_until_ready, ROUNDS, seconds=0)
    return {name: round(each / BATCH, 2) for name, each in times.items()}


def main() -> None:
    """Runs the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, help="write the measurements to this JSON file")
    flags = parser.parse_args()
    use_all_cores()
    with jax.set_mesh(batch_mesh()):
        times = measure()
    output.keep(flags.output, "beam_width.py", milliseconds_per_instance=times)


if __name__ == "__main__":
    main()
