"""A pointer network learns the TSP from example tours (Vinyals et al., 2015).

python tsp_supervised.py --preset quick --config.labels=a3
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from jaxseq import algorithms, labels, runs
from jaxseq.networks import PointerNetwork, Policy, Seq2SeqLSTM
from jaxseq.problems import SupervisedTSP, stack_labelled
from jaxseq.runs import Key

get_config = runs.presets(  # A tuple has the values of the presets quick, cpu and paper.
    runs.IMITATION_KEYS,
    exact_up_to=Key((12, 12, 20), "tours of up to this many cities are optimal", 0, 20),
    labels=Key(("a2", "a2", "a3"), "the heuristic for more cities", choices=("a1", "a2", "a3")),
    mask_visited=Key((True, True, False), "training, like decoding, allows only tours"),
    min_size=5,
    size=20,
    sort=False,
    examples=(32_000, 128_000, 1_000_000),
    buckets=(3, 3, 4),
    steps=(4000, 16_000, 150_000),
    gpu=runs.GPU_RECIPE
    | {
        "steps": 20_000,
        "batch_size": 1024,
        "learning_rate": 5e-3,
        "augment": True,
        "exact_up_to": 12,
        "examples": 480_000,
        "labels": "a2",
    },
)


def make_policy(config: ConfigDict) -> Policy:
    """The pointer network, or one of its two baselines."""
    shared = {"width": config.width, "init_scale": config.init_scale or None}
    if config.network == "pointer":
        return PointerNetwork(glimpses=0, **shared)
    return Seq2SeqLSTM(positions=config.size + 1, attention=config.network == "attention", **shared)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: SupervisedTSP, rate: float
) -> algorithms.Algorithm:
    """The labels' log-likelihood, under teacher forcing."""
    optimizer, chunk_size = runs.make_optimizer(config, rate), config.chunk_size or None
    forced = dataclasses.replace(problem, constrained=config.mask_visited)
    return algorithms.supervised(policy, forced, optimizer, chunk_size=chunk_size)


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """Imitates exact tours of small instances, and a heuristic's tours of the others."""
    free = not config.mask_visited
    problem = SupervisedTSP(
        config.size, config.center, sort=config.sort, learned_unconstrained=free
    )
    run = runs.Run(config, workdir, init_from, problem, make_policy(config), "length", -1)

    def label(instances: Sequence[np.ndarray]) -> list[np.ndarray]:
        solver, exact_up_to = config.labels, config.exact_up_to
        if inexact := sum(len(xy) > exact_up_to for xy in instances):
            print(f"{inexact} of {len(instances)} labels are {solver}'s, and not all optimal")
        return labels.make_labels(solver, instances, exact_up_to=exact_up_to, all_hosts=True)

    batches, held_out = runs.labelled_data(config, "tsp", label)
    run.fit(make_algorithm, batches, stack_labelled(*held_out))
    runs.draw_answers(run, held_out)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
