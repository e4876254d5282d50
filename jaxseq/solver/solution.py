"""What `solve` returns."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxseq.tasks.task import Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True)
class Solution:
    """What `solve` found. A notebook shows it as a picture.

    Attributes:
        problem: its name, as `--problem` has it; for a problem of your own, its class's.
        size: the number of points or items.
        solution: the model's answer, counted from 0 in the input's order: a tour or the hull's
            corners, without the start repeated, the packed items, a list of triangles, or a list of
            routes without the depot. For a problem of your own, its `solution` or its actions.
        objective: a length by the input's own distance rule, the packed value, the area of the
            hull or of the triangles, or your problem's score. None if the output is ill-formed or
            not feasible, or a hull that crosses itself.
        model: the model's folder or name, or for a loaded model of your own, its policy's class.
        search: the name of the one that ran, such as "greedy" or "improve".
        seconds: spent on the search, with compilation; for a file of many, an even share of that.
        exact: whether a hull or a triangulation is the true one. None for the other problems.
        name: the instance's.
        candidates: how many solutions the search had made when it stopped, or pieces rebuilt.
        unpolished: the length before `polish`; None without that.
        solution_names: `solution` with the table's name or id in place of each index; None if the
            input has no such column.
        learned: False if the model is a plain rule, with no weights.
        fault: the limit that the answer breaks, if the search found no feasible one.
        loads: what each route carries.
        arrivals: for each route, when each of its customers is reached: a number, or a time of
            day such as "08:42" if the input has those.
    """

    problem: str
    size: int
    solution: list[int] | list[list[int]]
    objective: int | float | None
    model: str
    search: str
    seconds: float
    exact: bool | None
    name: str
    candidates: int
    unpolished: int | float | None = None
    solution_names: list[str] | list[list[str]] | None = None
    learned: bool = True
    fault: str | None = None
    loads: list[int | float] | None = None
    arrivals: list[list[int | float | str]] | None = None

    def plot(self) -> "Figure":
        """Draws the answer, as `--plot` does."""
        return draw([self])

    def _repr_png_(self) -> bytes | None:
        """None, which makes a notebook show the fields, if there is nothing to draw."""
        if (solved := getattr(self, "_solved", None)) is None or not solved.task.draws:
            return None
        from jaxseq._support.figures import as_png

        return as_png(self.plot())


class Solved(NamedTuple):
    """What a solution's picture and description need."""

    task: Task
    instance: Any
    indices: np.ndarray


def with_origin(found: Solution, solved: Solved) -> Solution:
    """It is kept in no field, so equality and the JSON do not see it."""
    object.__setattr__(found, "_solved", solved)
    return found


def describe(found: Solution) -> str:
    """The instance's name and size, and the objective."""
    task, instance, _ = vars(found)["_solved"]
    return task.describe(instance, vars(found))


def draw(solutions: Sequence[Solution]) -> "Figure":
    """A panel for each."""
    tasks, instances, answers = zip(*(vars(x)["_solved"] for x in solutions), strict=True)
    titles = [f"{found.name}\n{describe(found)}" for found in solutions]
    return tasks[0].draw(instances, answers, [None] * len(solutions), titles)
