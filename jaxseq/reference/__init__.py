"""Exact solvers and classical heuristics, on the host: labels and baselines."""

from jaxseq.reference.geometry import convex_hull, delaunay
from jaxseq.reference.packing import greedy_packing, optimal_packing, random_packing
from jaxseq.reference.routing import nearest_neighbour_routes
from jaxseq.reference.tour_solvers import lkh_tours, optimal_tours, ortools_tours
from jaxseq.reference.tours import (
    a1_tours,
    a2_tours,
    a3_tours,
    christofides_tours,
    held_karp,
    nearest_neighbour_tours,
    random_tours,
)

__all__ = [
    "a1_tours",
    "a2_tours",
    "a3_tours",
    "christofides_tours",
    "convex_hull",
    "delaunay",
    "greedy_packing",
    "held_karp",
    "lkh_tours",
    "nearest_neighbour_routes",
    "nearest_neighbour_tours",
    "optimal_packing",
    "optimal_tours",
    "ortools_tours",
    "random_packing",
    "random_tours",
]
