"""Many instances at once, for training and evaluation."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxseq.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.disk import naming, parse_numbers, read_lines
from jaxseq.files.tsplib import read_tsplib


class Dataset(NamedTuple):
    """Instances, which may differ in size.

    Attributes:
        instances: in file order.
        tours: for each, the file's tour [n] counted from 0, or None if it gives none.
    """

    instances: list[Cities]
    tours: list[np.ndarray | None]


def read_dataset(path: str | Path) -> Dataset:
    """Reads a `.tsp` file, a folder of them, or a file with an instance on each line.

    A line is `x1 y1 x2 y2 ...`, and may go on with `output i1 i2 ... i1`: a tour counted from 1.
    That is the layout of Vinyals et al. (2015).
    """
    path = Path(path)
    with naming(path):
        files = sorted(path.iterdir()) if path.is_dir() else [path]
    instances = [read_tsplib(file) for file in files if file.suffix.lower() == ".tsp"]
    if instances:
        return Dataset(instances, [None] * len(instances))
    if path.is_dir():
        raise InputError(f"{path}: the folder holds no .tsp file")
    examples = [_example(line, f"{path}, line {number}") for number, line in read_lines(path)]
    if not examples:
        raise InputError(f"{path}: the file is empty")
    unlabelled = [cities.name for cities, tour in examples if tour is None]
    if 0 < len(unlabelled) < len(examples):
        raise InputError(f"{unlabelled[0]}: no output, unlike other lines; is the file cut off?")
    return Dataset([cities for cities, _ in examples], [tour for _, tour in examples])


def _example(line: str, where: str) -> tuple[Cities, np.ndarray | None]:
    points, labelled, labels = line.lower().partition("output")
    numbers = parse_numbers(points.split(), where)
    if not numbers or len(numbers) % 2:
        raise InputError(f"{where}: expected pairs of coordinates, found {len(numbers)} numbers")
    cities = Cities(where, "EUCLIDEAN", np.reshape(numbers, (-1, 2)))
    if not labelled:
        return cities, None
    tour = parse_numbers(labels.split(), where)
    if len(tour) > 1 and tour[0] == tour[-1]:
        tour.pop()
    if sorted(tour) != list(range(1, cities.size + 1)):
        raise InputError(f"{where}: the output is not a tour of cities 1 to {cities.size}")
    return cities, np.array(tour, int) - 1
