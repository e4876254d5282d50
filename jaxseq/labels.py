"""Sets of points to train on, and their labels, which are made ahead of training."""

from collections.abc import Sequence

import numpy as np

from jaxseq import tasks
from jaxseq._support.errors import InputError
from jaxseq.problems import LabelledPoints, stack_labelled
from jaxseq.tasks.labelling import Labeller, labelled
from jaxseq.tasks.points import PointTask

__all__ = ["length_buckets", "make_labels", "uniform_instances", "varied_instances"]


def uniform_instances(seed: int, count: int, min_size: int, size: int) -> list[np.ndarray]:
    """Sets of points [n, 2] in the unit square, whose sizes go round from `min_size` to `size`.

    A size's instances follow from the seed alone, so overlapping requests share cached labels.
    """
    if not 1 <= min_size <= size:
        raise ValueError(f"min_size must be 1 to size={size}, not {min_size}")
    sizes = range(min_size, size + 1)
    each = -(-count // len(sizes))
    sets = [np.random.default_rng([seed, n]).random((each, n, 2)) for n in sizes]
    return [sets[i % len(sets)][i // len(sets)] for i in range(count)]


def varied_instances(seed: int, count: int, size: int) -> list[np.ndarray]:
    """Sets of points [size, 2]: of each five, three are uniform, one clustered and one on a grid.

    An instance follows from the seed and its place in the list.
    """
    kinds = _uniform, _clustered, _uniform, _on_a_grid, _uniform
    return [kinds[i % 5](np.random.default_rng([seed, size, i]), size) for i in range(count)]


def _uniform(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.random((size, 2))


def _clustered(rng: np.random.Generator, size: int) -> np.ndarray:
    """Towns of unequal sizes and shapes, with a few points between them."""
    towns = rng.integers(2, 3 + size // 10)
    town = rng.choice(towns, size, p=rng.dirichlet(np.ones(towns)))
    shapes = rng.normal(size=(towns, 2, 2)) * 10 ** rng.uniform(-2, -0.9, (towns, 1, 1))
    xy = rng.random((towns, 2))[town] + (shapes[town] @ rng.normal(size=(size, 2, 1)))[..., 0]
    return np.where(rng.random((size, 1)) < rng.uniform(0, 0.3), _uniform(rng, size), xy)


def _on_a_grid(rng: np.random.Generator, size: int) -> np.ndarray:
    """Rows, blocks and single holes, as on a circuit board."""
    side, holes = int(size**0.5 * rng.uniform(1.2, 4)) + 2, np.zeros((0, 2), int)
    largest = rng.uniform(1, size**0.5 + 1)
    while len(np.unique(holes, axis=0)) < size:
        shape = rng.permutation([rng.integers(1, largest + 1), rng.choice([1, 1, 2, 3])])
        block = np.argwhere(np.ones(shape)) * rng.integers(1, 3, 2) + rng.integers(side, size=2)
        holes = np.concatenate([holes, block])
    holes = rng.permutation(np.unique(holes, axis=0))[:size]
    return holes * [1, rng.choice([1, rng.uniform(0.4, 1)])] / side


def make_labels(
    solver: str,
    instances: Sequence[np.ndarray],
    *,
    exact_up_to: int = 0,
    cache: bool = True,
    all_hosts: bool = False,
) -> list[np.ndarray]:
    """Solves each set of points [n, 2]. Work that takes long uses every core, and logs progress.

    Args:
        solver: a classical solver that `evaluate` has for points, or the name of a problem that has
            only one.
        instances: of any sizes.
        exact_up_to: sets of up to this many points go to the same problem's solver "exact".
        cache: whether to look for the labels on disk, and keep them there.
        all_hosts: the hosts of a run divide the work, and each gets all the labels. Every host
            must then make the same call.

    Returns:
        For each instance, indices counted from 0. Triangles come as one flat list of triples.
    """
    tables = [task.labellers for task in tasks.every() if isinstance(task, PointTask)]
    if not (table := next((x for x in tables if solver in x), None)):
        known = ", ".join(name for table in tables for name in table)
        raise InputError(f"the solver must be one of {known}, not {solver!r}")

    def labeller_for(size: int) -> Labeller:
        return table["exact" if size <= exact_up_to and "exact" in table else solver]

    return labelled(labeller_for, instances, cache, all_hosts)


def length_buckets(
    instances: Sequence[np.ndarray], labels: Sequence[np.ndarray], buckets: int
) -> list[LabelledPoints]:
    """Splits instances by size into at most `buckets` padded sets, for `bucketed_batches`."""
    sizes = np.array([len(xy) for xy in instances])
    limits = np.unique(np.quantile(sizes, np.arange(1, buckets + 1) / buckets, method="higher"))
    bucket = np.searchsorted(limits, sizes)
    groups = (np.flatnonzero(bucket == b).tolist() for b in range(len(limits)))
    return [stack_labelled([instances[i] for i in g], [labels[i] for i in g]) for g in groups]
