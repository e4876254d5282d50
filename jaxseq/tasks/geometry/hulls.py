"""The task `convex_hull`."""

from collections.abc import Sequence

import numpy as np

from jaxseq.files.cities import Cities
from jaxseq.metrics.polygons import area_fails, is_simple, polygon_area, same_polygon
from jaxseq.problems import ConvexHull, EdgeHull
from jaxseq.reference.geometry import rescaled
from jaxseq.tasks.geometry.open_edge import FromAnEdge
from jaxseq.tasks.geometry.task import DistinctPoints, Geometry, covers_hull
from jaxseq.tasks.points import Look, parse_cycle
from jaxseq.tasks.statistics import Figures, Row, percent
from jaxseq.tasks.task import Answer, Packed


class _Corners(DistinctPoints):
    def parse(self, output: np.ndarray, size: int) -> Answer:
        return parse_cycle(output, size, fewest=3)

    def pack(self, instances: Sequence[Cities]) -> Packed:
        packed = super().pack(instances)
        usual = max(32, round(4 * packed.size ** (1 / 3)))  # Even a disc has fewer corners.
        return packed._replace(usual_steps=usual) if packed.size > usual else packed


class _Wrapped(FromAnEdge, _Corners):
    pass


class Hulls(Geometry):
    """Name the corners of the convex hull in order."""

    name, listed, fault = "convex_hull", "corners", "no simple polygon"
    codecs = {ConvexHull: _Corners, EdgeHull: _Wrapped}
    look, wanted = Look(overlaid=True), "the convex hull of points"

    def is_label(self, cities: Cities, label: np.ndarray) -> bool:
        xy, distinct = rescaled(cities.plane()), len(set(label.tolist())) == len(label) >= 3
        return distinct and is_simple(xy[label]) and covers_hull(xy, polygon_area(xy[label]))

    def compare(self, xy: np.ndarray, found: Answer, true: np.ndarray) -> Row:
        simple = found.well_formed and is_simple(xy[found.indices])
        return {
            "exact": found.well_formed and same_polygon(found.indices, true),
            "area": polygon_area(xy[found.indices]) / polygon_area(xy[true]) if simple else None,
        }

    def title(self, row: Row) -> str:
        wrong = "not a simple polygon" if row["area"] is None else f"area {row['area']:.2%}"
        return "exact" if row["exact"] else wrong

    def summarise(self, rows: Sequence[Row]) -> Figures:
        exact, simple = [row["exact"] for row in rows], [row["area"] is not None for row in rows]
        shares = [] if area_fails(simple) else [row["area"] for row in rows if row["area"]]
        return percent("accuracy", exact) | percent("simple", simple) | percent("area", shares)

    def area(self, corners: np.ndarray) -> float | None:
        return polygon_area(corners) if is_simple(rescaled(corners)) else None
