"""A windowed pointer learns capacitated vehicle routing from the lengths of its own routes.

    python cvrp.py --preset cpu --config.network=attention

None of the papers has this problem, so `paper` is a larger model for an accelerator.
"""

from pathlib import Path

from ml_collections import ConfigDict

from jaxseq import algorithms, runs
from jaxseq.networks import Policy, WindowPointer
from jaxseq.problems import CVRP, PlainCVRP, stack_orders
from jaxseq.runs import Key
from jaxseq.tasks.routes import read_routings

get_config = runs.presets(  # A tuple has the values of the presets quick, cpu and paper.
    runs.ATTENTION_KEYS,
    runs.ALGORITHM_KEYS,
    size=Key((20, 30, 100), "customers in an instance", 1, 1000),
    network=Key("window", "or the Attention Model", choices=("window", "attention")),
    show_distances=True,
    width=(32, 32, 128),
    layers=(2, 3, 6),
    heads=(2, 2, 8),
    steps=(600, 2000, 50_000),
    batch_size=(16, 16, 64),
    optimizer="muon",
    learning_rate=(5e-3, 5e-3, 1e-3),
    warmup_steps=10,
    chunk_size=(1, 1, 64),
    remat=(False, False, True),
    log_every=50,
    validate_every=(100, 200, 100),
    validation_size=256,
    checkpoint_every=200,
)


def make_policy(config: ConfigDict) -> Policy:
    """A Transformer over the window, or over all the places."""
    if config.network == "attention":
        return runs.attention_model(config)
    return WindowPointer(config.width, config.layers, config.heads)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: CVRP | PlainCVRP, rate: float
) -> algorithms.Algorithm:
    """REINFORCE against an instance's other samples, unless the key `algorithm` names another."""
    if config.algorithm != "reinforce":
        return runs.named_algorithm(config, policy, problem, rate)
    optimizer, options = runs.make_optimizer(config, rate), runs.sampling_options(config)
    baseline = runs.named_baseline(config, problem, rate)
    return algorithms.reinforce(policy, problem, optimizer, baseline, **options)


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """From the first weights to the learning curve."""
    plain = PlainCVRP(config.size, generated_only=not config.data)
    problem = plain if config.network == "attention" else CVRP(config.size)
    run = runs.Run(config, workdir, init_from, problem, make_policy(config), "length", -1)
    given = None
    if config.data:
        given = stack_orders([customers.for_model() for customers in read_routings(config.data)])
    run.fit(make_algorithm, *runs.training_data(config, problem, given))


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
