"""Measures of an answer against the truth: of shapes on the host, and of text on the device."""

from jaxseq.metrics.polygons import area_fails, is_simple, polygon_area, same_polygon
from jaxseq.metrics.prefixes import BleuScore, EditScore, PrefixScore, prefix_scores
from jaxseq.metrics.triangles import equally_delaunay, same_triangles, triangle_coverage

__all__ = [
    "BleuScore",
    "EditScore",
    "PrefixScore",
    "area_fails",
    "equally_delaunay",
    "is_simple",
    "polygon_area",
    "prefix_scores",
    "same_polygon",
    "same_triangles",
    "triangle_coverage",
]
