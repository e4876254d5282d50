"""What the tasks share whose instance is a set of places, and whose answer lists some of them."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.datasets import Dataset, check_planar, parse_examples, write_examples
from jaxseq.files.disk import MAX_FILE_BYTES
from jaxseq.files.inputs import Input
from jaxseq.files.points import parse_points
from jaxseq.files.stops import check_on_globe, stop_rows
from jaxseq.files.writing import write_csv
from jaxseq.networks import Seq2SeqLSTM
from jaxseq.problems import LabelledPoints, Problem, stack_labelled
from jaxseq.tasks.task import (
    Answer,
    Codec,
    Drawn,
    Packed,
    Signature,
    Task,
    TestSet,
    standard_test_set,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
    """A task on `Cities`.

    Attributes:
        fewest: points in an instance.
        look: of its pictures.
        wanted: what a data set's label must be, in words.
    """

    instance_type = Cities
    suffixes: Sequence[str] = (".csv", ".txt")
    options: Sequence[str] = ("size",)
    fewest: int = 1
    look: Look
    wanted: str

    def is_label(self, cities: Cities, label: np.ndarray) -> bool:
        """Whether a data set's indices, all of which exist, are an answer."""
        raise NotImplementedError

    def columns(self, cities: Cities, solution: Any) -> list[dict[str, Any]]:
        """The rows of a `.csv` file."""
        return stop_rows(cities, solution)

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

    def read_tests(self, source: Input, count: int | None) -> TestSet:
        instances, labels = self.read_dataset(_without_capacity(source))
        return TestSet(
            str(source), instances[:count], [Answer(x) for x in labels[:count] if x is not None]
        )

    def test_set(self, problem: Any, count: int | None, **options: Any) -> TestSet:
        points = standard_test_set(size := options.get("size", problem.size), count, self.fewest)
        instances = [Cities("test", "EUCLIDEAN", xy) for xy in points]
        return TestSet(f"standard test set, n = {size}", instances, [])

    def draw(
        self,
        instances: Sequence[Cities],
        answers: Sequence[np.ndarray],
        truths: Drawn,
        titles: Sequence[str],
    ) -> "Figure":
        from jaxseq.tasks.drawing import plot_loops  # Matplotlib is slow to import.

        points, names = [x.plane() for x in instances], [x.names for x in instances]
        known = [] if any(truth is None for truth in truths) else truths
        return plot_loops(self.look, points, answers, known, titles, names)

    def check_output(self, path: Path, instances: Sequence[Cities]) -> None:
        check_on_globe(path, instances[0])
        if path.suffix.lower() == ".txt":
            check_planar(path, instances[0])
        elif len(instances) > 1:
            raise InputError(f"{path}: this layout holds one instance; write a .json or a .txt")

    def write(self, path: Path, instances: Sequence[Cities], solutions: Sequence[Any]) -> None:
        if path.suffix.lower() == ".txt":
            write_examples(path, instances, solutions, closed=not self.look.corners)
        else:
            write_csv(path, self.columns(instances[0], solutions[0]))


def _without_capacity(source: Input) -> Input:
    if source.capacity is not None:
        raise InputError(f"{source}: a capacity cannot go with the problem {source.problem}")
    return source


class PointCodec(Codec[Cities]):
    """For a model that reads points in the unit square."""

    def shown(self, cities: Cities) -> tuple[np.ndarray, np.ndarray]:
        """The points [k, 2] that the model reads, and which of the cities [k] they are."""
        [xy] = Dataset([cities], []).for_model() if self.in_training_units else [cities.for_model()]
        order = self.reading_order(cities.size)
        return xy[order], order

    def pack_points(
        self,
        instances: Sequence[Cities],
        stack: Callable[[list[np.ndarray]], Any],
        unpack: Callable[[np.ndarray, np.ndarray, bool], Answer],
        end_token: bool = False,
    ) -> Packed:
        """`unpack` is given the order in which the points were shown, in place of their row."""
        points, orders = zip(*map(self.shown, instances), strict=True)
        if isinstance(policy := self.model.policy, Seq2SeqLSTM):
            fits = policy.positions - end_token
            if other := set(map(len, points)) - {fits}:
                raise InputError(
                    f"this baseline model takes exactly {fits} points, not {min(other)}"
                )
        size = max(map(len, points))
        return Packed(stack(list(points)), size, lambda row, *found: unpack(orders[row], *found))

    def blanks(self, size: int | None) -> dict[str, np.ndarray]:
        """The arguments of an exported program."""
        size = size or self.model.problem.size  # type: ignore[attr-defined]
        return {"xy": np.zeros((size, 2), np.float32), "mask": np.ones(size, bool)}


class PointingCodec(PointCodec):
    """For the problems of Vinyals et al. (2015), whose output may be ill-formed."""

    searches: ClassVar[tuple[str, ...]] = ("beam", "sample", "active", "improve")
    greedy_by_default = False

    @property
    def by_score(self) -> bool:
        return False

    def constrained(self, wish: bool | None) -> tuple[Problem, bool]:
        problem: Any = self.model.problem
        wish = problem.constrained if wish is None else bool(wish)
        return dataclasses.replace(problem, constrained=wish), wish

    def parse(self, output: np.ndarray, size: int) -> Answer:
        """Reads the points that were chosen before the end token, of `size` in all."""
        raise NotImplementedError

    def pack(self, instances: Sequence[Cities]) -> Packed:
        def unpack(order: np.ndarray, solution: np.ndarray, finished: bool) -> Answer:
            answer = self.parse(solution[(solution >= 0) & finished], len(order))
            return answer._replace(indices=order[answer.indices])

        return self.pack_points(instances, stack_labelled, unpack, end_token=True)

    def signature(self, size: int | None) -> Signature:
        return Signature(self.blanks(size), lambda *x: LabelledPoints(*x, jnp.full(3, -1)))  # type: ignore[call-arg]


def parse_cycle(output: np.ndarray, size: int, fewest: int) -> Answer:
    """It is well formed if it has `fewest` different points or more, and then the first again."""
    output = output if len(output) <= size + 1 else output[:0]  # Only padding gave it room to end.
    closed = len(output) > 1 and output[0] == output[-1]
    cycle = output[:-1] if closed else output
    return Answer(cycle, bool(closed and len(set(cycle.tolist())) == len(cycle) >= fewest))
