"""The Attention Model (Kool et al., 2019) learns tours, by default as POMO (Kwon et al., 2020).

    python tsp_attention.py --preset quick --config.algorithm=grpo

`paper` is POMO on 100 cities, for 200 epochs of 100,000 instances.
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
    size=(20, 50, 100),
    network="attention",
    width=(64, 64, 128),
    layers=(3, 3, 6),
    heads=(4, 4, 8),
    hidden=(128, 128, 0),
    logit_clip=(30.0, 30.0, 10.0),
    show_distances=(True, True, False),
    glimpses=1,
    algorithm="pomo",
    steps=(1500, 13_000, 312_500),
    batch_size=(32, 16, 64),
    samples=(8, 16, 100),
    average_decay=0.99,
    rollout_every=(50, 50, 2500),
    rollout_test_steps=(5, 5, 20),
    learning_rate=(4e-3, 4e-3, 1e-4),
    warmup_steps=(20, 20, 0),
    decay_factor=(0.01, 0.01, 1.0),
    weight_decay=(0.0, 0.02, 1e-6),
    weight_decay_as_l2=(False, False, True),
    max_gradient_norm=(1.0, 1.0, 1e6),
    validation_size=(1000, 1000, 2000),
)


def make_policy(config: ConfigDict) -> Policy:
    """A Transformer over all the cities, unless the key `network` names the pointer network."""
    if config.network == "attention":
        return runs.attention_model(config)
    shape = {"width": config.width, "glimpses": config.glimpses}
    scale, clip = config.init_scale or None, config.logit_clip or None
    return PointerNetwork(init_scale=scale, logit_clip=clip, **shape)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: TSP, rate: float
) -> algorithms.Algorithm:
    """REINFORCE from a different first city in each sample, unless `algorithm` names another."""
    if config.algorithm != "pomo":
        return runs.named_algorithm(config, policy, problem, rate)
    optimizer, options = runs.make_optimizer(config, rate), runs.sampling_options(config)
    baseline = algorithms.shared_baseline()
    return algorithms.reinforce(policy, problem, optimizer, baseline, multistart=True, **options)


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """From the first weights to the pictures."""
    problem = TSP(config.size, config.min_size or None, config.center, config.show_surroundings)
    run = runs.Run(config, workdir, init_from, problem, make_policy(config), "tour length", -1)
    given = stack_points(read_dataset(config.data).for_model()) if config.data else None
    batches, held_out = runs.training_data(config, problem, given)
    _, key = jax.random.split(jax.random.key(config.seed))  # The first is any critic's.
    run.fit(make_algorithm, batches, held_out, key)
    runs.draw_tours(run, held_out)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
