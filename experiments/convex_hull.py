"""A pointer network learns to trace convex hulls (Vinyals et al., 2015).

python convex_hull.py --preset quick --config.min_size=0 --config.network=attention
"""

import functools
from pathlib import Path

from ml_collections import ConfigDict

from jaxseq import algorithms, labels, runs
from jaxseq.networks import PointerNetwork, Policy, Seq2SeqLSTM
from jaxseq.problems import ConvexHull, stack_labelled

get_config = runs.presets(  # A tuple has the values of the presets quick, cpu and paper.
    runs.IMITATION_KEYS,
    min_size=5,
    size=50,
    steps=(4000, 32_000, 150_000),
    gpu=runs.GPU_RECIPE
    | {"steps": 20_000, "batch_size": 1024, "learning_rate": 5e-3, "augment": True},
)


def make_policy(config: ConfigDict) -> Policy:
    """The pointer network, or one of its two baselines."""
    shared = {"width": config.width, "init_scale": config.init_scale or None}
    if config.network == "pointer":
        return PointerNetwork(glimpses=0, **shared)
    return Seq2SeqLSTM(positions=config.size + 1, attention=config.network == "attention", **shared)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: ConvexHull, rate: float
) -> algorithms.Algorithm:
    """The labels' log-likelihood, under teacher forcing."""
    optimizer, chunk_size = runs.make_optimizer(config, rate), config.chunk_size or None
    return algorithms.supervised(policy, problem, optimizer, chunk_size=chunk_size)


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """Imitates Qhull's hulls."""
    problem = ConvexHull(config.size, config.center, sort=config.sort)
    run = runs.Run(config, workdir, init_from, problem, make_policy(config), "overlap")
    label = functools.partial(labels.make_labels, "convex_hull", all_hosts=True)
    batches, held_out = runs.labelled_data(config, "convex_hull", label)
    run.fit(make_algorithm, batches, stack_labelled(*held_out))
    runs.draw_answers(run, held_out)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
