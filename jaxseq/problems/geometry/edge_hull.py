"""The convex hull, wrapped one corner at a time."""

import dataclasses

import jax.numpy as jnp
from jax import Array

from jaxseq.problems.cycles import anticlockwise_walk, cycle_edges, path_edges
from jaxseq.problems.geometry.edge_view import OpenEdge, extent, seen_from
from jaxseq.problems.pointing import LabelledPoints, Output, empty_output, overlap


@dataclasses.dataclass(frozen=True)
class EdgeHull(OpenEdge):
    """Name the next corner of the hull, as seen from the last edge. An action is a point.

    An instance is `LabelledPoints`. The walk goes anticlockwise, and comes in along an edge outside
    the points' box, so the first corner is found as any other is. It ends when that corner is named
    again. No other point may come twice, and no geometry enters that rule.

    Attributes:
        size: of the default test set. The methods take any number of points.

    >>> import jax
    >>> from jaxseq.problems import EdgeHull, stack_labelled
    >>> batch = stack_labelled([[[0, 0], [1, 0], [0.2, 0.2], [0, 1]]], [[0, 1, 3]])
    >>> jax.vmap(EdgeHull().targets)(batch).tolist()
    [[1, 3, 0, 1]]
    """

    def max_steps(self, instance: LabelledPoints) -> int:
        """Every point, and the first again."""
        return len(instance.mask) + 1

    def reset(self, instance: LabelledPoints) -> Output:
        """No corner yet."""
        return empty_output(self.max_steps(instance), len(instance.mask))

    def observe(self, instance: LabelledPoints, state: Output) -> tuple[Array, Array]:
        """The points in the frame of the last edge [n, 10], and those that are allowed [n]."""
        xy, last = jnp.asarray(instance.xy), state.length + jnp.arange(-2, 0)
        outside = _way_in(instance)[jnp.minimum(last + 2, 1)]
        tail, head = jnp.where(last[:, None] < 0, outside, xy[state.indices[last]])
        enough = state.length >= jnp.minimum(jnp.sum(instance.mask), 3)
        closing = (jnp.arange(len(xy)) == state.indices[0]) & enough
        allowed = ((instance.mask & ~state.chosen) | closing) & ~state.ended
        return seen_from(tail, head, xy), allowed

    def step(self, instance: LabelledPoints, state: Output, action: Array) -> Output:
        """Goes to a point."""
        return Output(
            indices=state.indices.at[state.length].set(action),
            length=state.length + 1,
            chosen=state.chosen.at[action].set(True),
            ended=action == state.indices[0],
        )

    def score(self, instance: LabelledPoints, state: Output) -> Array:
        """Intersection over union of the edges and the label's: 1 for the true hull."""
        return overlap(path_edges(state), cycle_edges(jnp.asarray(instance.label)))

    def solution(self, instance: LabelledPoints, state: Output) -> Array:
        """The corners [n + 1], the first one again, and then -1."""
        return state.indices

    def targets(self, instance: LabelledPoints) -> Array:
        """The label's corners [m + 1] from the one that the way in meets, and back; then -1."""
        x, y = (jnp.asarray(instance.xy)[instance.label] - _way_in(instance)[1]).T
        first = jnp.argmin(jnp.where(instance.label >= 0, y / x, jnp.inf))
        return anticlockwise_walk(instance, first)


def _way_in(instance: LabelledPoints) -> Array:
    """An edge [2, 2] below the points and to their left, which heads right."""
    corner, side = extent(instance)
    return corner - side * jnp.array([[2.0, 0.3], [1.0, 0.3]])
