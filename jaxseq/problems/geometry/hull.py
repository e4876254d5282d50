"""The convex hull, as Vinyals et al. (2015) pose it."""

import dataclasses

import jax.numpy as jnp
from jax import Array

from jaxseq.problems.cycles import Cycle, cycle_edges, path_edges, simple_cycle
from jaxseq.problems.pointing import (
    LabelledPoints,
    Output,
    allowed_actions,
    overlap,
)


@dataclasses.dataclass(frozen=True)
class ConvexHull(Cycle):
    """Name the corners of the convex hull in order. An instance is `LabelledPoints`.

    Well-formed output is three or more different points, the first again, and the end token. No
    geometry enters that rule.

    Attributes:
        size: the most points in training. The methods take any number.
        center: show the policy the points moved and scaled to fit [-1, 1]².
        constrained: allow only well-formed output. In the paper only the padding is masked.
        sort: show the policy the points from left to right, so that the hull starts at the left.
    """

    def observe(self, instance: LabelledPoints, state: Output) -> tuple[None, Array]:
        """No view, and the actions [n + 1] that are allowed."""
        if not self.constrained:
            return None, allowed_actions(state, True, instance.mask)
        return None, simple_cycle(state, instance.mask, jnp.minimum(jnp.sum(instance.mask), 3))

    def score(self, instance: LabelledPoints, state: Output) -> Array:
        """Intersection over union of the edges so far and the label's: 1 for the true hull."""
        return overlap(path_edges(state), cycle_edges(jnp.asarray(self.arranged(instance).label)))
