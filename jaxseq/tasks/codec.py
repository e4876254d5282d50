"""Between a task and one class of problem: the `Codec`, and what searches and export need."""

import dataclasses
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from jaxseq.models.saving import Model
from jaxseq.problems import Problem
from jaxseq.search.improvement import HEAT
from jaxseq.types import PyTree

I = TypeVar("I")  # noqa: E741  An instance, in the user's own units.


class Answer(NamedTuple):
    """A model's output for one instance. Nothing is added to it or corrected.

    Attributes:
        indices: counted from 0, in any shape that the task judges. Empty if the output never ended.
        well_formed: whether it has the form of an answer, be it right or wrong.
        candidates: how many the search chose it from; 0 if it only stands in for the search.
        score: the problem's own, from the device.
    """

    indices: np.ndarray
    well_formed: bool = True
    candidates: int = 1
    score: float = 0.0


class Packed(NamedTuple):
    """Instances as one padded batch.

    Attributes:
        batch: of the problem's own pytrees.
        size: the most inputs in one of them. Times the steps, it is an episode's work.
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


@dataclasses.dataclass(frozen=True)
class Codec(Generic[I]):
    """Scales and pads a task's instances for a model. A subclass must define `pack`.

    Attributes:
        model: whose problem they are posed to.
        seed: if set, a model that reads a sequence reads it in a random order.
        in_training_units: an instance that looks like those of training is not scaled again.
    """

    model: Model
    seed: int | None = None
    in_training_units: bool = False

    def pack(self, instances: Sequence[I]) -> Packed:
        """Poses instances of one group to the problem."""
        raise NotImplementedError

    def group(self, instance: I) -> Hashable:
        """Instances with the same key share a batch."""
        return instance.size.bit_length()  # type: ignore[attr-defined]

    def reading_order(self, size: int) -> np.ndarray:
        """The order [size] in which the model is shown the inputs."""
        if self.seed is None:
            return np.arange(size)
        return np.random.default_rng(self.seed).permutation(size)


class Rebuilder(NamedTuple):
    """For reconstruction: how a model improves a solution piece by piece.

    Attributes:
        first: maps (model, instances) to a solution of each.
        better: maps (model, instance, solution, pieces in a round, temperature, rng) to an
            iterator, which yields the best solution after each round.
        seconds: maps an instance to the time that it gets by default.
        heuristic: the name of the rule behind `first`. With none, `first` is the model's greedy
            search, which it does for instances of any size.
    """

    first: Callable[[Model, Sequence[Any]], list[np.ndarray]]
    better: Callable[..., Iterator[np.ndarray]]
    seconds: Callable[[Any], float]
    heuristic: str | None = None


class Annealing(NamedTuple):
    """For improvement search: what it needs beside the problem.

    Attributes:
        start: maps (problem, packed instance, instance, a user's answer) to where the search
            begins: a state, or for a problem without a `ruin`, the actions.
        seconds: maps an instance to its default time, in place of a count of rounds.
        heat: maps an instance to its default heat.
        lenient_codec: rounds so that no feasible answer is lost. The search falls back on the
            usual codec if it finds an answer that fails `accepts(instance, answer)`.
    """

    start: Callable[[Any, PyTree, Any, Answer], PyTree] | None = None
    seconds: Callable[[Any], float] | None = None
    heat: Callable[[Any], tuple[float, float]] = lambda instance: HEAT
    lenient_codec: Callable[..., Codec] | None = None
    accepts: Callable[[Any, Answer], bool] = lambda instance, answer: True


class LocalSearch(NamedTuple):
    """For improvement search: a family's own, in place of ruin and annealing.

    It runs on the host's cores in independent lanes, for which `search.lanes` has helpers.

    Attributes:
        name: for the report, such as "tabu search".
        starts: maps (model, instance, seeds [lanes], temperature) to an answer for each lane.
        begin: maps (instance, those answers or the user's, seeds [lanes]) to a function. That takes
            each lane to a given round, and returns the best answer and whether none can be better.
        seconds: maps an instance to the time that it gets by default.
    """

    name: str
    starts: Callable[[Model, Any, np.ndarray, float], Sequence[Answer]]
    begin: Callable[[Any, Sequence[Answer], np.ndarray], Callable[[int], tuple[Answer, bool]]]
    seconds: Callable[[Any], float]


class Signature(NamedTuple):
    """For export: a program's blank arguments by name, its instance from them, and its result.

    `problem` is the one to decode, if that is not the model's.
    """

    blanks: dict[str, np.ndarray]
    pose: Callable[..., PyTree]
    read: Callable[[PyTree, Any], Any] = lambda instance, solution: solution
    problem: Problem | None = None


class Support(NamedTuple):
    """How a task serves the models of one class of problem. Only the codec is needed.

    Attributes:
        codec: is called with the fields of `Codec`.
        signature: maps (problem, the size to pad to or None) to an exported program's.
        searches: those that are tried in turn as the default. Others can still be asked for.
        greedy_first: whether greedy search goes before them when no time is given.
        likeliest_beam: a beam search gives its most probable beam, even if it could give the best.
        rebuilder: gives the models the search `reconstruct`.
        annealing: tunes the search `improve`.
        local_search: is what `improve` runs, in place of annealing.
        task: maps a model and its folder to the task, if that depends on the files in there.
    """

    codec: Callable[..., Codec]
    signature: Callable[[Any, int | None], Signature] | None = None
    searches: Sequence[str] = ("sample", "beam", "active", "improve")
    greedy_first: bool = True
    likeliest_beam: bool = False
    rebuilder: Rebuilder | None = None
    annealing: Annealing = Annealing()
    local_search: LocalSearch | None = None
    task: Callable[[Model, Path], Any] | None = None


def listing(order: np.ndarray, solution: np.ndarray, finished: bool) -> Answer:
    """The answer of a solution that lists inputs, which the model was shown in this order [n]."""
    return Answer(order[solution[(solution >= 0) & (solution < len(order))]], finished)
