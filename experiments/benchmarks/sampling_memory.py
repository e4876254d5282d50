"""Measures the peak memory of a process as it draws more and more samples of one TSP20 instance.

python experiments/benchmarks/sampling_memory.py --output experiments/results/sampling_memory.json
"""

import argparse
import time
from pathlib import Path

import jax
import turns

from jaxseq.batching import batch_mesh
from jaxseq.console import use_all_cores
from jaxseq.decoding import init_params
from jaxseq.files.disk import write_json
from jaxseq.networks import PointerNetwork
from jaxseq.problems import TSP
from jaxseq.runs.folder import environment
from jaxseq.search import sample_search


def main() -> None:
    """Prints a line for each number of samples. The network is the paper's, untrained."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, nargs="+", default=[1280, 12_800, 1_280_000])
    parser.add_argument("--output", type=Path, help="write the measurements to this JSON file")
    flags = parser.parse_args()
    use_all_cores()
    key, problem = jax.random.key(0), TSP(20)
    policy = PointerNetwork(width=turns.WIDTH, glimpses=1, logit_clip=turns.LOGIT_CLIP)
    instance = problem.generate(key)
    params = init_params(policy, key, problem, instance)
    search = jax.jit(sample_search, static_argnums=(0, 2, 5))

    results = []
    for samples in flags.samples:
        began = time.perf_counter()
        with jax.set_mesh(batch_mesh()):
            jax.block_until_ready(search(policy, params, problem, instance, key, samples))
        seconds = round(time.perf_counter() - began, 1)
        results.append(
            {"samples": samples, "seconds": seconds, "peak_mib": turns.peak_bytes() >> 20}
        )
        print(results[-1], flush=True)
    if flags.output:
        command = "python experiments/benchmarks/sampling_memory.py"
        write_json(flags.output, {"command": command, **environment(), "results": results})


if __name__ == "__main__":
    main()
