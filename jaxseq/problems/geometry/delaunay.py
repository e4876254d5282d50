"""The Delaunay triangulation, as a list of triples."""

import dataclasses

import jax.numpy as jnp
from jax import Array

from jaxseq.metrics.triangles import most_triangles
from jaxseq.problems.pointing import (
    END,
    LabelledPoints,
    Output,
    Pointing,
    allowed_actions,
    empty_output,
    overlap,
)


@dataclasses.dataclass(frozen=True)
class Delaunay(Pointing):
    """Name the triangles of the Delaunay triangulation. An instance is `LabelledPoints`.

    Well-formed output is 1 to 2n - 5 triples, each in ascending order, and the end token. No
    geometry enters that rule.

    Attributes:
        size: the most points in training. The methods take any number.
        center: show the policy the points moved and scaled to fit [-1, 1]².
        constrained: allow only well-formed output. In the paper only the padding is masked.
        sort: show the policy the points from left to right, which is then a triple's order too.
    """

    size: int = 10

    def max_steps(self, instance: LabelledPoints) -> int:
        """The corners of the most triangles that n points can have, and the end token."""
        return 3 * max(most_triangles(len(instance.mask)), 1) + 1

    def reset(self, instance: LabelledPoints) -> Output:
        """The empty output."""
        return empty_output(self.max_steps(instance), len(instance.mask))

    def observe(self, instance: LabelledPoints, state: Output) -> tuple[None, Array]:
        """No view, and the actions [n + 1] that are allowed."""
        if not self.constrained:
            return None, allowed_actions(state, True, instance.mask)
        size, index = jnp.sum(instance.mask), jnp.arange(len(instance.mask))
        triangles, corner = jnp.divmod(state.length, 3)
        room = triangles < most_triangles(size)
        ascending = (corner == 0) | (index > state.indices[state.length - 1])
        points = room & ascending & (index < size - 2 + corner)
        return None, allowed_actions(state, (corner == 0) & ((triangles > 0) | ~room), points)

    def score(self, instance: LabelledPoints, state: Output) -> Array:
        """Intersection over union of the triangles so far and the label's: 1 if they are equal."""
        true = self.arranged(instance).label.reshape(-1, 3)
        return overlap(state.indices[:-1].reshape(-1, 3), true)

    def targets(self, instance: LabelledPoints) -> Array:
        """Actions [m + 1]: ascending triples by incentre (x, then y), the end token, then -1."""
        instance = self.arranged(instance)
        triples = jnp.sort(instance.label.reshape(-1, 3), axis=1)
        corners = jnp.asarray(instance.xy)[triples]  # [triangles, 3, 2]
        opposite = jnp.roll(corners, 1, axis=1) - jnp.roll(corners, 2, axis=1)
        sides = jnp.linalg.norm(opposite, axis=2, keepdims=True)
        x, y = (jnp.sum(sides * corners, axis=1) / jnp.maximum(jnp.sum(sides, axis=1), 1e-30)).T
        indices = jnp.append(triples[jnp.lexsort((y, x, triples[:, 0] < 0))].ravel(), -1)
        t, count = jnp.arange(len(indices)), jnp.sum(indices >= 0)
        return jnp.select([t < count, t == count], [indices + 1, END], -1)
