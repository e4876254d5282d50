"""What may be chosen, and what it earns."""

from jaxseq.problems.cycles import ConvexHull, SupervisedTSP
from jaxseq.problems.delaunay import Delaunay
from jaxseq.problems.knapsack import Items, Knapsack, stack_items
from jaxseq.problems.pointing import LabelledPoints, random_symmetry, stack_labelled
from jaxseq.problems.points import Points, stack_points
from jaxseq.problems.problem import Problem, ProblemWithTargets
from jaxseq.problems.text import Text, TextPair, bucket_texts, corrupt, stack_texts
from jaxseq.problems.tsp import TSP

__all__ = [
    "TSP",
    "ConvexHull",
    "Delaunay",
    "Items",
    "Knapsack",
    "LabelledPoints",
    "Points",
    "Problem",
    "ProblemWithTargets",
    "SupervisedTSP",
    "Text",
    "TextPair",
    "bucket_texts",
    "corrupt",
    "random_symmetry",
    "stack_items",
    "stack_labelled",
    "stack_points",
    "stack_texts",
]
