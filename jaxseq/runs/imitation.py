"""What the experiments of Vinyals et al. (2015) share: their keys, labelled points and pictures."""

from collections.abc import Callable, Sequence

import numpy as np
from ml_collections import ConfigDict

from jaxseq import evaluate, labels, plots, training
from jaxseq._support.errors import InputError
from jaxseq._support.hosts import is_first_host
from jaxseq._support.trees import rows
from jaxseq.decoding import rollout
from jaxseq.files import Cities
from jaxseq.problems import random_symmetry, stack_labelled
from jaxseq.runs.config import Key, check_range
from jaxseq.runs.data import held_out_count
from jaxseq.runs.run import Run
from jaxseq.tasks.datasets import Dataset, read_dataset

Labeller = Callable[[Sequence[np.ndarray]], list[np.ndarray]]
Examples = tuple[list[np.ndarray], list[np.ndarray]]  # Sets of points, and their labels.

_TRAINING_SEED, _VALIDATION_SEED = 0, 1  # The same for every run, so that runs share their labels.
_MAX_POINTS = 200_000_000  # In a generated set, which is held in memory.
_MOST_PANELS = 24


def _check_sizes(config: ConfigDict) -> None:
    check_range(config, "examples validation_size", 1, _MAX_POINTS // config.size)
    if config.min_size:
        check_range(config, "min_size", 3)
    if config.network != "pointer" and config.min_size not in (0, config.size):
        raise InputError(f"the {config.network} network takes one size: set --config.min_size=0")


IMITATION_KEYS = {
    "size": Key(50, "points in an instance", 3, 1000, check=_check_sizes),
    "min_size": Key(0, "if not 0, sizes run from this to size", 0, "size"),
    "examples": Key((46_000, 230_000, 1_000_000), "uniform instances to label and train on", 1),
    "buckets": Key(4, "the most lengths that batches are padded to", 1, 16),
    "augment": Key((True, True, False), "shuffle, turn and mirror each instance when it is drawn"),
    "center": Key((True, True, False), "show the points moved and scaled to fill [-1, 1]²"),
    "sort": Key((True, True, False), "show the points from left to right"),
    "network": Key("pointer", "or a baseline", choices=("pointer", "lstm", "attention")),
    "width": Key((64, 96, 256), "the network's hidden units", 1),
    "init_scale": Key((0.0, 0.0, 0.08), "its weights start within ± this; 0 for fan-in", 0),
    "batch_size": (64, 128, 128),
    "optimizer": ("muon", "muon", "sgd"),
    "learning_rate": (2.5e-2, 1.5e-2, 1.0),
    "warmup_steps": (50, 200, 0),
    "decay_factor": (0.01, 0.002, 1.0),
    "weight_decay": (0.03, 0.02, 0.0),
    "max_gradient_norm": 2.0,
    "log_every": (100, 250, 100),
    "validate_every": (500, 1000, 1000),
}
"""Those of `labelled_data` and of the paper's networks, with its settings."""


def labelled_data(
    config: ConfigDict, problem: str, label: Labeller
) -> tuple[training.Buckets, Examples]:
    """Batches of labelled points, and validation instances that training never sees.

    `label` solves the sets of points that come without answers. `problem` is for `read_dataset`.
    """
    if config.data:
        dataset = read_dataset(config.data, problem)
        for cities in dataset.instances if config.network != "pointer" else []:
            if cities.size != config.size:
                raise InputError(
                    f"{cities.name}: a baseline needs size={config.size} points in each"
                )
        points = dataset.for_model()
        split = len(points) - held_out_count(config, len(points))
        answers = [given for given in dataset.labels if given is not None] or label(points)
        taught, held_out = (points[:split], answers[:split]), (points[split:], answers[split:])
    else:
        sizes = config.min_size or config.size, config.size
        points = labels.uniform_instances(_TRAINING_SEED, config.examples, *sizes)
        unseen = labels.uniform_instances(_VALIDATION_SEED, config.validation_size, *sizes)
        taught, held_out = (points, label(points)), (unseen, label(unseen))
    groups = labels.length_buckets(*taught, config.buckets)
    augment = random_symmetry if config.augment else None
    return training.bucketed_batches(groups, config.batch_size, augment), held_out


def draw_answers(run: Run, examples: Examples) -> None:
    """The saved model's `answers.png` to the largest instances, and its `attention.png` to one."""
    if not is_first_host():
        return
    model, (points, answers) = run.best(), examples
    largest = sorted(range(len(points)), key=lambda i: -len(points[i]))[:4]
    cities = [Cities("", "EUCLIDEAN", points[i]) for i in largest]
    shown = Dataset(cities, [answers[i] for i in largest])
    plots.save_figure(evaluate(model, shown).plot(), run.workdir / "answers.png")

    instance = rows(stack_labelled([points[largest[0]]]), 0)
    steps = min(model.problem.max_steps(instance), _MOST_PANELS)
    played = rollout(*model, instance, steps=steps, record=lambda step: step.log_probs)
    xy = model.problem.arranged(instance).xy  # type: ignore[attr-defined]
    attention = plots.plot_attention(xy, np.exp(played.recorded), played.actions)
    plots.save_figure(attention, run.workdir / "attention.png")
