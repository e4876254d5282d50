"""A pointer network learns the TSP from example tours (Vinyals et al., 2015).

    python tsp_supervised.py --preset quick --config.labels=a3

The method is in `imitation.py`.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from jaxseq import labels, runs
from jaxseq.experiments import imitation
from jaxseq.problems import SupervisedTSP

# In a copy of this file, define your own in place of these.
make_policy, make_algorithm = imitation.make_policy, imitation.make_algorithm


def get_config(preset: str = "quick") -> ConfigDict:
    """One model for 5 to 20 cities."""
    config = imitation.base_config(preset)
    config.min_size, config.size = 5, 20
    config.exact_up_to = 20  # Tours of up to this many cities are optimal.
    config.labels = "a3"  # The heuristic for more cities than that.
    config.mask_visited = False  # Whether training, like decoding, allows only tours.
    if preset != "paper":
        config.update(exact_up_to=12, labels="a2", mask_visited=True, buckets=3, examples=32_000)
    if preset == "cpu":
        config.update(examples=128_000, steps=16_000, decay_steps=0)
    return config


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """Imitates exact tours of small instances, and a heuristic's tours of the others."""
    imitation.check_config(config)
    runs.check_choice(config, "labels", ("a1", "a2", "a3"))
    runs.check_range(config, "exact_up_to", 0, 20)
    problem = SupervisedTSP(config.size, config.center, sort=config.sort)
    forced = dataclasses.replace(problem, constrained=config.mask_visited)

    def label(instances: Sequence[np.ndarray]) -> list[np.ndarray]:
        if inexact := sum(len(xy) > config.exact_up_to for xy in instances):
            print(
                f"{inexact} of {len(instances)} labels are {config.labels}'s, and not all optimal"
            )
        return labels.make_labels(
            config.labels, instances, exact_up_to=config.exact_up_to, all_hosts=True
        )

    policy = make_policy(config)
    imitation.train(config, workdir, init_from, policy, problem, label, forced, make_algorithm)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
