"""Data sets of any task on points, by its name."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxseq import tasks
from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.datasets import write_examples
from jaxseq.files.inputs import Input
from jaxseq.tasks.points import Dataset, PointTask

__all__ = ["Dataset", "read_dataset", "write_dataset"]


def read_dataset(
    path: str | Path,
    problem: str = "tsp",
    *,
    columns: str | Sequence[str] | None = None,
    decimal: str | None = None,
) -> Dataset:
    """Reads a file with an instance on each line, a folder of `.tsp` files, or one instance.

    A line is `x1 y1 x2 y2 ...`, and may go on with `output i1 i2 ...`, counted from 1. That is the
    layout of Vinyals et al. (2015).

    Args:
        path: that file or folder, a `.npy` file [instances, n, 2], or a file for `read_points`.
        problem: "tsp", "convex_hull" or "delaunay". Each line is checked against it.
        columns: for `read_points`.
        decimal: likewise.
    """
    return point_task(problem).read_dataset(Input(Path(path), columns, decimal, problem=problem))


def write_dataset(
    path: str | Path,
    instances: Sequence[ArrayLike | Cities] | np.ndarray,
    labels: Sequence[ArrayLike | None] | np.ndarray,
    problem: str = "tsp",
) -> None:
    """Writes points [n, 2] and their labels, as in `Dataset`, in the layout of `read_dataset`."""
    write_examples(Path(path), instances, labels, closed=not point_task(problem).look.corners)


def point_task(name: str) -> PointTask:
    """The task of this name, which must be one on points."""
    if name in tasks.TASKS and isinstance(task := tasks.named(name), PointTask):
        return task
    known = [task.name for task in tasks.every() if isinstance(task, PointTask)]
    raise InputError(f"problem must be one of {', '.join(known)}, not {name!r}")
