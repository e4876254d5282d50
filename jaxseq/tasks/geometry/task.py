"""What hulls and triangulations share: points that enclose an area, and one true answer."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.labels import make_labels
from jaxseq.metrics import polygon_area
from jaxseq.reference.geometry import convex_hull, first_copies, rescaled
from jaxseq.tasks.points import PointingCodec, PointTask
from jaxseq.tasks.statistics import Row
from jaxseq.tasks.task import Answer, Drawn, TestSet, Truths

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TOLERANCE = 1e-4  # A share of the area, since a file's coordinates may be rounded.


class DistinctPoints(PointingCodec):
    """No model has seen a point twice, so it reads only the first copy."""

    def shown(self, cities: Cities) -> tuple[np.ndarray, np.ndarray]:
        xy, order = super().shown(cities)
        kept = first_copies(xy)
        return xy[kept], order[kept]


class Geometry(PointTask):
    """A task whose name is also that of its solver in `make_labels`.

    Attributes:
        fault: what an answer with no area is called.
    """

    measure, fewest = "exact", 3
    fault: str

    def compare(self, xy: np.ndarray, found: Answer, true: np.ndarray) -> Row:
        """`judge`, once each index stands for the first copy of its point."""
        raise NotImplementedError

    def area(self, corners: np.ndarray) -> float | None:
        """Of a well-formed answer, from its points [..., 2]."""
        raise NotImplementedError

    def check(self, instance: Cities) -> None:
        name = instance.name
        if instance.matrix is not None:
            raise InputError(f"{name}: its distances are a matrix; {self.name} needs points")
        unit, plane = instance.for_model(), instance.plane()
        if instance.size < self.fewest:
            raise InputError(f"{name}: this needs 3 points or more, and there are {instance.size}")
        moved = unit - unit[0]
        far = moved[np.abs(moved).max(axis=1).argmax()]
        # What rounding the coordinates may have moved a point by, as a share of their extent.
        rounding = 1e-15 * np.abs(plane).max() / (np.ptp(plane, axis=0).max() or 1.0)
        if np.abs(moved @ [far[1], -far[0]]).max() <= 1e-9 + rounding:
            raise InputError(f"{name}: all points lie on one line, so they enclose no area")

    def labels(self) -> Mapping[str, str]:
        return {f"{x}_percent": f"{x}, %" for x in ("accuracy", "simple", "area", "coverage")}

    def default_model(self, instance: Cities, asked: Mapping[str, Any]) -> str:
        """Only the paper's network can be decoded with nothing masked."""
        return f"{self.name}_edge" if asked["constrained"] in (None, True) else self.name

    def truths(self, tests: TestSet) -> tuple[str | None, Truths]:
        """Never a file's labels, which may count a point inside an edge as a corner."""
        return None, list(map(Answer, make_labels(self.name, [x.plane() for x in tests.instances])))

    def _truth(self, instance: Cities, known: np.ndarray | None) -> np.ndarray:
        return (
            make_labels(self.name, [instance.plane()], cache=False)[0] if known is None else known
        )

    def judge(self, instance: Cities, answer: Answer, truth: Answer | None) -> Row:
        xy = rescaled(instance.plane())
        _, first, copy_of = np.unique(xy @ [1, 1j], return_index=True, return_inverse=True)
        found = answer._replace(indices=first[copy_of[answer.indices]])
        return self.compare(
            xy, found, first[copy_of[self._truth(instance, truth and truth.indices)]]
        )

    def fields(self, instance: Cities, answer: Answer) -> dict[str, Any]:
        area = self.area(instance.plane()[answer.indices]) if answer.well_formed else None
        exact = self.judge(instance, answer, None)["exact"]
        return {"solution": answer.indices.tolist(), "objective": area, "exact": exact}

    def describe(self, instance: Cities, fields: Mapping[str, Any]) -> str:
        area = self.fault if fields["objective"] is None else f"area {fields['objective']:.6g}"
        return f"{instance.size} points, {area}, {'exact' if fields['exact'] else 'not exact'}"

    def draw(
        self,
        instances: Sequence[Cities],
        answers: Sequence[np.ndarray],
        truths: Drawn,
        titles: Sequence[str],
    ) -> "Figure":
        return super().draw(instances, answers, list(map(self._truth, instances, truths)), titles)


def covers_hull(xy: np.ndarray, area: float) -> bool:
    """Whether an area is that of the hull of points [n, 2]."""
    whole = polygon_area(xy[convex_hull(xy)])
    return abs(area - whole) <= _TOLERANCE * whole
