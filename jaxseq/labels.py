"""Labels for many instances, made in blocks ahead of training and cached on disk."""

import collections
import functools
import itertools
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

import jax
import numpy as np

from jaxseq import reference
from jaxseq._support.console import usable_cores
from jaxseq._support.errors import InputError
from jaxseq._support.hosts import gather_arrays
from jaxseq.files.cache import cache_path, keep, recall
from jaxseq.problems import LabelledPoints, stack_labelled
from jaxseq.problems.pointing import pad_labels
from jaxseq.reference.tour_solvers import MAX_EXACT_SIZE

__all__ = ["TOUR_SOLVERS", "length_buckets", "make_labels", "uniform_instances", "varied_instances"]

TOUR_SOLVERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "exact": reference.optimal_tours,
    "lkh": reference.lkh_tours,
    "lkh_once": functools.partial(reference.lkh_tours, runs=1),
    "ortools": reference.ortools_tours,
    "christofides": reference.christofides_tours,
    "nearest": reference.nearest_neighbour_tours,
    "random": reference.random_tours,
    "a1": reference.a1_tours,
    "a2": reference.a2_tours,
    "a3": reference.a3_tours,
}
GEOMETRY_SOLVERS = {"convex_hull": reference.convex_hull, "delaunay": reference.delaunay}
_VERSION = 1  # Raise it when a solver's answers change, so that cached ones are not used.
_BLOCK = 500
_SECONDS_BETWEEN_LINES = 10
_SECONDS_ALONE = 1.0  # Starting other processes takes about as long.
_log = logging.getLogger(__name__)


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
        solver: "convex_hull" or "delaunay"; or for tours, "exact", "lkh", "lkh_once", "ortools",
            "christofides", "nearest", "random", "a1", "a2" or "a3".
        instances: of any sizes.
        exact_up_to: tours of up to this many cities are "exact", whatever the solver.
        cache: whether to look for the labels on disk, and keep them there.
        all_hosts: the hosts of a run divide the work, and each gets all the labels. Every host
            must then make the same call.

    Returns:
        For each instance, indices counted from 0. Triangles come as one flat list of triples.
    """
    if solver not in (known := [*GEOMETRY_SOLVERS, *TOUR_SOLVERS]):
        raise InputError(f"the solver must be one of {', '.join(known)}, not {solver!r}")
    by_size = collections.defaultdict(list)
    for row, xy in enumerate(instances):
        by_size[len(xy)].append(row)
    names = {n: "exact" if solver in TOUR_SOLVERS and n <= exact_up_to else solver for n in by_size}
    if (most := max((n for n in names if names[n] == "exact"), default=0)) > MAX_EXACT_SIZE:
        raise InputError(
            f"exact tours have a limit of {MAX_EXACT_SIZE} cities, and here are {most}"
        )

    blocks = [
        (names[size], rows[i : i + _BLOCK])
        for size, rows in by_size.items()
        for i in range(0, len(rows), _BLOCK)
    ]
    if all_hosts and (hosts := jax.process_count()) > 1:
        shares = [blocks[host::hosts] for host in range(hosts)]
        own = _labelled(shares[jax.process_index()], instances, cache)
        labels = _of_all_hosts(own, [sorted(r for _, rows in x for r in rows) for x in shares])
    else:
        labels = _labelled(blocks, instances, cache)
    return [labels[row] for row in range(len(instances))]


def _labelled(
    blocks: list[tuple[str, list[int]]], instances: Sequence[np.ndarray], cache: bool
) -> dict[int, np.ndarray]:
    """Labels by row. A block is a solver's name and the rows that are cached together."""

    def points(rows: list[int]) -> np.ndarray:
        return np.array([instances[row] for row in rows], np.float64)

    labels: dict[int, np.ndarray] = {}
    missing = []
    for name, rows in blocks:
        path = cache_path(f"{name}-{_VERSION}", points(rows)) if cache else None
        if path and (found := recall(path)) is not None:
            labels |= {row: label[label >= 0] for row, label in zip(rows, found, strict=True)}
        else:
            missing.append((name, rows, path))

    total, reported = sum(len(rows) for _, rows in blocks), time.monotonic()
    piece = min(100, 1 + (total - len(labels)) // (16 * usable_cores()))
    jobs = (
        _job(name, points(rows[i : i + piece]))
        for name, rows, _ in missing
        for i in range(0, len(rows), piece)
    )
    solved = itertools.chain.from_iterable(_on_all_cores(jobs))
    for name, rows, path in missing:
        for row in rows:
            labels[row] = np.ravel(next(solved)).astype(np.int32)
            if time.monotonic() - reported > _SECONDS_BETWEEN_LINES:
                _log.info("labels %d/%d  %s, n = %d", len(labels), total, name, len(instances[row]))
                reported = time.monotonic()
        if path:
            keep(path, pad_labels([labels[row] for row in rows]))
    next(solved, None)  # Lets the processes go.
    return labels


def _job(name: str, points: np.ndarray) -> Callable[[], Iterable[np.ndarray]]:
    """It names nothing of this module, so the process that runs it need not import JAX."""
    if name in TOUR_SOLVERS:
        return functools.partial(TOUR_SOLVERS[name], points)
    solve = GEOMETRY_SOLVERS[name]
    return lambda: [solve(xy) for xy in points]


def _on_all_cores(jobs: Iterator[Callable[[], Iterable]]) -> Iterator[Iterable]:
    """Each job's result, in order. Short work stays in this process.

    Joblib's processes are fresh ones, which neither inherit JAX's threads nor run `__main__` again.
    """
    began = time.monotonic()
    for job in jobs:
        if time.monotonic() - began < _SECONDS_ALONE or usable_cores() == 1:
            yield job()
            continue
        import joblib

        cores = joblib.Parallel(-1, "loky", return_as="generator", idle_worker_timeout=10)
        yield from cores(joblib.delayed(each)() for each in itertools.chain([job], jobs))


def _of_all_hosts(own: dict[int, np.ndarray], shares: list[list[int]]) -> dict[int, np.ndarray]:
    """Every host's labels by row. `shares` lists each host's rows in ascending order."""
    ordered = [own[row] for row in sorted(own)]
    lengths = gather_arrays(np.array([len(label) for label in ordered], np.int32))
    joined = gather_arrays(np.concatenate([np.zeros(0, np.int32), *ordered]))
    labels: dict[int, np.ndarray] = {}
    for rows, sizes, numbers in zip(shares, lengths, joined, strict=True):
        labels.update(zip(rows, np.split(numbers, np.cumsum(sizes))[:-1], strict=True))
    return labels


def length_buckets(
    instances: Sequence[np.ndarray], labels: Sequence[np.ndarray], buckets: int
) -> list[LabelledPoints]:
    """Splits instances by size into at most `buckets` padded sets, for `bucketed_batches`."""
    sizes = np.array([len(xy) for xy in instances])
    limits = np.unique(np.quantile(sizes, np.arange(1, buckets + 1) / buckets, method="higher"))
    bucket = np.searchsorted(limits, sizes)
    groups = (np.flatnonzero(bucket == b).tolist() for b in range(len(limits)))
    return [stack_labelled([instances[i] for i in g], [labels[i] for i in g]) for g in groups]
