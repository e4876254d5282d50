"""A classical solver's answers for many sets of points, made on every core and cached on disk."""

import collections
import functools
import itertools
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq._support.hosts import gather_arrays
from jaxseq._support.machine import usable_cores
from jaxseq.files.cache import cache_path, keep, recall
from jaxseq.problems.pointing import pad_labels

_VERSION = 1  # Raise it when a solver's answers change, so that cached ones are not used.
_BLOCK = 500
_SECONDS_BETWEEN_LINES = 10
_SECONDS_ALONE = 1.0  # Starting other processes takes about as long.
_log = logging.getLogger(__name__)


class Labeller(NamedTuple):
    """A classical solver.

    Attributes:
        name: under which its answers are cached.
        solve: maps sets of points [k, n, 2] to their answers. It is sent to other processes, so it
            should come from a module that does not import JAX.
        most: points in a set.
    """

    name: str
    solve: Callable[[np.ndarray], Iterable[np.ndarray]]
    most: float = np.inf


def labelled(
    labeller_for: Callable[[int], Labeller],
    instances: Sequence[np.ndarray],
    cache: bool = True,
    all_hosts: bool = False,
) -> list[np.ndarray]:
    """As `labels.make_labels`, with the solver that `labeller_for` gives for each size."""
    by_size = collections.defaultdict(list)
    for row, xy in enumerate(instances):
        by_size[len(xy)].append(row)
    for size in by_size:
        if size > (labeller := labeller_for(size)).most:
            limit = f"a limit of {labeller.most} points, and here are {size}"
            raise InputError(f"the solver {labeller.name} has {limit}")
    blocks = [
        (labeller_for(size), rows[i : i + _BLOCK])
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
    blocks: list[tuple[Labeller, list[int]]], instances: Sequence[np.ndarray], cache: bool
) -> dict[int, np.ndarray]:
    """Labels by row. A block is a solver and the rows that are cached together."""

    def points(rows: list[int]) -> np.ndarray:
        return np.array([instances[row] for row in rows], np.float64)

    labels: dict[int, np.ndarray] = {}
    missing = []
    for labeller, rows in blocks:
        path = cache_path(f"{labeller.name}-{_VERSION}", points(rows)) if cache else None
        if path and (found := recall(path)) is not None:
            labels |= {row: label[label >= 0] for row, label in zip(rows, found, strict=True)}
        else:
            missing.append((labeller, rows, path))

    total, reported = sum(len(rows) for _, rows in blocks), time.monotonic()
    piece = min(100, 1 + (total - len(labels)) // (16 * usable_cores()))
    jobs = (
        functools.partial(labeller.solve, points(rows[i : i + piece]))
        for labeller, rows, _ in missing
        for i in range(0, len(rows), piece)
    )
    solved = itertools.chain.from_iterable(_on_all_cores(jobs))
    for labeller, rows, path in missing:
        for row in rows:
            labels[row] = np.ravel(next(solved)).astype(np.int32)
            if time.monotonic() - reported > _SECONDS_BETWEEN_LINES:
                _log.info(
                    f"labels {len(labels)}/{total}  {labeller.name}, n = {len(instances[row])}"
                )
                reported = time.monotonic()
        if path:
            keep(path, pad_labels([labels[row] for row in rows]))
    next(solved, None)  # Lets the processes go.
    return labels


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
