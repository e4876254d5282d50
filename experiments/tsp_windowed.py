"""A windowed pointer learns the TSP at any size: from a solver's tours, and then from its own.

    python tsp_windowed.py --preset cpu --config.labels=ortools

No paper has this model, so `paper` is a larger one for an accelerator.
"""

from pathlib import Path

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxseq import InputError, Model, Solution, algorithms, labels, runs, solve, training
from jaxseq.networks import Policy, WindowPointer
from jaxseq.problems import WindowedTSP, random_piece, stack_points
from jaxseq.runs import Key
from jaxseq.tasks.datasets import read_dataset, write_dataset
from jaxseq.tasks.tours.solvers import TOUR_SOLVERS

TRAINING_SEED, SEARCHED_SEED = 0, 2  # The same for every run, so that runs share their labels.

get_config = runs.presets(  # A tuple has the values of the presets quick, cpu and paper.
    runs.TRANSFORMER_KEYS,
    runs.LAST_PHASE_KEYS,
    size=Key((50, 100, 100), "cities in a labelled instance", 4, 10_000),
    examples=Key((2000, 12_000, 200_000), "instances to label", 1),
    labels=Key(("a1", "lkh_once", "lkh_once"), "their solver", choices=list(TOUR_SOLVERS)),
    sub_path_share=Key(0.6, "of the pieces; the others are regions", 0, 1),
    neighbours=Key((14, 14, 46), "in the network's window", 1, 1024),
    imitation_steps=Key((1500, 24_000, 200_000), "of the first phase", 0),
    searched=Key((100, 100, 2000), "instances that the model then searches", 0),
    searched_size=Key((64, 400, 1000), "cities in each", 4, 10_000),
    searched_samples=Key((48, 400, 4096), "pieces that it rebuilds in each", 1),
    searched_share=Key((0.5, 0.2, 0.2), "of the last phase's batches", 0, 1),
    width=(32, 64, 128),
    layers=(2, 4, 6),
    heads=(2, 4, 8),
    steps=(500, 4000, 50_000),
    batch_size=(128, 256, 2048),
    optimizer="muon",
    learning_rate=(8e-3, 8e-3, 3e-3),
    warmup_steps=50,
    weight_decay=0.02,
    log_every=(50, 100, 100),
    validate_every=(250, 1000, 1000),
    validation_size=256,
)


def make_policy(config: ConfigDict) -> Policy:
    """A Transformer over the window."""
    return WindowPointer(config.width, config.layers, config.heads)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: WindowedTSP, rate: float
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
    problem = WindowedTSP(config.size, config.neighbours)
    run = runs.Run(config, workdir, init_from, problem, make_policy(config), "tour length", -1)
    runs.check_range(config, "examples", 1, 10**8 // config.size)
    runs.check_range(config, "searched", 0, 10**8 // config.searched_size)
    weights_key, first_key, last_key = jax.random.split(jax.random.key(config.seed), 3)
    run.start_from(run.first_weights(weights_key))
    batches = pieces(config, labelled_tours(config))
    held_out = runs.generated_validation(config, problem)
    validate = training.greedy_validation(run.policy, problem, held_out)
    if steps := config.imitation_steps:
        run.fit_first("imitation", make_algorithm, batches, validate, first_key, steps=steps)
    if config.searched:
        runs.start_run(workdir, config, init_from)  # Its file must not lie in a folder of no run.
        model = Model(run.policy, run.first_weights(last_key), problem)
        own = pieces(config, searched_tours(config, model, workdir / "searched.txt"))
        share = config.searched_share
        shares = np.concatenate([(1 - share) * batches.shares, share * own.shares])
        batches = training.Buckets(batches.sources + own.sources, jax.numpy.asarray(shares))
    run.fit(make_algorithm, batches, validate, last_key)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
