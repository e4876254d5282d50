"""A solution, in words and as a picture."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from jaxseq.files import Customers, Inventory
from jaxseq.files.kinds import Posed
from jaxseq.labels import GEOMETRY_SOLVERS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FAULTS = {"tsp": "no tour", "convex_hull": "no simple polygon", "delaunay": "ill-formed triangles"}


@dataclasses.dataclass(frozen=True)
class Solution:
    """What `solve` found. A notebook shows it as a picture.

    Attributes:
        problem: "tsp", "knapsack", "convex_hull", "delaunay" or "cvrp".
        size: the number of points or items.
        solution: the model's answer, counted from 0 in the input's order: a tour or the hull's
            corners, without the start repeated, the packed items, a list of triangles, or a list of
            routes without the depot.
        objective: a length by the input's own distance rule, the packed value, or the area of the
            hull or of the triangles. None if the output is ill-formed, or a hull that crosses
            itself.
        model: the model's folder or name, or for a loaded model, its policy's class.
        search: "greedy", "beam", "sample", "active" or "reconstruct".
        seconds: spent on the search, with compilation; for a file of many, an even share of that.
        exact: whether a hull or a triangulation is the true one. None for the other problems.
        name: the instance's.
        candidates: how many solutions the search had made when it stopped, or pieces rebuilt.
        unpolished: the length before `polish`; None without that.
        solution_names: `solution` with the table's name or id in place of each index; None if the
            input has no such column.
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

    def _repr_png_(self) -> bytes | None:
        """None, which makes a notebook show the fields, for one that `solve` did not make."""
        if (instance := getattr(self, "_instance", None)) is None:
            return None
        from jaxseq._support.figures import as_png

        return as_png(draw([instance], [self]))


def with_instance(found: Solution, instance: Posed) -> Solution:
    """Keeps what the picture needs. It is no field, so equality and the JSON do not see it."""
    object.__setattr__(found, "_instance", instance)
    return found


def draw(instances: Sequence[Posed], solutions: Sequence[Solution]) -> "Figure":
    """A panel for each solution; a hull or a triangulation is set against the true one."""
    from jaxseq import plots  # Matplotlib is slow to import.

    problem, answers = solutions[0].problem, [found.solution for found in solutions]
    points = [instance.plane() for instance in instances]
    names = [instance.names for instance in instances]
    pairs = zip(instances, solutions, strict=True)
    titles = [f"{found.name}\n{describe(instance, found)}" for instance, found in pairs]
    if problem in GEOMETRY_SOLVERS:
        truths = [GEOMETRY_SOLVERS[problem](xy) for xy in points]
        return plots.plot_answers(problem, points, answers, truths, titles, names)
    if isinstance(customers := instances[0], Customers):
        return plots.plot_routes(points, [customers.stops(answers[0])], titles)  # type: ignore[arg-type]
    plot = plots.plot_tours if problem == "tsp" else plots.plot_packings
    return plot(points, answers, titles, names)


def describe(instance: Posed, found: Solution) -> str:
    """The size and the objective, in a few words."""
    if isinstance(instance, Inventory):
        weight, capacity = instance.packed_weight(found.solution), instance.stated_capacity
        return f"{found.size} items, value {found.objective}, weight {weight} of {capacity}"
    if isinstance(instance, Customers):
        return f"{found.size - 1} customers, {len(found.solution)} routes, length {found.objective}"
    if (found.problem, instance.rule) == ("tsp", "SPHERE") and found.objective is not None:
        return f"{found.size} cities, length {found.objective:.3f} km"
    if found.problem == "tsp":
        length = FAULTS["tsp"] if found.objective is None else f"length {found.objective}"
        return f"{found.size} cities, {length} ({instance.rule})"
    area = FAULTS[found.problem] if found.objective is None else f"area {found.objective:.6g}"
    return f"{found.size} points, {area}, {'exact' if found.exact else 'not exact'}"
