"""A pointer network learns to trace convex hulls (Vinyals et al., 2015).

    python convex_hull.py --preset quick --config.min_size=0 --config.network=attention

The method is in `imitation.py`.
"""

import functools
from pathlib import Path

from ml_collections import ConfigDict

from jaxseq import labels, runs
from jaxseq.experiments import imitation
from jaxseq.problems import ConvexHull

# In a copy of this file, define your own in place of these.
make_policy, make_algorithm = imitation.make_policy, imitation.make_algorithm


def get_config(preset: str = "quick") -> ConfigDict:
    """One model for 5 to 50 points."""
    config = imitation.base_config(preset)
    config.min_size, config.size = 5, 50
    config.sort = preset != "paper"
    if preset == "cpu":
        config.steps = 32_000
    return config


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """Imitates Qhull's hulls."""
    imitation.check_config(config)
    problem = ConvexHull(config.size, config.center, sort=config.sort)
    label = functools.partial(labels.make_labels, "convex_hull", all_hosts=True)
    policy = make_policy(config)
    imitation.train(config, workdir, init_from, policy, problem, label, algorithm=make_algorithm)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
