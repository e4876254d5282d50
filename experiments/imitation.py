"""The method of Vinyals et al. (2015), which `convex_hull`, `delaunay` and `tsp_supervised` share.

To try a network or an algorithm of your own, copy one of those scripts.
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxseq import InputError, algorithms, evaluate, labels, load_model, plots, runs, training
from jaxseq.decoding import rollout
from jaxseq.files import Cities, Dataset, read_dataset
from jaxseq.networks import PointerNetwork, Policy, Seq2SeqLSTM
from jaxseq.problems import ConvexHull, Delaunay, SupervisedTSP, random_symmetry, stack_labelled

__all__ = ["base_config", "check_config", "make_algorithm", "make_policy", "train"]

Task = ConvexHull | Delaunay | SupervisedTSP
Labeller = Callable[[Sequence[np.ndarray]], list[np.ndarray]]
Examples = tuple[list[np.ndarray], list[np.ndarray]]  # sets of points, and their labels

NAMES = {ConvexHull: "convex_hull", Delaunay: "delaunay", SupervisedTSP: "tsp"}
TRAINING_SEED, VALIDATION_SEED = 0, 1  # The same for every run, so that runs share their labels.
MAX_POINTS = 200_000_000  # In a generated set, which is held in memory.
MOST_PANELS = 24


def base_config(preset: str) -> ConfigDict:
    """The paper's settings, and what the other presets change for every task."""
    paper = runs.shared_config()
    # Instances
    paper.size = 50
    paper.min_size = 0  # If not 0, sizes run from min_size to size.
    paper.data = ""  # Train on this file or folder, and not on uniform points.
    paper.examples = 1_000_000  # Uniform instances to label and train on.
    paper.buckets = 4  # The most lengths that batches are padded to.
    paper.augment = False  # Shuffle, turn and mirror each instance when it is drawn.
    paper.center = False
    paper.sort = False  # Show the network the points from left to right.
    # Network
    paper.network = "pointer"
    paper.width = 256
    paper.init_scale = 0.08  # 0 to scale by fan-in.
    # Training
    paper.steps = 150_000
    paper.batch_size = 128
    # Optimiser
    paper.optimizer = "sgd"
    paper.learning_rate = 1.0
    paper.weight_decay = 0.0
    paper.max_gradient_norm = 2.0
    paper.warmup_steps = 0
    paper.schedule = "linear"
    paper.decay_steps = 0
    paper.decay_factor = 1.0

    quick = {
        "examples": 46_000,
        "augment": True,
        "center": True,
        "width": 64,
        "init_scale": 0.0,
        "steps": 4000,
        "batch_size": 64,
        "optimizer": "muon",
        "learning_rate": 2.5e-2,
        "weight_decay": 0.03,
        "warmup_steps": 50,
        "decay_steps": 0,
        "decay_factor": 0.01,
        "validate_every": 500,
    }
    cpu = quick | {
        "examples": 230_000,
        "width": 96,
        "batch_size": 128,
        "learning_rate": 1.5e-2,
        "weight_decay": 0.02,
        "warmup_steps": 200,
        "decay_factor": 0.002,
        "log_every": 250,
        "validate_every": 1000,
    }
    return ConfigDict(paper.to_dict() | {"quick": quick, "cpu": cpu, "paper": {}}[preset])


def check_config(config: ConfigDict) -> None:
    """Refuses values that cannot work, before anything is written."""
    runs.check_shared(config)
    runs.check_choice(config, "network", ("pointer", "lstm", "attention"))
    runs.check_range(config, "size", 3, 1000)
    if config.min_size:
        runs.check_range(config, "min_size", 3, config.size)
    runs.check_range(config, "examples validation_size", 1, MAX_POINTS // config.size)
    runs.check_range(config, "buckets", 1, 16)
    runs.check_range(config, "width", 1)
    runs.check_range(config, "init_scale", 0)
    if config.network != "pointer" and config.min_size not in (0, config.size):
        raise InputError(f"the {config.network} network takes one size: set --config.min_size=0")
    runs.make_optimizer(config)


def make_policy(config: ConfigDict) -> Policy:
    """The pointer network, or one of its two baselines."""
    scale = config.init_scale or None
    if config.network == "pointer":
        return PointerNetwork(config.width, glimpses=0, init_scale=scale)
    return Seq2SeqLSTM(
        positions=config.size + 1,
        width=config.width,
        attention=config.network == "attention",
        init_scale=scale,
    )


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: Task, rate: float | jax.Array
) -> algorithms.Algorithm:
    """The labels' log-likelihood, under teacher forcing."""
    optimizer, chunk_size = runs.make_optimizer(config, rate), config.chunk_size or None
    return algorithms.supervised(policy, problem, optimizer, chunk_size=chunk_size)


def make_examples(config: ConfigDict, problem: Task, label: Labeller) -> tuple[Examples, Examples]:
    """The training set, and validation instances that training never sees."""
    if not config.data:
        sizes = config.min_size or config.size, config.size
        train = labels.uniform_instances(TRAINING_SEED, config.examples, *sizes)
        held = labels.uniform_instances(VALIDATION_SEED, config.validation_size, *sizes)
        return (train, label(train)), (held, label(held))
    dataset = read_dataset(
        config.data, next(x for kind, x in NAMES.items() if isinstance(problem, kind))
    )
    for cities in dataset.instances if config.network != "pointer" else []:
        if cities.size != config.size:
            raise InputError(f"{cities.name}: a baseline needs size={config.size} points in each")
    points = dataset.for_model()
    split = len(points) - runs.held_out_count(config, len(points))
    answers = [given for given in dataset.labels if given is not None] or label(points)
    return (points[:split], answers[:split]), (points[split:], answers[split:])


def train(
    config: ConfigDict,
    workdir: Path,
    init_from: Path | None,
    policy: Policy,
    problem: Task,
    label: Labeller,
    forced: Task | None = None,
    algorithm: Callable[..., algorithms.Algorithm] | None = None,
) -> None:
    """From the labels to the pictures.

    `forced` replaces `problem` under teacher forcing, and `algorithm` replaces `make_algorithm`.
    """
    policy = runs.training_policy(config, policy)
    runs.check_folder(workdir, config, init_from)  # Before the labels, which can take long.
    first_weights = runs.first_weights(policy, problem, problem.example(), workdir, init_from)
    examples, validation = make_examples(config, problem, label)
    batches = training.bucketed_batches(
        labels.length_buckets(*examples, config.buckets),
        config.batch_size,
        random_symmetry if config.augment else None,
    )

    runs.start_run(workdir, config, init_from)
    tours = isinstance(problem, SupervisedTSP)
    measure, sign = ("length", -1) if tours else ("overlap", 1)
    runs.fit_phase(
        config,
        workdir,
        functools.partial(algorithm or make_algorithm, config, policy, forced or problem),
        first_weights,
        batches,
        jax.random.key(config.seed),
        training.greedy_validation(policy, problem, stack_labelled(*validation)),
        runs.model_saver(policy, problem),
        lambda score: f"{measure} {sign * score:.3f}",
    )
    runs.draw_curves(config, workdir, measure, lambda score: sign * score)
    if runs.is_first_host():
        draw(workdir, policy, problem, validation)
    print(f"{workdir}: the best model is in model/, its answers in answers.png")


def draw(workdir: Path, policy: Policy, problem: Task, validation: Examples) -> None:
    """Draws the saved model's answers to the largest validation instances, and its attention."""
    model, (points, answers) = load_model(workdir, policy=policy), validation
    rows = sorted(range(len(points)), key=lambda i: -len(points[i]))[:4]
    shown = Dataset([Cities("", "EUCLIDEAN", points[i]) for i in rows], [answers[i] for i in rows])
    plots.save_figure(evaluate(model, shown).plot(), workdir / "answers.png")

    instance = jax.tree.map(lambda x: x[0], stack_labelled([points[rows[0]]]))
    steps = min(problem.max_steps(instance), MOST_PANELS)
    played = rollout(*model, instance, steps=steps, record=lambda step: step.log_probs)
    xy = problem.arranged(instance).xy
    attention = plots.plot_attention(xy, np.exp(played.recorded), played.actions)
    plots.save_figure(attention, workdir / "attention.png")
