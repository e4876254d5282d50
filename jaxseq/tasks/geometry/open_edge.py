"""What changes for a model that works from an open edge."""

from jaxseq.problems import Problem
from jaxseq.tasks.geometry.task import DistinctPoints
from jaxseq.tasks.task import Codec


class FromAnEdge(DistinctPoints):
    """Its output has the paper's form, but is always constrained, and needs no beam."""

    greedy_by_default = True

    def constrained(self, wish: bool | None) -> tuple[Problem, bool]:
        return Codec.constrained(self, wish)
