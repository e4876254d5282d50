"""What changes for a model that works from an open edge."""

import numpy as np

from jaxseq.files.cities import Cities
from jaxseq.problems import Problem
from jaxseq.reference.geometry import first_copies
from jaxseq.tasks.geometry.task import DistinctPoints
from jaxseq.tasks.task import Codec


class FromAnEdge(DistinctPoints):
    """Its output has the paper's form, but is always constrained, and needs no beam."""

    searches = ("greedy", *DistinctPoints.searches)

    def shown(self, cities: Cities) -> tuple[np.ndarray, np.ndarray]:
        """Points that float32 cannot tell apart have no direction from each other."""
        xy, order = super().shown(cities)
        kept = first_copies(xy.astype(np.float32))
        return xy[kept], order[kept]

    def constrained(self, wish: bool | None) -> tuple[Problem, bool]:
        return Codec.constrained(self, wish)
