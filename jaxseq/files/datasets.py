"""Many instances at once, for training and evaluation."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq._support.shapes import check_shapes
from jaxseq.files.cities import Cities, with_distances
from jaxseq.files.inputs import Input
from jaxseq.files.matrices import find_square
from jaxseq.files.points import check_only_places, has_example_lines, parse_example, parse_points
from jaxseq.files.tsplib import parse_tsplib
from jaxseq.files.writing import write_file

_TSPLIB = (".tsp", ".atsp")


def parse_examples(source: Input) -> list[tuple[Cities, np.ndarray | None]]:
    """Each instance, and the numbers after its `output`, unchecked. All have those, or none."""
    examples = _examples(source)
    unlabelled = [cities.name for cities, label in examples if label is None]
    if 0 < len(unlabelled) < len(examples):
        raise InputError(f"{unlabelled[0]}: no output, unlike other lines; is the file cut off?")
    if examples[1:]:
        source.report(f"{len(examples):,} instances, with{'out' * bool(unlabelled)} answers")
    return examples


def write_examples(
    path: Path,
    instances: Sequence[ArrayLike | Cities] | np.ndarray,
    labels: Sequence[ArrayLike | None] | np.ndarray,
    closed: bool,
) -> None:
    """Writes a line for each. If a label is `closed`, its first index is written again last."""
    lines = []
    for instance, label in zip(instances, labels, strict=True):
        if isinstance(instance, Cities):
            check_planar(path, instance)
        xy = instance.plane() if isinstance(instance, Cities) else np.asarray(instance, np.float64)
        check_shapes("each instance [n, 2]", xy, advice="")
        words = xy.ravel().tolist()
        if label is not None:
            output = (np.ravel(label) + 1).tolist()
            words += ["output", *output, *output[:closed]]
        lines.append(" ".join(map(str, words)))
    write_file(path, "".join(f"{line}\n" for line in lines))


def check_planar(path: Path, cities: Cities) -> None:
    """Raises `InputError` if a data set would give these cities other distances."""
    if not cities.planar:
        raise InputError(f"{path}: a data set holds points in a plane, which these are not")


def _examples(source: Input) -> list[tuple[Cities, np.ndarray | None]]:
    if source.is_folder:
        source.check_no_table_options("a folder of TSPLIB files")
        if not (files := [file for file in source.files() if file.suffix in _TSPLIB]):
            raise InputError(f"{source}: the folder holds no .tsp file")
        return [(parse_tsplib(file), None) for file in files]
    if isinstance(stack := source.array, np.ndarray) and stack.ndim == 3:
        check_only_places(source)
        if len(stack) == 1:
            return [(parse_points(dataclasses.replace(source, given=stack[0])), None)]
        parts = (
            dataclasses.replace(
                source, path=Path(f"{source}, instance {index}"), given=array, quiet=True
            )
            for index, array in enumerate(stack)
        )
        return [(parse_points(part), None) for part in parts]
    if stack is None and has_example_lines(source) and not _is_matrix(source):
        source.check_no_table_options("a data set with an instance on each line")
        found = (parse_example(line, f"{source}, line {number}") for number, line in source.lines)
        return [(with_distances(cities, source.distances), label) for cities, label in found]
    return [(parse_points(source), None)]


def _is_matrix(source: Input) -> bool:
    square = len(source.lines) == len(source.lines[0][1].split())
    return square and find_square(source.table) is not None
