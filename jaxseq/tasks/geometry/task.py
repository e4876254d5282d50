"""What hulls and triangulations share: points that enclose an area, and one true answer."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.metrics import polygon_area
from jaxseq.reference.geometry import convex_hull, first_copies, rescaled
from jaxseq.tasks.codec import Answer, Packed, Support
from jaxseq.tasks.labelling import Labeller, labelled
from jaxseq.tasks.measure import Measure, TestSet, Truths
from jaxseq.tasks.point_codecs import PointCodec, pointing, pointing_signature
from jaxseq.tasks.points import PointTask, solvable
from jaxseq.tasks.statistics import Figures, Row, percent
from jaxseq.tasks.task import DefaultModel, Panel, Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TOLERANCE = 1e-4  # A share of the area, since a file's coordinates may be rounded.


def check_area(cities: Cities, limit: int) -> None:
    """Raises `InputError` unless these are up to `limit` points that enclose an area."""
    name = solvable(cities, limit).name
    if cities.matrix is not None:
        raise InputError(f"{name}: its distances are a matrix; this problem needs points")
    if cities.size < 3:
        raise InputError(f"{name}: this needs 3 points or more, and there are {cities.size}")
    unit, plane = cities.for_model(), cities.plane()
    moved = unit - unit[0]
    far = moved[np.abs(moved).max(axis=1).argmax()]
    # What rounding the coordinates may have moved a point by, as a share of their extent.
    rounding = 1e-15 * np.abs(plane).max() / (np.ptp(plane, axis=0).max() or 1.0)
    if np.abs(moved @ [far[1], -far[0]]).max() <= 1e-9 + rounding:
        raise InputError(f"{name}: all points lie on one line, so they enclose no area")


@dataclasses.dataclass(frozen=True, kw_only=True)
class _AreaCodec(PointCodec):
    limit: int
    usual_steps: Callable[[int], int] | None

    def pack(self, instances: Sequence[Cities]) -> Packed:
        for cities in instances:
            check_area(cities, self.limit)
        packed = super().pack(instances)
        usual = self.usual_steps(packed.size) if self.usual_steps else packed.size
        return packed._replace(usual_steps=usual) if packed.size > usual else packed


def support(
    parse: Callable[[np.ndarray, int], Answer],
    limit: int,
    from_an_edge: bool = False,
    usual_steps: Callable[[int], int] | None = None,
) -> Support:
    """For the paper's network; or for one that works from an open edge, and needs no beam.

    No model has seen a point twice, so it reads only the first copy. From an edge, points that
    float32 cannot tell apart have no direction from each other, and count as copies too.
    """
    precision = np.float32 if from_an_edge else np.float64
    fields: dict = pointing(parse) | {"kept": lambda xy: first_copies(xy.astype(precision))}
    codec = functools.partial(_AreaCodec, **fields, limit=limit, usual_steps=usual_steps)
    searches = ("greedy", "beam", "sample", "active", "improve")[0 if from_an_edge else 1 :]
    return Support(codec, pointing_signature, searches, greedy_first=False)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Exactness(Measure):
    """The share of the answers that are the true one, which `qhull` gives."""

    qhull: Labeller
    name: str = "exact"

    def truths(self, tests: TestSet) -> tuple[str | None, Truths]:
        """Never a file's labels, which may count a point inside an edge as a corner."""
        points = [cities.plane() for cities in tests.instances]
        return None, list(map(Answer, labelled(lambda _: self.qhull, points)))

    def summarise(self, rows: Sequence[Row]) -> Figures:
        if wrong := sum(not row["exact"] for row in rows):
            logging.getLogger(__name__).warning(f"{wrong} of {len(rows)} answers are not exact")
        return percent("accuracy", [row["exact"] for row in rows])

    def labels(self) -> Mapping[str, str]:
        return {f"{x}_percent": f"{x}, %" for x in ("accuracy", "simple", "area", "coverage")}


class Geometry(PointTask):
    """A task with one true answer.

    Attributes:
        listed: what an answer lists.
        fault: what an answer with no area is called.
        limit: the most points that any of its models takes.
    """

    fewest = 3
    measure: Exactness
    listed: str
    fault: str
    limit: int

    def __init__(self) -> None:
        """Only the paper's network can be decoded with nothing masked."""
        self.labellers = {self.name: self.measure.qhull}
        self.default_models = (
            DefaultModel(f"{self.name}_edge", constrained=True, report=self.exact_report),
            DefaultModel(self.name, report=self.exact_report),
        )

    def compare(self, xy: np.ndarray, found: Answer, true: np.ndarray) -> Row:
        """`judge`, once each index stands for the first copy of its point."""
        raise NotImplementedError

    def area(self, corners: np.ndarray) -> float | None:
        """Of a well-formed answer, from its points [..., 2]."""
        raise NotImplementedError

    def pieces(self, answer: np.ndarray) -> np.ndarray:
        """An answer's edges or triangles [k, corners]."""
        raise NotImplementedError

    def check(self, cities: Cities) -> None:
        check_area(cities, self.limit)

    def judge(self, instance: Cities, answer: Answer, truth: Answer | None) -> Row:
        firsts, true = _first_copy_of_each(instance), truth or self._truth(instance)
        found = answer._replace(indices=firsts[answer.indices])
        return self.compare(rescaled(instance.plane()), found, firsts[true.indices])

    def report(self, instance: Cities, answer: Answer) -> Report:
        truth, share = self._truth(instance), 1.0
        if not (exact := self.judge(instance, answer, truth)["exact"]):
            found = _first_copy_of_each(instance)[answer.indices]
            share = _share_in_common(self.pieces(found), self.pieces(truth.indices))
        area = self.area(instance.plane()[answer.indices]) if answer.well_formed else None
        measured = self.fault if area is None else f"area {area:.6g}"
        return Report(
            answer.indices.tolist(),
            area,
            f"{instance.size} points, {measured}, {'exact' if exact else 'not exact'}",
            self.listed,
            details={"exact": exact, "model_share": share},
            warning=None if exact else f"this answer is wrong: {_share_in_words(share)}",
        )

    def exact_report(self, instance: Cities, answer: Answer) -> Report:
        """With Qhull's answer in place of a wrong one."""
        own = self.report(instance, answer)
        if own.details["exact"]:
            return own._replace(description=f"{own.description}, found by the network")
        true = self.report(instance, truth := self._truth(instance))
        note = _share_in_words(own.details["model_share"])
        return true._replace(
            description=f"{true.description}, from Qhull ({note})",
            details={**own.details, "exact": True},
            replacement=truth,
        )

    def draw(self, panels: Sequence[Panel]) -> "Figure":
        def with_truth(panel: Panel) -> Panel:
            known = panel.truth is not None
            return panel if known else panel._replace(truth=self._truth(panel.instance).indices)

        return super().draw(list(map(with_truth, panels)))

    def _truth(self, instance: Cities) -> Answer:
        [true] = self.measure.qhull.solve(instance.plane()[None])
        return Answer(true)


def _first_copy_of_each(cities: Cities) -> np.ndarray:
    numbers = rescaled(cities.plane()) @ [1, 1j]
    _, first, copy_of = np.unique(numbers, return_index=True, return_inverse=True)
    return first[copy_of]


def _share_in_common(found: np.ndarray, true: np.ndarray) -> float:
    """The true pieces that were found, as a share of the longer of the two lists."""
    right = set(map(frozenset, found.tolist())) & set(map(frozenset, true.tolist()))
    return len(right) / max(len(found), len(true))


def _share_in_words(share: float) -> str:
    return f"the network had {np.floor(1000 * share) / 10:g}% of it right"


def covers_hull(xy: np.ndarray, area: float) -> bool:
    """Whether an area is that of the hull of points [n, 2]."""
    whole = polygon_area(xy[convex_hull(xy)])
    return abs(area - whole) <= _TOLERANCE * whole
