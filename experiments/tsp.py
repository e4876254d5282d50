"""A pointer network learns the TSP from the lengths of its own tours (Bello et al., 2016).

    python tsp.py --preset quick --config.size=50

Copy this file anywhere, and change `make_policy` or `make_algorithm` to try your own.
"""

from pathlib import Path

import jax
from ml_collections import ConfigDict

from jaxseq import algorithms, runs
from jaxseq.networks import PointerNetwork, Policy
from jaxseq.problems import TSP, stack_points
from jaxseq.tasks.datasets import read_dataset

get_config = runs.presets(  # A tuple has the values of the presets quick, cpu and paper.
    runs.COMBINATORIAL_KEYS,
    runs.CITY_KEYS,
    steps=(2500, 30_000, 250_000),
    batch_size=(64, 128, 128),
    samples=(4, 4, 1),
    gpu=runs.GPU_RECIPE
    | {
        "steps": 20_000,
        "batch_size": 1024,
        "learning_rate": 3e-3,
        "entropy_bonus": 0.03,
        "entropy_share": 0.5,
    },
)


def make_policy(config: ConfigDict) -> Policy:
    """The paper's pointer network, unless the key `network` names the Attention Model."""
    if config.network == "attention":
        return runs.attention_model(config)
    shape = {"width": config.width, "glimpses": config.glimpses}
    scale, clip = config.init_scale or None, config.logit_clip or None
    return PointerNetwork(init_scale=scale, logit_clip=clip, **shape)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: TSP, rate: float
) -> algorithms.Algorithm:
    """The paper's Algorithm 1, unless the key `algorithm` names another."""
    if config.algorithm != "reinforce":
        return runs.named_algorithm(config, policy, problem, rate)
    optimizer, options = runs.make_optimizer(config, rate), runs.sampling_options(config)
    baseline = runs.named_baseline(config, problem, rate)
    return algorithms.reinforce(policy, problem, optimizer, baseline, **options)


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """From the first weights to the pictures."""
    problem = TSP(config.size, config.min_size or None, config.center, config.show_surroundings)
    run = runs.Run(config, workdir, init_from, problem, make_policy(config), "tour length", -1)
    given = stack_points(read_dataset(config.data).for_model()) if config.data else None
    batches, held_out = runs.training_data(config, problem, given)
    _, key = jax.random.split(jax.random.key(config.seed))  # The first is the critic's.
    run.fit(make_algorithm, batches, held_out, key)
    runs.draw_tours(run, held_out)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
