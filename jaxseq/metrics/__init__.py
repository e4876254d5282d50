"""Measures of an answer against the truth, in float64 on the host."""

from jaxseq.metrics.polygons import hull_area, is_simple, polygon_area, same_polygon
from jaxseq.metrics.triangles import same_triangles, triangle_coverage

__all__ = [
    "hull_area",
    "is_simple",
    "polygon_area",
    "same_polygon",
    "same_triangles",
    "triangle_coverage",
]
