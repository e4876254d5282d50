"""A small network learns hulls or triangulations of any size, as seen from an open edge.

    python open_edge.py --preset cpu --config.problem=delaunay

For triangles the validation score stays below 1, since a grid has several right answers.
No paper has this model, so `paper` is a longer run for an accelerator.
"""

from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from jaxseq import algorithms, labels, runs, training
from jaxseq.networks import PointwisePointer, Policy
from jaxseq.problems import EdgeDelaunay, EdgeHull, stack_labelled
from jaxseq.runs import Key

Task = EdgeHull | EdgeDelaunay

PROBLEMS: dict[str, type[Task]] = {"convex_hull": EdgeHull, "delaunay": EdgeDelaunay}
TRAINING_SEED, VALIDATION_SEED = 0, 1  # The same for every run, so that runs share their labels.

get_config = runs.presets(  # A tuple has the values of the presets quick, cpu and paper.
    problem=Key("convex_hull", "what to learn", choices=list(PROBLEMS)),
    size=Key(10, "points in an instance", 4, 1000),
    examples=Key((30_000, 100_000, 1_000_000), "instances to label and train on", 1),
    width=Key(32, "the network's hidden units", 1, 1024),
    layers=Key(2, "of the network", 1, 1024),
    data=None,
    steps=(4000, 40_000, 200_000),
    batch_size=(64, 64, 1024),
    optimizer="muon",
    warmup_steps=50,
    decay_factor=1e-4,
    log_every=(100, 500, 500),
    validate_every=(500, 2000, 2000),
    validation_size=(1000, 5000, 5000),
)


def make_policy(config: ConfigDict) -> Policy:
    """The same few dense layers for each point."""
    return PointwisePointer(config.width, config.layers)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: Task, rate: float
) -> algorithms.Algorithm:
    """The labels' log-likelihood, under teacher forcing."""
    optimizer, chunk_size = runs.make_optimizer(config, rate), config.chunk_size or None
    return algorithms.supervised(policy, problem, optimizer, chunk_size=chunk_size)


def hard_points(rng: np.random.Generator, size: int) -> np.ndarray:
    """A small set [size, 2] with the near-ties and thin triangles that a large set has."""
    xy, kind = rng.random((size, 2)), rng.integers(7)
    shake = 10 ** rng.uniform(-4, -1) * rng.normal(size=(size, 2))
    if kind == 1:  # Close to a line.
        xy[:, 1] *= 10 ** rng.uniform(-3, 0)
    elif kind == 2:  # At many scales.
        xy = (xy - 0.5) * 10 ** rng.uniform(-3, 0, (size, 1))
    elif kind == 3:  # Close to an arc of a circle.
        angles = 2 * np.pi * xy[:, 0] * min(1, 10 ** rng.uniform(-1, 1))
        xy = np.column_stack([np.cos(angles), np.sin(angles)]) + shake
    elif kind > 3:  # On a grid, or close to one.
        rows = rng.integers(2, 3 + int(size**0.5))
        columns = int(size * 100 ** rng.random() ** 2 * 1.5 / rows) + 1
        xy = np.column_stack(np.divmod(rng.choice(rows * columns, size, replace=False), rows))
        xy[0, 1] += rows * (np.linalg.matrix_rank(xy - xy[0]) < 2)  # A line has no answer.
        return xy + shake * (kind == 4)
    return xy


def as_rounded(rng: np.random.Generator, xy: np.ndarray) -> np.ndarray:
    """In float32 a large grid's lines are not quite straight. The network must not mind that."""
    return xy + (xy == xy.round()) * 10 ** rng.uniform(-9, -5) * rng.normal(size=xy.shape)


def examples(config: ConfigDict, seed: int, count: int) -> tuple[list[np.ndarray], ...]:
    """Sets of points, and Qhull's answers."""
    rng = np.random.default_rng(seed)
    points = [hard_points(rng, config.size) for _ in range(count)]
    answers = labels.make_labels(config.problem, points, all_hosts=True)
    return [as_rounded(rng, xy) for xy in points], answers


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """Imitates Qhull, one step at a time."""
    problem = PROBLEMS[config.problem](config.size)
    run = runs.Run(config, workdir, init_from, problem, make_policy(config), "overlap")
    runs.check_range(config, "examples validation_size", 1, 10**8 // config.size)
    taught = stack_labelled(*examples(config, TRAINING_SEED, config.examples))
    held_out = stack_labelled(*examples(config, VALIDATION_SEED, config.validation_size))
    run.fit(make_algorithm, training.resampled_batches(taught, config.batch_size), held_out)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
