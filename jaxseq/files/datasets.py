"""Many instances at once, for training and evaluation."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import chex
import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.disk import MAX_FILE_BYTES
from jaxseq.files.inputs import Input
from jaxseq.files.matrices import find_square
from jaxseq.files.points import has_example_lines, parse_example, parse_points
from jaxseq.files.tsplib import read_tsplib
from jaxseq.files.writing import write_file
from jaxseq.metrics.polygons import is_simple, polygon_area, turn
from jaxseq.metrics.triangles import most_triangles
from jaxseq.names import POINT_PROBLEMS
from jaxseq.reference.geometry import convex_hull, first_copies, rescaled

_TOLERANCE = 1e-4  # A share of the area, since a file's coordinates may be rounded.
_TSPLIB = (".tsp", ".atsp")


class Dataset(NamedTuple):
    """Instances, which may differ in size.

    Attributes:
        instances: in file order.
        labels: for each, the file's answer counted from 0, or None if it gives none. A tour or a
            hull lacks its repeated start, and triangles are one flat list of triples.
    """

    instances: list[Cities]
    labels: list[np.ndarray | None]

    def for_model(self) -> list[np.ndarray]:
        """Each instance [n, 2] in the unit square. One that is there already is left as it is."""
        pairs = ((cities.for_model(), cities.plane()) for cities in self.instances)
        return [xy if _in_unit_square(xy) else scaled for scaled, xy in pairs]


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
    _check_problem(problem)
    examples = _examples(Input(Path(path), columns, decimal, MAX_FILE_BYTES))
    unlabelled = [cities.name for cities, label in examples if label is None]
    if 0 < len(unlabelled) < len(examples):
        raise InputError(f"{unlabelled[0]}: no output, unlike other lines; is the file cut off?")
    for cities, _ in examples:
        cities.check_fits(problem)
    labels = [None if label is None else _checked(problem, c, label) for c, label in examples]
    return Dataset([cities for cities, _ in examples], labels)


def write_dataset(
    path: str | Path,
    instances: Sequence[ArrayLike | Cities] | np.ndarray,
    labels: Sequence[ArrayLike | None] | np.ndarray,
    problem: str = "tsp",
) -> None:
    """Writes points [n, 2] and their labels, as in `Dataset`, in the layout of `read_dataset`."""
    _check_problem(problem)
    lines = []
    for instance, label in zip(instances, labels, strict=True):
        if isinstance(instance, Cities):
            check_planar(Path(path), instance)
        xy = instance.plane() if isinstance(instance, Cities) else np.asarray(instance, np.float64)
        chex.assert_shape(xy, (None, 2))
        words = xy.ravel().tolist()
        if label is not None:
            output = (np.ravel(label) + 1).tolist()
            words += ["output", *output, *([] if problem == "delaunay" else output[:1])]
        lines.append(" ".join(map(str, words)))
    write_file(Path(path), "".join(f"{line}\n" for line in lines))


def check_planar(path: Path, cities: Cities) -> None:
    """Raises `InputError` if a data set would give these cities other distances."""
    if not cities.planar:
        raise InputError(f"{path}: a data set holds points in a plane, which these are not")


def _examples(source: Input) -> list[tuple[Cities, np.ndarray | None]]:
    if source.is_folder:
        source.check_no_table_options("a folder of TSPLIB files")
        if not (files := [file.path for file in source.files() if file.suffix in _TSPLIB]):
            raise InputError(f"{source}: the folder holds no .tsp file")
        return [(read_tsplib(file), None) for file in files]
    if isinstance(stack := source.array, np.ndarray) and stack.ndim == 3:
        parts = (
            dataclasses.replace(source, path=Path(f"{source}, instance {index}"), given=array)
            for index, array in enumerate(stack)
        )
        return [(parse_points(part), None) for part in parts]
    if stack is None and has_example_lines(source) and not _is_matrix(source):
        source.check_no_table_options("a data set with an instance on each line")
        return [parse_example(line, f"{source}, line {number}") for number, line in source.lines]
    return [(parse_points(source), None)]


def _is_matrix(source: Input) -> bool:
    square = len(source.lines) == len(source.lines[0][1].split())
    return square and find_square(source.table) is not None


def _checked(problem: str, cities: Cities, numbers: np.ndarray) -> np.ndarray:
    """Counts a line's output from 0, if it has the form that the problem asks for."""
    size = cities.size
    if problem != "delaunay" and len(numbers) > 1 and numbers[0] == numbers[-1]:
        numbers = numbers[:-1]
    distinct = set(numbers.tolist())
    known = len(numbers) > 0 and distinct <= set(range(1, size + 1))
    label = numbers.astype(int) - 1 if known else numbers
    if problem == "tsp":
        wanted, right = "a tour of cities", known and len(distinct) == len(label) == size
    elif problem == "convex_hull":
        wanted = "the convex hull of points"
        right = (
            known and len(distinct) == len(label) >= 3 and _is_hull(rescaled(cities.plane()), label)
        )
    else:
        wanted, right = (
            "a list of triangles of points",
            known and _triangulates(rescaled(cities.plane()), label),
        )
    if not right:
        raise InputError(f"{cities.name}: the output is not {wanted} 1 to {size}")
    return label


def _covers_hull(xy: np.ndarray, area: float) -> bool:
    whole = polygon_area(xy[convex_hull(xy)])
    return abs(area - whole) <= _TOLERANCE * whole


def _is_hull(xy: np.ndarray, cycle: np.ndarray) -> bool:
    return is_simple(xy[cycle]) and _covers_hull(xy, polygon_area(xy[cycle]))


def _triangulates(xy: np.ndarray, label: np.ndarray) -> bool:
    """Whether these are different triangles that use every point and add up to the hull."""
    if len(label) % 3 or len(label) > 3 * most_triangles(len(xy)):
        return False
    triples = np.sort(label.reshape(-1, 3))
    proper = np.diff(triples).all() and len(set(map(tuple, triples.tolist()))) == len(triples)
    complete = len(first_copies(xy[label])) == len(first_copies(xy))
    return bool(proper and complete and _covers_hull(xy, np.abs(turn(*xy[triples.T])).sum() / 2))


def _in_unit_square(xy: np.ndarray) -> bool:
    """A speck there does not count: float32 could not tell its points apart."""
    return bool(xy.min() >= 0 and xy.max() <= 1 and np.ptp(xy, axis=0).max() > 0.05)


def _check_problem(problem: str) -> None:
    if problem not in POINT_PROBLEMS:
        raise InputError(f"problem must be one of {', '.join(POINT_PROBLEMS)}, not {problem!r}")
