"""A small network learns hulls or triangulations of any size, as seen from an open edge.

python open_edge.py --preset cpu --config.problem=delaunay
"""

import functools
from pathlib import Path

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxseq import algorithms, labels, runs, training
from jaxseq.networks import PointwisePointer, Policy
from jaxseq.problems import EdgeDelaunay, EdgeHull, stack_labelled

Task = EdgeHull | EdgeDelaunay

PROBLEMS: dict[str, type[Task]] = {"convex_hull": EdgeHull, "delaunay": EdgeDelaunay}
TRAINING_SEED, VALIDATION_SEED = 0, 1  # The same for every run, so that runs share their labels.


def get_config(preset: str = "quick") -> ConfigDict:
    """No paper has this model, so `paper` is a longer run for an accelerator."""
    cpu = runs.shared_config()
    # Instances
    cpu.problem = "convex_hull"
    cpu.size = 10
    cpu.examples = 100_000
    # Network
    cpu.width = 32
    cpu.layers = 2
    # Training
    cpu.steps = 40_000
    cpu.batch_size = 64
    # Optimiser
    cpu.optimizer = "muon"
    cpu.learning_rate = 1e-2
    cpu.weight_decay = 0.0
    cpu.max_gradient_norm = 1.0
    cpu.warmup_steps = 50
    cpu.schedule = "linear"
    cpu.decay_steps = 0
    cpu.decay_factor = 1e-4
    cpu.log_every = 500
    cpu.validate_every = 2000
    cpu.validation_size = 5000

    quick = {"examples": 30_000, "steps": 4000, "decay_steps": 0, "log_every": 100}
    quick |= {"validate_every": 500, "validation_size": 1000}
    paper = {"examples": 1_000_000, "steps": 200_000, "decay_steps": 0, "batch_size": 1024}
    return ConfigDict(cpu.to_dict() | {"quick": quick, "cpu": {}, "paper": paper}[preset])


def check_config(config: ConfigDict) -> None:
    """Refuses values that cannot work, before anything is written."""
    runs.check_shared(config)
    runs.check_choice(config, "problem", list(PROBLEMS))
    runs.check_range(config, "size", 4, 1000)
    runs.check_range(config, "examples validation_size", 1, 10**8 // config.size)
    runs.check_range(config, "width layers", 1, 1024)
    runs.make_optimizer(config)


def make_policy(config: ConfigDict) -> Policy:
    """The same few dense layers for each point."""
    return PointwisePointer(config.width, config.layers)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: Task, rate: float | jax.Array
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
    check_config(config)
    policy = runs.training_policy(config, make_policy(config))
    problem = PROBLEMS[config.problem](config.size)
    runs.check_folder(workdir, config, init_from)  # Before the labels, which can take long.
    first_weights = runs.first_weights(policy, problem, problem.example(), workdir, init_from)
    taught = stack_labelled(*examples(config, TRAINING_SEED, config.examples))
    held_out = stack_labelled(*examples(config, VALIDATION_SEED, config.validation_size))

    runs.start_run(workdir, config, init_from)
    runs.fit_phase(
        config,
        workdir,
        functools.partial(make_algorithm, config, policy, problem),
        first_weights,
        training.resampled_batches(taught, config.batch_size),
        jax.random.key(config.seed),
        training.greedy_validation(policy, problem, held_out),
        runs.model_saver(policy, problem),
        lambda score: f"overlap {score:.4f}",
    )
    runs.draw_curves(config, workdir, "overlap", float)
    print(f"{workdir}: the best model is in model/, the run in curve.png")


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
