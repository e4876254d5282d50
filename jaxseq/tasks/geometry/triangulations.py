"""The task `delaunay`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxseq.files.cities import Cities
from jaxseq.files.stops import stop_rows
from jaxseq.metrics import polygon_area, same_triangles, triangle_coverage
from jaxseq.metrics.polygons import turn
from jaxseq.metrics.triangles import equally_delaunay, most_triangles
from jaxseq.problems import Delaunay, EdgeDelaunay
from jaxseq.reference.geometry import first_copies, rescaled
from jaxseq.tasks.geometry.open_edge import FromAnEdge
from jaxseq.tasks.geometry.task import DistinctPoints, Geometry, covers_hull
from jaxseq.tasks.points import Look
from jaxseq.tasks.statistics import Figures, Row, percent
from jaxseq.tasks.task import Answer, Packed

MAX_POINTS = 10_000  # Each of 2n steps scores all the points.
_MAX_LISTED = 2000  # The paper's output has 6n steps, and its network is far larger.


class _Triples(DistinctPoints):
    def parse(self, output: np.ndarray, size: int) -> Answer:
        if len(output) > 3 * most_triangles(size):  # Only padding gave it the room to end.
            output = output[:0]
        triangles = np.sort(output[: len(output) // 3 * 3].reshape(-1, 3), axis=1)
        whole = 0 < triangles.size == len(output) and np.diff(triangles).all()
        return Answer(triangles, bool(whole))


class _Listed(_Triples):
    def pack(self, instances: Sequence[Cities]) -> Packed:
        for cities in instances:
            cities.check_solvable(_MAX_LISTED)
        return super().pack(instances)


class _Grown(FromAnEdge, _Triples):
    pass


class Triangulations(Geometry):
    """Name the triangles of the Delaunay triangulation."""

    name, listed, fault = "delaunay", "triangles", "ill-formed triangles"
    codecs = {Delaunay: _Listed, EdgeDelaunay: _Grown}
    look, wanted = Look(corners=3), "a list of triangles of points"

    def check(self, instance: Cities) -> None:
        instance.check_solvable(MAX_POINTS)
        super().check(instance)

    def is_label(self, cities: Cities, label: np.ndarray) -> bool:
        """Whether these are different triangles that use every point and add up to the hull."""
        xy = rescaled(cities.plane())
        if len(label) % 3 or len(label) > 3 * most_triangles(len(xy)):
            return False
        triples = np.sort(label.reshape(-1, 3))
        proper = np.diff(triples).all() and len(set(map(tuple, triples.tolist()))) == len(triples)
        whole = len(first_copies(xy[label])) == len(first_copies(xy))
        return bool(proper and whole and covers_hull(xy, np.abs(turn(*xy[triples.T])).sum() / 2))

    def compare(self, xy: np.ndarray, found: Answer, true: np.ndarray) -> Row:
        triangles = found.indices
        exact = found.well_formed and (
            same_triangles(triangles, true) or equally_delaunay(xy, triangles, true)
        )
        return {"exact": exact, "coverage": 1.0 if exact else triangle_coverage(triangles, true)}

    def title(self, row: Row) -> str:
        return "exact" if row["exact"] else f"coverage {row['coverage']:.0%}"

    def summarise(self, rows: Sequence[Row]) -> Figures:
        exact, coverage = ([row[key] for row in rows] for key in ("exact", "coverage"))
        return percent("accuracy", exact) | percent("coverage", coverage)

    def area(self, corners: np.ndarray) -> float | None:
        return sum(map(polygon_area, corners))

    def columns(self, cities: Cities, solution: Any) -> list[dict[str, Any]]:
        return stop_rows(cities, solution, "triangle")
