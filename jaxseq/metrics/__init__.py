"""Measures of an answer against the truth, in float64 on the host."""

from jaxseq.metrics.polygons import area_fails, is_simple, polygon_area, same_polygon
from jaxseq.metrics.triangles import equally_delaunay, same_triangles, triangle_coverage

__all__ = [
    "area_fails",
    "equally_delaunay",
    "is_simple",
    "polygon_area",
    "same_polygon",
    "same_triangles",
    "triangle_coverage",
]
