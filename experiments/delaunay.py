"""A pointer network learns to list Delaunay triangles (Vinyals et al., 2015).

    python delaunay.py --preset quick --config.size=5

The method is in `imitation.py`.
"""

import functools
from pathlib import Path

from ml_collections import ConfigDict

from jaxseq import labels, runs
from jaxseq.experiments import imitation
from jaxseq.problems import Delaunay

# In a copy of this file, define your own in place of these.
make_policy, make_algorithm = imitation.make_policy, imitation.make_algorithm


def get_config(preset: str = "quick") -> ConfigDict:
    """A model for 10 points."""
    config = imitation.base_config(preset)
    config.size = 10
    config.sort = preset != "paper"
    if preset == "cpu":
        config.steps = 8000
    return config


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """Imitates Qhull's triangulations."""
    imitation.check_config(config)
    problem = Delaunay(config.size, config.center, sort=config.sort)
    label = functools.partial(labels.make_labels, "delaunay", all_hosts=True)
    policy = make_policy(config)
    imitation.train(config, workdir, init_from, policy, problem, label, algorithm=make_algorithm)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
