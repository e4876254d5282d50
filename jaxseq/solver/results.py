"""What `solve` and `evaluate` return."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.tasks import DETAILS
from jaxseq.tasks.statistics import Row
from jaxseq.tasks.task import Panel, Report, Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Origin(NamedTuple):
    """What a solution's picture and its printed form need."""

    task: Task
    panel: Panel
    report: Report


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
            hull or of the triangles, or your problem's score or cost. None if the output is
            ill-formed or not feasible, or a hull that crosses itself.
        model: the model's folder or name, or for a loaded model of your own, its policy's class.
        search: the name of the one that ran, such as "improve". If it was stopped before its
            first result, this is "greedy", or "none" for an answer that is not the model's.
        seconds: spent on the search, with compilation; for a file of many, an even share of that.
        name: the instance's.
        candidates: how many solutions the search had made when it stopped, or pieces rebuilt.
        unpolished: the length before `polish`; None without that.
        solution_names: `solution` with the table's name or id in place of each index; None if the
            input has no such column.
        learned: False if no network had a part in it.
        fault: the limit that the answer breaks, if the search found no feasible one.
        details: the fields that only its problem has, which `--json` prints too. Routes have
            each route's `loads` and each customer's `arrivals`. A hull or a triangulation has
            `exact`, whether it is the true one, and `model_share`, the share of its edges or
            triangles that the network had right. Those four are attributes too. A job shop from a
            table has `jobs`, their names in the solution's order.
    """

    problem: str
    size: int
    solution: list[int] | list[list[int]]
    objective: int | float | None
    model: str
    search: str
    seconds: float
    name: str
    candidates: int
    unpolished: int | float | None = None
    solution_names: list[str] | list[list[str]] | None = None
    learned: bool = True
    fault: str | None = None
    details: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __getattr__(self, name: str) -> Any:
        if name not in DETAILS:
            raise AttributeError(f"a Solution has no attribute {name!r}")
        return self.details.get(name)

    def as_json(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        fields = dataclasses.asdict(self)
        details = fields.pop("details")
        return fields | dict.fromkeys(DETAILS) | details

    def plot(self) -> "Figure":
        """Draws the answer, as `--plot` does."""
        origin = origin_of(self)
        return picture(origin.task, [origin.panel])

    def _repr_png_(self) -> bytes | None:
        """None, which makes a notebook show the fields, if there is nothing to draw."""
        if "_origin" not in vars(self) or not origin_of(self).task.draw:
            return None
        from jaxseq._support.figures import as_png

        return as_png(self.plot())


def with_origin(
    found: Solution, task: Task, instance: Any, drawn: np.ndarray, report: Report
) -> Solution:
    """It is kept in no field, so equality and the JSON do not see it."""
    panel = Panel(instance, drawn, None, f"{found.name}\n{report.description}")
    object.__setattr__(found, "_origin", Origin(task, panel, report))
    return found


def origin_of(found: Solution) -> Origin:
    """Of a solution from `solve`."""
    return vars(found)["_origin"]


@dataclasses.dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` measured. Instances that a stopped search never reached are left out.

    Attributes:
        scores: [instances], higher is better: your problem's score, minus a length, a packed
            value, 1 for an exact hull or triangulation, minus a character error rate, or a
            sentence's BLEU. NaN for an answer that cannot be measured.
        feasible: [instances], whether each answer is a whole solution.
        mean: of the feasible answers' scores; NaN if there is none.
        standard_error: of that mean; NaN with fewer than two.
        solutions: each instance's answer.
        rows: each instance's figures, as `--output` writes them.
        summary: all the means, as `--json` prints them.
    """

    scores: np.ndarray
    feasible: np.ndarray
    mean: float
    standard_error: float
    solutions: list[np.ndarray] = dataclasses.field(repr=False)
    rows: list[Row] = dataclasses.field(repr=False)
    summary: dict[str, Any] = dataclasses.field(repr=False)
    _shown: tuple[Task, Sequence[Panel]] = dataclasses.field(repr=False)

    def plot(self) -> "Figure":
        """Draws the first few answers, against the truth if that is known."""
        return picture(*self._shown)


def picture(task: Task, panels: Sequence[Panel]) -> "Figure":
    """The task's, if it has one."""
    if not task.draw:
        raise InputError(f"there is no picture of {task.name}, which has no method draw")
    return task.draw(panels)
