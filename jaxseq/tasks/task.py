"""`Task`: all that the library needs to know of a kind of instance, in the user's own units."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.inputs import Input
from jaxseq.tasks.codec import Answer, I, Support
from jaxseq.tasks.measure import Measure, TestSet
from jaxseq.tasks.statistics import Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TEST_SIZE, TEST_INSTANCES = 1000, 10_000
DEAD_END = "every episode met a dead end"

# A classical solver. The flag says whether it may take its answers from a cache.
Solver = Callable[[Sequence[Any], bool], list[Answer]]


class Report(NamedTuple):
    """What `solve` says of one answer.

    Attributes:
        solution: as the user is given it.
        objective: in the instance's own numbers; None if the answer has none.
        description: the size and the objective, in a few words.
        listed: a word for what the solution lists.
        counted: follows that word, to say what its numbers mean.
        fault: the limit that the answer breaks, if it is not feasible.
        details: further fields of the JSON. Those in `tasks.DETAILS` are attributes too.
        warning: what is wrong with an answer that stands all the same.
        replacement: the answer that is reported, if that is not the one that the search found.
    """

    solution: list
    objective: int | float | None
    description: str
    listed: str = "solution"
    counted: str = ", counted from 0 in file order"
    fault: str | None = None
    details: Mapping[str, Any] = {}
    warning: str | None = None
    replacement: Answer | None = None


class DefaultModel(NamedTuple):
    """A row in a task's table of shipped models. The first row that suits a request is taken.

    Attributes:
        name: of the shipped model.
        suits: whether the row is for an instance.
        searches: it is passed over if another search is asked for; by default, it has them all.
        unless: options that it is passed over for, unless one of its searches is named.
        constrained: it is passed over if the opposite is asked for.
        report: replaces the task's own, for this model's answers.
    """

    name: str
    suits: Callable[[Any], bool] = lambda instance: True
    searches: Sequence[str] = ()
    unless: Sequence[str] = ()
    constrained: bool | None = None
    report: Callable[[Any, Answer], Report] | None = None


class Layout(NamedTuple):
    """A kind of file for `--output`.

    Attributes:
        write: is given the path, the instances, and each one's `Report.solution`.
        check: refuses, before the search, a path that cannot hold the answer to an instance.
        many: whether it can hold the answers to several instances.
        published: the end of the name of a published answer, which is kept if it is replaced.
    """

    write: Callable[[Path, Sequence[Any], Sequence[Any]], None]
    check: Callable[[Path, Any], None] = lambda path, instance: None
    many: bool = False
    published: str | None = None


class Task(Protocol[I]):
    """What `--problem` names. A task inherits from this, and must define `read` and `judge`.

    An instance has a `name`, a `size`, and `names`. Those stand for the numbers in a report's
    `solution`, so they are None unless all of these are indices.

    Attributes:
        name: as in the table `TASKS`.
        instance_type: what `read` gives.
        measure: which figure of `judge` is the objective, and how a test set is summed up.
        problems: for each class of problem that can answer it, how its models are served.
        default_models: the shipped ones, for a request that names none.
        solvers: the classical ones, by name.
        layouts: by the suffix of the file.
    """

    name: str
    instance_type: type
    measure: Measure
    problems: Mapping[type, Support]
    default_models: Sequence[DefaultModel] = ()
    solvers: Mapping[str, Solver] = {}
    layouts: Mapping[str, Layout] = {}

    def read(self, source: Input) -> list[I]:
        """The instances in an input."""

    def judge(self, instance: I, answer: Answer, truth: Answer | None) -> Row:
        """Checks an answer, and measures it and the truth in the instance's own numbers."""

    def recognises(self, source: Input) -> bool:
        """Whether an input poses this task, if no problem is named."""
        return False

    def test_set(self, problem: Any, source: Input | None, count: int | None) -> TestSet:
        """The first instances of an input, or with none, of the standard test set.

        A further keyword argument, such as `size`, becomes an option of `evaluate`.
        """
        if source is None:
            raise InputError(f"{self.name} has no standard test set: give instances as --data")
        return TestSet(str(source), self.read(source)[:count])

    def report(self, instance: I, answer: Answer) -> Report:
        """The answer as `solve` gives it."""
        objective = self.judge(instance, answer, None)[self.measure.name]
        if objective is None:
            return Report(answer.indices.tolist(), None, "not feasible", fault=DEAD_END)
        return Report(answer.indices.tolist(), objective, f"{self.measure.name} {objective:.6g}")

    # A task that has a picture, or takes `--start`, defines these as methods.

    draw: Callable[[Sequence["Panel"]], "Figure"] | None = None
    read_start: Callable[[Path, I], Answer] | None = None


class Panel(NamedTuple):
    """One answer to draw, with the truth if that is known."""

    instance: Any
    answer: np.ndarray
    truth: np.ndarray | None
    title: str


def standard_test_set(size: int, count: int | None = None, fewest: int = 1) -> np.ndarray:
    """The field's test set (Kool et al., 2019), [count, size, 2]. Never tune on it."""
    if not fewest <= size <= MAX_TEST_SIZE:
        raise InputError(f"the test set's size must be {fewest} to {MAX_TEST_SIZE}, not {size}")
    count = min(count or TEST_INSTANCES, TEST_INSTANCES)
    return np.random.RandomState(1234).uniform(size=(count, size, 2))
