"""The two interfaces between a user's instances and a model: `Task` and `Codec`."""

import dataclasses
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.inputs import Input
from jaxseq.models.saving import Model
from jaxseq.problems import Problem
from jaxseq.search.improvement import HEAT
from jaxseq.tasks.statistics import Figures, Row, summarise_objective
from jaxseq.types import PyTree

if TYPE_CHECKING:
    from matplotlib.figure import Figure

I = TypeVar("I")  # noqa: E741  An instance, in the user's own units.
MAX_TEST_SIZE, TEST_INSTANCES = 1000, 10_000
DEAD_END = "every episode met a dead end"


class Answer(NamedTuple):
    """A model's output for one instance. Nothing is added to it or corrected.

    Attributes:
        indices: counted from 0, in the form that the task judges. Empty if the output never ended.
        well_formed: whether it has the form of an answer, be it right or wrong.
        candidates: how many the search chose it from; 0 if it only stands in for the search.
        score: the problem's own, from the device.
    """

    indices: np.ndarray
    well_formed: bool = True
    candidates: int = 1
    score: float = 0.0


Truths = Sequence[Answer | None]  # For the first instances, the answer to compare with, if any.
Drawn = Sequence[np.ndarray | None]


class TestSet(NamedTuple):
    """Instances with a name for them all, and the answers that came with them."""

    name: str
    instances: Sequence[Any]
    labels: Truths


class Packed(NamedTuple):
    """Instances as one padded batch.

    Attributes:
        batch: of the problem's own pytrees.
        size: the most inputs in one of them.
        unpack: maps a row of the batch, its `problem.solution` and whether that is finished, to
            the answer.
        steps: the most that an episode needs, if that is fewer than `max_steps`.
        usual_steps: a limit to try first, within which nearly every episode ends.
    """

    batch: PyTree
    size: int
    unpack: Callable[[int, np.ndarray, bool], Answer]
    steps: int | None = None
    usual_steps: int | None = None


class Rebuilder(NamedTuple):
    """How a model improves a solution piece by piece, with the host choosing the pieces.

    Attributes:
        first: maps (model, instances) to a solution of each.
        better: maps (model, instance, solution, pieces in a round, temperature, rng) to an
            iterator, which yields the best solution after each round.
        seconds: maps an instance to the time that it gets by default.
        heuristic: the name of the rule behind `first`, if that is not the model.
    """

    first: Callable[[Model, Sequence[Any]], list[np.ndarray]]
    better: Callable[..., Iterator[np.ndarray]]
    seconds: Callable[[Any], float]
    heuristic: str | None = None


class Signature(NamedTuple):
    """An exported program's blank arguments by name, its instance from them, and its result."""

    blanks: dict[str, np.ndarray]
    pose: Callable[..., PyTree]
    read: Callable[[PyTree, Any], Any] = lambda instance, solution: solution


@dataclasses.dataclass(frozen=True)
class Codec(Generic[I]):
    """Between a task's instances and one class of problem. Scaling and padding belong here.

    Attributes:
        model: whose problem that is.
        seed: if set, a model that reads a sequence reads it in a random order.
        in_training_units: an instance that looks like those of training is not scaled again.
    """

    model: Model
    seed: int | None = None
    in_training_units: bool = False

    # The searches that are tried in turn as the default, after greedy search.
    searches: ClassVar[tuple[str, ...]] = ("sample", "beam", "active", "improve")
    greedy_by_default: ClassVar[bool] = True
    rebuilder: ClassVar[Rebuilder | None] = None
    greedy_by_rebuilder: ClassVar[bool] = False  # Its `first` is greedy search, for any size.

    @property
    def by_score(self) -> bool:
        """Whether a beam search gives its best beam, and not its most probable one."""
        return True

    def constrained(self, wish: bool | None) -> tuple[Problem, bool]:
        """The problem to decode, and whether that allows only well-formed output."""
        if wish is False:
            raise InputError("this model was trained with wrong choices masked: it is constrained")
        return self.model.problem, True

    def group(self, instance: I) -> Hashable:
        """Instances with the same key share a batch."""
        return instance.size.bit_length()  # type: ignore[attr-defined]

    def pack(self, instances: Sequence[I]) -> Packed:
        """Poses instances of one group to the problem."""
        raise NotImplementedError

    def signature(self, size: int | None) -> Signature:
        """For export, with instances padded to this size, or else to that of training."""
        name = type(self.model.problem).__name__
        raise InputError(f"to export a model of {name}, give an example instance")

    def exported_problem(self) -> Problem:
        """The one that an exported program decodes."""
        return self.model.problem

    def takes_start(self, search: str) -> bool:
        """Whether this search can go on from a user's own answer."""
        return search == "reconstruct"

    def state_of(self, posed: PyTree, instance: I, start: Answer) -> PyTree:
        """A user's answer as a state of the packed instance, for improvement to start from."""
        raise NotImplementedError

    def seconds(self, instance: I) -> float | None:
        """What improvement gets by default; None for a count of rounds."""
        return None

    def heat(self, instance: I) -> tuple[float, float]:
        """Of improvement."""
        return HEAT

    def reading_order(self, size: int) -> np.ndarray:
        """The order [size] in which the model is shown the inputs."""
        if self.seed is None:
            return np.arange(size)
        return np.random.default_rng(self.seed).permutation(size)


class Task(Protocol[I]):
    """A kind of instance in the user's own units: what `--problem` names.

    A task inherits from this, and replaces what applies to it.

    Attributes:
        name: as in the table `TASKS`.
        instance_type: what `read` gives.
        codecs: for each class of problem that can answer it.
        measure: the key of `judge`'s row that is the objective.
        sign: 1 if a higher objective is better, and otherwise -1.
        listed: a word for what an answer lists.
        counted: follows that word, to say what its numbers mean.
        suffixes: of the files that `write` can make.
        published: the end of the name of a file that holds a published answer.
        draws: whether it has a picture.
        options: those of `solver.options.TASK_OPTIONS` that it has a use for.
        solvers: the names of the classical ones.
    """

    name: str
    instance_type: type
    codecs: Mapping[type, type[Codec]]
    measure: str
    sign: int = 1
    listed: str = "solution"
    counted: str = ", counted from 0 in file order"
    suffixes: Sequence[str] = ()
    published: str | None = None
    draws: bool = True
    options: Sequence[str] = ()
    solvers: Sequence[str] = ()

    def for_model(self, model: Model, folder: Path | None) -> "Task":
        """The task as this model, which was loaded from this folder, is to be measured on it."""
        return self

    def labels(self) -> Mapping[str, str]:
        """How to print its own figures of `summarise`, in order."""
        return {self.measure: f"mean {self.measure}"}

    def recognises(self, source: Input) -> bool:
        """Whether an input poses this task, if no problem is named."""
        return False

    def read(self, source: Input) -> list[I]:
        """The instances in an input."""

    def check(self, instance: I) -> None:
        """Raises `InputError` if no model of this task can take an instance."""
        return

    def default_model(self, instance: I, asked: Mapping[str, Any]) -> str:
        """The name of the shipped model for an instance, given the options that were asked for."""
        return self.name

    def read_tests(self, source: Input, count: int | None) -> TestSet:
        """The first instances in an input, with the answers that it gives."""
        instances = self.read(source)[:count]
        return TestSet(str(source), instances, [])

    def test_set(self, problem: Any, count: int | None, **options: Any) -> TestSet:
        """The first instances of the standard one. `options` are those that the user gave."""
        raise InputError(f"{self.name} has no standard test set: give instances as --data")

    def solve_classically(
        self, solver: str, instances: Sequence[I], cache: bool = True
    ) -> list[Answer]:
        """The answers of one of `solvers`."""
        raise InputError(f"the problem {self.name} has no classical solver")

    def truths(self, tests: TestSet) -> tuple[str | None, Truths]:
        """Who gives the answers that a gap is to by default, and those for the first instances."""
        return ("file" if any(x is not None for x in tests.labels) else None), tests.labels

    def judge(self, instance: I, answer: Answer, truth: Answer | None) -> Row:
        """Checks an answer, and measures it and the truth in the instance's own numbers."""

    def row(self, instance: I, answer: Answer, truth: Answer | None) -> Row:
        """`judge`'s figures with the answer itself, for a table."""
        figures, listed = self.judge(instance, answer, truth), answer.indices.ravel()
        return {"size": instance.size, **figures, "solution": " ".join(map(str, listed))}  # type: ignore[attr-defined]

    def score(self, row: Row, answer: Answer) -> float:
        """A row's objective, such that higher is better; NaN if it has none."""
        return np.nan if row[self.measure] is None else self.sign * row[self.measure]

    def title(self, row: Row) -> str:
        """A few words on a row."""
        if row[self.measure] is None:
            return "no solution"
        beside = "" if row["reference"] is None else f" (reference {row['reference']:.4g})"
        return f"{self.measure} {row[self.measure]:.4g}{beside}"

    def summarise(self, rows: Sequence[Row]) -> Figures:
        """The means of `judge`'s rows, each with its standard error."""
        return summarise_objective(self.measure, self.sign, rows)

    def fields(self, instance: I, answer: Answer) -> dict[str, Any]:
        """The fields of a `Solution` that hold the answer."""
        objective = self.judge(instance, answer, None)[self.measure]
        return {"solution": answer.indices.tolist(), "objective": objective}

    def describe(self, instance: I, fields: Mapping[str, Any]) -> str:
        """The size and the objective, in a few words."""
        return f"{self.measure} {fields['objective']}"

    def read_start(self, path: Path, instance: I) -> Answer:
        """The user's own answer, for a task with the option `start`."""
        raise InputError(f"the problem {self.name} has no way to read a first answer")

    def polish(self, instance: I, answer: Answer, stopped: Callable[[], bool]) -> Answer:
        """The answer after a classical local search, for a task with the option `polish`."""
        raise InputError(f"the problem {self.name} has no polish")

    def polish_control(self, instances: Sequence[I]) -> list[Answer]:
        """Unlearned answers, whose polished form stands beside the model's."""
        raise InputError(f"the problem {self.name} has no polish")

    def draw(
        self,
        instances: Sequence[I],
        answers: Sequence[np.ndarray],
        truths: Drawn,
        titles: Sequence[str],
    ) -> "Figure":
        """A panel for each answer, against its truth where that helps."""
        raise InputError(f"there is no picture of {self.name}, which has no method draw")

    def check_output(self, path: Path, instances: Sequence[I]) -> None:
        """Refuses, before the search, a file that cannot hold the answer."""
        return

    def write(self, path: Path, instances: Sequence[I], solutions: Sequence[Any]) -> None:
        """Writes each `Solution.solution` in the layout that the file's suffix asks for."""
        raise InputError(f"the problem {self.name} has no layout of its own")


def standard_test_set(size: int, count: int | None = None, fewest: int = 1) -> np.ndarray:
    """The field's test set (Kool et al., 2019), [count, size, 2]. Never tune on it."""
    if not fewest <= size <= MAX_TEST_SIZE:
        raise InputError(f"the test set's size must be {fewest} to {MAX_TEST_SIZE}, not {size}")
    count = min(count or TEST_INSTANCES, TEST_INSTANCES)
    return np.random.RandomState(1234).uniform(size=(count, size, 2))


def listing(order: np.ndarray, solution: np.ndarray, finished: bool) -> Answer:
    """The answer of a solution that lists inputs, which the model was shown in this order [n]."""
    return Answer(order[solution[(solution >= 0) & (solution < len(order))]], finished)
