"""A windowed pointer learns the TSP at any size: from a solver's tours, and then from its own.

python tsp_windowed.py --preset cpu --config.labels=ortools
"""

import functools
import operator
import sys
from pathlib import Path

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxseq import InputError, Model, Solution, algorithms, labels, runs, solve, training
from jaxseq.experiments import later_methods
from jaxseq.files import read_dataset, write_dataset
from jaxseq.networks import Policy, WindowPointer
from jaxseq.problems import WindowedTSP, random_piece, stack_points
from jaxseq.types import Params

TRAINING_SEED, SEARCHED_SEED = 0, 2  # The same for every run, so that runs share their labels.


def get_config(preset: str = "quick") -> ConfigDict:
    """No paper has this model, so `paper` is a larger one for an accelerator."""
    cpu = runs.shared_config()
    # Labelled tours
    cpu.size = 100
    cpu.data = ""  # Train on this file or folder, and not on generated cities.
    cpu.examples = 12_000
    cpu.labels = "lkh_once"
    cpu.sub_path_share = 0.6  # The other examples are regions.
    # Network
    cpu.neighbours = 14
    cpu.width = 64
    cpu.layers = 4
    cpu.heads = 4
    # Imitation
    cpu.imitation_steps = 24_000
    cpu.batch_size = 256
    cpu.optimizer = "muon"
    cpu.learning_rate = 8e-3
    cpu.weight_decay = 0.02
    cpu.max_gradient_norm = 1.0
    cpu.warmup_steps = 50
    cpu.schedule = "linear"
    cpu.decay_steps = 0
    cpu.decay_factor = 0.02
    # Its own tours
    cpu.searched = 100  # Instances that the model searches.
    cpu.searched_size = 400
    cpu.searched_samples = 400  # Pieces that it rebuilds in each.
    cpu.searched_share = 0.2  # Of the last phase's batches.
    cpu.steps = 4000
    cpu.final_learning_rate = 1e-3
    cpu.final_decay_steps = 0
    cpu.validation_size = 256

    quick = {"size": 50, "examples": 2000, "labels": "a1", "width": 32, "layers": 2, "heads": 2}
    quick |= {"imitation_steps": 1500, "decay_steps": 0, "batch_size": 128}
    quick |= {"searched": 100, "searched_size": 64, "searched_samples": 48, "searched_share": 0.5}
    quick |= {"steps": 500, "final_decay_steps": 0, "validate_every": 250, "log_every": 50}
    paper: dict[str, float]
    paper = {"examples": 200_000, "neighbours": 46, "width": 128, "layers": 6, "heads": 8}
    paper |= {"imitation_steps": 200_000, "decay_steps": 0, "batch_size": 2048}
    paper |= {"searched": 2000, "searched_size": 1000, "searched_samples": 4096}
    paper |= {"steps": 50_000, "final_decay_steps": 0, "learning_rate": 3e-3}
    return ConfigDict(cpu.to_dict() | {"quick": quick, "cpu": {}, "paper": paper}[preset])


def check_config(config: ConfigDict) -> None:
    """Refuses values that cannot work, before anything is written."""
    runs.check_shared(config)
    runs.check_choice(config, "labels", list(labels.TOUR_SOLVERS))
    runs.check_range(config, "size searched_size", 4, 10_000)
    runs.check_range(config, "examples", 1, 10**8 // config.size)
    runs.check_range(config, "searched", 0, 10**8 // config.searched_size)
    runs.check_range(config, "neighbours width layers heads", 1, 1024)
    runs.check_range(config, "searched_samples", 1)
    runs.check_range(config, "imitation_steps final_learning_rate", 0)
    runs.check_range(config, "sub_path_share searched_share", 0, 1)
    later_methods.check_heads(config)
    runs.make_optimizer(config)


def make_policy(config: ConfigDict) -> Policy:
    """A Transformer over the window."""
    return WindowPointer(config.width, config.layers, config.heads)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: WindowedTSP, rate: float | jax.Array
) -> algorithms.Algorithm:
    """The log-likelihood of each piece's next action, in both phases."""
    optimizer, chunk_size = runs.make_optimizer(config, rate), config.chunk_size or None
    return algorithms.supervised(policy, problem, optimizer, chunk_size=chunk_size)


def labelled_tours(config: ConfigDict) -> list[np.ndarray]:
    """Sets of cities [n, 2], each in the order of its tour."""
    if config.data:
        dataset = read_dataset(config.data)
        points, tours = dataset.for_model(), [x for x in dataset.labels if x is not None]
        if min(map(len, points)) < 4:
            raise InputError(f"{config.data}: every instance needs 4 cities or more")
    else:
        points, tours = labels.varied_instances(TRAINING_SEED, config.examples, config.size), []
    tours = tours or labels.make_labels(config.labels, points, all_hosts=True)
    return [xy[tour] for xy, tour in zip(points, tours, strict=True)]


def searched_tours(config: ConfigDict, model: Model, path: Path) -> list[np.ndarray]:
    """Likewise, from the model's own search. They are kept in a file, for a run that resumes."""
    if runs.is_first_host() and not path.exists():
        points = labels.varied_instances(SEARCHED_SEED, config.searched, config.searched_size)
        found = [solve(xy, model=model, samples=config.searched_samples) for xy in points]
        write_dataset(path, points, [one.solution for one in found if isinstance(one, Solution)])
    runs.wait_for_all()
    return [cities.plane()[tour] for cities, tour in zip(*read_dataset(path), strict=True)]


def pieces(config: ConfigDict, tours: list[np.ndarray]) -> training.Buckets:
    """Batches of random pieces of the tours, each with the one action that comes next."""
    buckets = sorted({len(xy).bit_length() for xy in tours})
    groups = [stack_points([xy for xy in tours if len(xy).bit_length() == b]) for b in buckets]
    return training.bucketed_batches(
        groups, config.batch_size, lambda key, xy: random_piece(key, xy, config.sub_path_share)
    )


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """Imitation in `imitation/`, the model's search in `searched.txt`, and then both."""
    check_config(config)
    runs.check_folder(workdir, config, init_from)  # Before the labels, which can take long.
    policy_key, *phase_keys = jax.random.split(jax.random.key(config.seed), 3)
    policy = runs.training_policy(config, make_policy(config))
    problem = WindowedTSP(config.size, config.neighbours)
    example = problem.generate(policy_key)
    params = runs.first_weights(policy, problem, example, workdir / "imitation", init_from)(
        policy_key
    )
    batches = pieces(config, labelled_tours(config))
    held_out = jax.random.split(jax.random.key(runs.VALIDATION_SEED), config.validation_size)
    validate = training.greedy_validation(policy, problem, jax.vmap(problem.generate)(held_out))

    def phase(settings: ConfigDict, key: jax.Array, folder: Path) -> Params:
        return runs.fit_phase(
            settings,
            folder,
            functools.partial(make_algorithm, settings, policy, problem),
            lambda _: params,
            batches,
            key,
            validate,
            runs.model_saver(policy, problem),
            lambda score: f"length {-score:.3f}",
        ).params

    runs.start_run(workdir, config, init_from)
    if config.imitation_steps:
        print("phase 1 of 2: imitation", file=sys.stderr)
        first = runs.first_phase(config, steps=config.imitation_steps)
        params = jax.device_get(phase(first, phase_keys[0], workdir / "imitation"))
    print("phase 2 of 2: its own searched tours", file=sys.stderr)
    if config.searched:
        model, share = Model(policy, params, problem), config.searched_share
        own = pieces(config, searched_tours(config, model, workdir / "searched.txt"))
        shares = np.concatenate([(1 - share) * batches.shares, share * own.shares])
        batches = training.Buckets(batches.sources + own.sources, jax.numpy.asarray(shares))
    phase(runs.last_phase(config), phase_keys[1], workdir)
    runs.draw_curves(config, workdir, "tour length", operator.neg)
    print(f"{workdir}: the last phase's best model is in model/, its run in curve.png")


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
