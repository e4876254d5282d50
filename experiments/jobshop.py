"""A small network learns to dispatch job shops, plain and flexible, from its own makespans.

    python jobshop.py --preset cpu --config.algorithm=self_improvement

None of the papers has this problem, so `paper` is a larger model for an accelerator.
"""

from pathlib import Path

from ml_collections import ConfigDict

from jaxseq import algorithms, runs
from jaxseq.networks import Dispatcher, GraphPointer, Policy
from jaxseq.problems import JobShop
from jaxseq.runs import Key

get_config = runs.presets(  # A tuple has the values of the presets quick, cpu and paper.
    runs.ALGORITHM_KEYS,
    size=Key((16, 24, 50), "jobs in a shop with the fewest machines", 1, 1000),
    machines=Key((6, 8, 10), "the fewest in a shop", 1, 100),
    extra_machines=Key((4, 7, 12), "a shop has up to this many more, and fewer jobs", 0, 100),
    choices=Key(3, "the most machines that can do one operation of a flexible shop", 1, 100),
    flexible=Key(0.2, "the share of flexible shops", 0, 1),
    network=Key("dispatcher", "or one on the disjunctive graph", choices=("dispatcher", "graph")),
    width=Key((32, 32, 128), "the network's hidden units", 1),
    exploration=Key(0.7, "for reinforce, the time that a nat of an episode's entropy is worth", 0),
    steps=(800, 8000, 50_000),
    batch_size=(4, 4, 64),
    samples=(8, 8, 16),
    optimizer="muon",
    learning_rate=(1e-2, 4e-3, 2e-3),
    warmup_steps=20,
    chunk_size=(2, 2, 64),
    remat=(False, False, True),
    log_every=50,
    validate_every=(200, 2000, 1000),
    validation_size=(256, 512, 1024),
    checkpoint_every=(200, 1000, 1000),
)


def make_problem(config: ConfigDict) -> JobShop:
    """The shops, which show their disjunctive graph only to a network that reads it."""
    machines = config.machines, config.machines + config.extra_machines
    graph = config.network == "graph"
    return JobShop(config.size, *machines, config.choices, config.flexible, graph)


def make_policy(config: ConfigDict) -> Policy:
    """The network that the key `network` names."""
    if config.network == "graph":
        return GraphPointer(config.width, reencode=True)
    return Dispatcher(config.width)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: JobShop, rate: float
) -> algorithms.Algorithm:
    """REINFORCE against a shop's other samples, unless the key `algorithm` names another."""
    if config.algorithm != "reinforce":
        return runs.named_algorithm(config, policy, problem, rate)
    parts = runs.make_optimizer(config, rate), runs.named_baseline(config, problem, rate)
    options = runs.sampling_options(config) | {"entropy_bonus": config.exploration}
    return algorithms.reinforce(policy, problem, *parts, **options)


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """From the first weights to the learning curve."""
    problem, policy = make_problem(config), make_policy(config)
    run = runs.Run(config, workdir, init_from, problem, policy, "makespan", -1)
    run.fit(make_algorithm, *runs.training_data(config, problem))


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
