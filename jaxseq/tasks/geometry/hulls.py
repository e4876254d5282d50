"""The task `convex_hull`."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from jaxseq.files.cities import Cities
from jaxseq.files.stops import stop_rows
from jaxseq.metrics.polygons import area_fails, is_simple, polygon_area, same_polygon
from jaxseq.problems import ConvexHull, EdgeHull
from jaxseq.reference.geometry import convex_hull, of_each, rescaled
from jaxseq.tasks.codec import Answer
from jaxseq.tasks.geometry.task import Exactness, Geometry, covers_hull, support
from jaxseq.tasks.labelling import Labeller
from jaxseq.tasks.point_codecs import parse_cycle
from jaxseq.tasks.points import MAX_CITIES, Look, point_layouts
from jaxseq.tasks.statistics import Figures, Row, percent

parse_corners = functools.partial(parse_cycle, fewest=3)


def _most_corners(size: int) -> int:
    """In nearly every set of so many points: even a disc has fewer."""
    return max(32, round(4 * size ** (1 / 3)))


class _Areas(Exactness):
    def title(self, row: Row) -> str:
        wrong = "not a simple polygon" if row["area"] is None else f"area {row['area']:.2%}"
        return "exact" if row["exact"] else wrong

    def summarise(self, rows: Sequence[Row]) -> Figures:
        figures = super().summarise(rows)
        for reading in ("", "lenient_"):
            areas = [row[f"{reading}area"] for row in rows]
            simple = [area is not None for area in areas]
            shares = [] if area_fails(simple) else [area for area in areas if area]
            figures |= percent(f"{reading}simple", simple) | percent(f"{reading}area", shares)
        return figures

    def labels(self) -> Mapping[str, str]:
        lenient = {f"lenient_{x}_percent": f"lenient {x}, %" for x in ("simple", "area")}
        return {**super().labels(), **lenient}


class Hulls(Geometry):
    """Name the corners of the convex hull in order."""

    name, listed, fault, limit = "convex_hull", "corners", "no simple polygon", MAX_CITIES
    measure = _Areas(qhull=Labeller(name, functools.partial(of_each, convex_hull)))
    problems = {
        ConvexHull: support(parse_corners, limit, usual_steps=_most_corners),
        EdgeHull: support(parse_corners, limit, from_an_edge=True, usual_steps=_most_corners),
    }
    layouts = point_layouts(stop_rows, closed=True)
    look, wanted = Look(overlaid=True), "the convex hull of points"

    def is_label(self, cities: Cities, label: np.ndarray) -> bool:
        xy, distinct = rescaled(cities.plane()), len(set(label.tolist())) == len(label) >= 3
        return distinct and is_simple(xy[label]) and covers_hull(xy, polygon_area(xy[label]))

    def compare(self, xy: np.ndarray, found: Answer, true: np.ndarray) -> Row:
        """The lenient area is that of the corners' polygon, closed, and with repeats dropped."""
        corners = xy[list(dict.fromkeys(found.indices.tolist()))]
        area = polygon_area(corners) / polygon_area(xy[true]) if is_simple(corners) else None
        whole = found.well_formed and len(corners) == len(found.indices)
        return {
            "exact": found.well_formed and same_polygon(found.indices, true),
            "area": area if whole else None,
            "lenient_area": area,
        }

    def area(self, corners: np.ndarray) -> float | None:
        return polygon_area(corners) if is_simple(rescaled(corners)) else None

    def pieces(self, answer: np.ndarray) -> np.ndarray:
        return np.column_stack([answer, np.roll(answer, 1)])
