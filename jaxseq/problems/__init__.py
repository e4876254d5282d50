"""What may be chosen, and what it earns."""

from jaxseq.problems.points import Points, stack_points
from jaxseq.problems.problem import Problem
from jaxseq.problems.tsp import TSP

__all__ = ["TSP", "Points", "Problem", "stack_points"]
