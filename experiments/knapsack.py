"""A pointer network learns to fill a knapsack from its own packings (Bello et al., 2016).

python knapsack.py --preset quick --config.size=100
"""

from pathlib import Path

import jax
from ml_collections import ConfigDict

from jaxseq import InputError, algorithms, runs
from jaxseq.networks import PointerNetwork, Policy
from jaxseq.problems import Knapsack, paper_capacity, stack_items
from jaxseq.runs import Key
from jaxseq.tasks.knapsack import read_knapsacks

get_config = runs.presets(  # A tuple has the values of the presets quick, cpu and paper.
    runs.COMBINATORIAL_KEYS,
    size=Key(50, "items in an instance", 1, 1000),
    capacity=Key((16.0, 16.0, 0.0), "0 for the paper's: a quarter of size, up to 25", 0, 1000),
    min_capacity=Key((1.0, 1.0, 0.0), "if not 0, capacities are drawn from this to capacity", 0),
    show_ratio=Key((True, True, False), "also show each item's value for its weight"),
    show_spare=Key((True, True, False), "also show the spare capacity at each step"),
    show_distances=None,
    width=(32, 32, 128),
    steps=(2000, 8000, 250_000),
    batch_size=(16, 32, 128),
    samples=(8, 8, 1),
    validation_size=(1000, 1000, 2000),
    gpu=runs.GPU_RECIPE | {"steps": 5000, "batch_size": 1024, "learning_rate": 3e-3},
)


def make_policy(config: ConfigDict) -> Policy:
    """The paper's pointer network, unless the key `network` names the Attention Model."""
    if config.network == "attention":
        return runs.attention_model(config)
    shape = {"width": config.width, "glimpses": config.glimpses}
    scale, clip = config.init_scale or None, config.logit_clip or None
    return PointerNetwork(init_scale=scale, logit_clip=clip, **shape)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: Knapsack, rate: float
) -> algorithms.Algorithm:
    """The paper's Algorithm 1, unless the key `algorithm` names another."""
    if config.algorithm != "reinforce":
        return runs.named_algorithm(config, policy, problem, rate)
    optimizer, options = runs.make_optimizer(config, rate), runs.sampling_options(config)
    baseline = runs.named_baseline(config, problem, rate)
    return algorithms.reinforce(policy, problem, optimizer, baseline, **options)


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """From the first weights to the learning curve."""
    capacity, least = config.capacity or paper_capacity(config.size), config.min_capacity
    if least > capacity:
        raise InputError(f"config key 'min_capacity' must be 0 to the capacity, {capacity}")
    problem = Knapsack(config.size, capacity, least or None, config.show_ratio, config.show_spare)
    run = runs.Run(config, workdir, init_from, problem, make_policy(config), "packed value")
    given = None
    if config.data:
        given = stack_items([inventory.for_model() for inventory in read_knapsacks(config.data)])
    _, key = jax.random.split(jax.random.key(config.seed))  # The first is the critic's.
    run.fit(make_algorithm, *runs.training_data(config, problem, given), key)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
