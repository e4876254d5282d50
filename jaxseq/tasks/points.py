"""What the tasks share whose instance is a set of places, and whose answer lists some of them."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.datasets import check_planar, parse_examples, write_examples
from jaxseq.files.disk import MAX_FILE_BYTES
from jaxseq.files.inputs import Input
from jaxseq.files.points import parse_points
from jaxseq.files.writing import write_csv
from jaxseq.tasks.codec import Answer
from jaxseq.tasks.labelling import Labeller
from jaxseq.tasks.measure import TestSet
from jaxseq.tasks.task import Layout, Panel, Task, standard_test_set

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_CITIES = 20_000  # For a search whose time grows with the square of the size.


def solvable(cities: Cities, limit: int = MAX_CITIES) -> Cities:
    """The same cities, unless they have fixed edges or are over the limit of a model."""
    if cities.fixed_edges:
        raise InputError(f"{cities.name}: the model cannot keep to a FIXED_EDGES_SECTION")
    if cities.size > limit:
        raise InputError(f"{cities.name}: {cities.size} points is over the limit of {limit}")
    return cities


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
        pairs = ((solvable(cities).for_model(), cities.plane()) for cities in self.instances)
        return [xy if _in_unit_square(xy) else scaled for scaled, xy in pairs]


def _in_unit_square(xy: np.ndarray) -> bool:
    """A speck there does not count: float32 could not tell its points apart."""
    return bool(xy.min() >= 0 and xy.max() <= 1 and np.ptp(xy, axis=0).max() > 0.05)


class Look(NamedTuple):
    """How an answer is drawn.

    Attributes:
        corners: of each of its loops; None if it is one loop.
        overlaid: whether it lies on the truth, and not beside it.
        ringed: whether its first point is marked.
        truth: what the truth is called.
    """

    corners: int | None = None
    overlaid: bool = False
    ringed: bool = False
    truth: str = "truth"


class PointTask(Task[Cities]):
    """A task on `Cities`, whose data sets have the layout of Vinyals et al. (2015).

    Attributes:
        fewest: points in an instance.
        look: of its pictures.
        wanted: what a data set's label must be, in words.
        labellers: the solvers that `labels.make_labels` has from it, by name.
    """

    instance_type = Cities
    fewest: int = 1
    look: Look
    wanted: str
    labellers: Mapping[str, Labeller]

    def check(self, cities: Cities) -> None:
        """Raises `InputError` if these places do not pose the task."""

    def is_label(self, cities: Cities, label: np.ndarray) -> bool:
        """Whether a data set's indices, all of which exist, are an answer."""
        raise NotImplementedError

    def read(self, source: Input) -> list[Cities]:
        if source.is_folder:
            raise InputError(f"{source}: a folder of these cannot be solved; give one of its files")
        if isinstance(source.array, np.ndarray) and source.array.ndim == 3:
            return [cities for cities, _ in parse_examples(_without_capacity(source))]
        return [parse_points(_without_capacity(source))]

    def read_dataset(self, source: Input) -> Dataset:
        """Checks each instance, and each label against this task."""
        examples = parse_examples(dataclasses.replace(source, limit=MAX_FILE_BYTES))
        for cities, _ in examples:
            self.check(cities)
        labels = [None if x is None else self._label(cities, x) for cities, x in examples]
        return Dataset([cities for cities, _ in examples], labels)

    def _label(self, cities: Cities, numbers: np.ndarray) -> np.ndarray:
        if not self.look.corners and len(numbers) > 1 and numbers[0] == numbers[-1]:
            numbers = numbers[:-1]
        known = len(numbers) and set(numbers.tolist()) <= set(range(1, cities.size + 1))
        if not (known and self.is_label(cities, label := numbers.astype(int) - 1)):
            raise InputError(f"{cities.name}: the output is not {self.wanted} 1 to {cities.size}")
        return label

    def test_set(
        self, problem: Any, source: Input | None, count: int | None, size: int | None = None
    ) -> TestSet:
        if source is not None:
            instances, labels = self.read_dataset(_without_capacity(source))
            answers = [Answer(label) for label in labels[:count] if label is not None]
            return TestSet(str(source), instances[:count], answers)
        size = problem.size if size is None else size
        points = standard_test_set(size, count, self.fewest)
        instances = [Cities("test", "EUCLIDEAN", xy) for xy in points]
        return TestSet(f"standard test set, n = {size}", instances)

    def draw(self, panels: Sequence[Panel]) -> "Figure":
        from jaxseq.tasks.drawing import plot_loops  # Matplotlib is slow to import.

        instances, answers, truths, titles = zip(*panels, strict=True)
        points, names = [x.plane() for x in instances], [x.names for x in instances]
        known = () if any(truth is None for truth in truths) else truths
        return plot_loops(self.look, points, answers, known, titles, names)


def point_layouts(rows: Callable[[Cities, Any], list[dict]], closed: bool) -> dict[str, Layout]:
    """A table of a solution's `rows`, and a data set, in which a `closed` one ends as it began."""

    def write_table(path: Path, instances: Sequence[Cities], solutions: Sequence[Any]) -> None:
        write_csv(path, rows(instances[0], solutions[0]))

    def write_lines(path: Path, instances: Sequence[Cities], solutions: Sequence[Any]) -> None:
        write_examples(path, instances, solutions, closed)

    return {".csv": Layout(write_table), ".txt": Layout(write_lines, check_planar, many=True)}


def _without_capacity(source: Input) -> Input:
    if source.capacity is not None:
        raise InputError(f"{source}: a capacity cannot go with the problem {source.problem}")
    return source
