"""Exact solvers and classical heuristics, in NumPy on the host: labels and baselines."""

from jaxseq.reference.geometry import convex_hull, delaunay
from jaxseq.reference.tours import (
    christofides_tours,
    greedy_edge_tours,
    held_karp,
    nearest_neighbour_tours,
)

__all__ = [
    "christofides_tours",
    "convex_hull",
    "delaunay",
    "greedy_edge_tours",
    "held_karp",
    "nearest_neighbour_tours",
]
