"""The task `delaunay`."""

import functools
from collections.abc import Sequence

import numpy as np

from jaxseq.files.cities import Cities
from jaxseq.files.stops import stop_rows
from jaxseq.metrics import polygon_area, same_triangles, triangle_coverage
from jaxseq.metrics.polygons import turn
from jaxseq.metrics.triangles import equally_delaunay, most_triangles
from jaxseq.problems import Delaunay, EdgeDelaunay
from jaxseq.reference.geometry import delaunay, first_copies, of_each, rescaled
from jaxseq.tasks.codec import Answer
from jaxseq.tasks.geometry.task import Exactness, Geometry, covers_hull, support
from jaxseq.tasks.labelling import Labeller
from jaxseq.tasks.points import Look, point_layouts
from jaxseq.tasks.statistics import Figures, Row, percent

_MAX_GROWN = 10_000  # Each of 2n steps scores all the points.
_MAX_LISTED = 2000  # The paper's output has 6n steps, and its network is far larger.


def parse_triples(output: np.ndarray, size: int) -> Answer:
    """It is well formed if it has only whole triangles, of three different points each."""
    if len(output) > 3 * most_triangles(size):  # Only padding gave it the room to end.
        output = output[:0]
    triangles = np.sort(output[: len(output) // 3 * 3].reshape(-1, 3), axis=1)
    whole = 0 < triangles.size == len(output) and np.diff(triangles).all()
    return Answer(triangles, bool(whole))


class _Coverage(Exactness):
    def title(self, row: Row) -> str:
        return "exact" if row["exact"] else f"coverage {row['coverage']:.0%}"

    def summarise(self, rows: Sequence[Row]) -> Figures:
        return super().summarise(rows) | percent("coverage", [row["coverage"] for row in rows])


class Triangulations(Geometry):
    """Name the triangles of the Delaunay triangulation."""

    name, listed, fault, limit = "delaunay", "triangles", "ill-formed triangles", _MAX_GROWN
    measure = _Coverage(qhull=Labeller(name, functools.partial(of_each, delaunay)))
    problems = {
        Delaunay: support(parse_triples, _MAX_LISTED),
        EdgeDelaunay: support(parse_triples, _MAX_GROWN, from_an_edge=True),
    }
    layouts = point_layouts(functools.partial(stop_rows, part="triangle"), closed=False)
    look, wanted = Look(corners=3), "a list of triangles of points"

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

    def area(self, corners: np.ndarray) -> float | None:
        return sum(map(polygon_area, corners))

    def pieces(self, answer: np.ndarray) -> np.ndarray:
        return answer
