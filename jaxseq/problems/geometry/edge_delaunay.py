"""The Delaunay triangulation, grown one triangle at a time."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.metrics.triangles import most_triangles
from jaxseq.problems.geometry.edge_view import OpenEdge, extent, seen_from
from jaxseq.problems.pointing import LabelledPoints, overlap

BOUNDARY = 0


class Front(NamedTuple):
    """The state of an episode. Step t puts a point c to the left of an edge from a to b.

    That opens the edges from c to b and from a to c, which have the triangle on their right. The
    first step has no edge, so there a and b are both point 0.
    """

    rows: Array  # [steps, 3], each step's a, b and c; c is -1 for a boundary, or if not yet taken
    open: Array  # [steps, 2], whether each of its two edges still awaits a choice
    length: Array  # steps so far


@dataclasses.dataclass(frozen=True)
class EdgeDelaunay(OpenEdge):
    """Name the point that makes a triangle on the left of the oldest open edge, or none.

    An instance is `LabelledPoints`. Action 0 says that the edge is on the boundary, and action i
    is the i-th point. The first step joins point 0 to a neighbour. Two triangles may not lie on the
    same side of one edge; that rule reads the indices alone, and no geometry.

    Attributes:
        size: of the default test set. The methods take any number of points.

    >>> import jax
    >>> from jaxseq.problems import EdgeDelaunay, stack_labelled
    >>> batch = stack_labelled([[[0, 0], [1, 0], [0, 2]]], [[0, 1, 2]])
    >>> jax.vmap(EdgeDelaunay().targets)(batch).tolist()
    [[2, 0, 3, -1, -1]]
    """

    def max_steps(self, instance: LabelledPoints) -> int:
        """The first edge, each triangle and each edge of the hull, which always make 2n - 1."""
        return 2 * len(instance.mask) - 1

    def reset(self, instance: LabelledPoints) -> Front:
        """No edge yet."""
        steps = self.max_steps(instance)
        return Front(jnp.full((steps, 3), -1), jnp.zeros((steps, 2), bool), jnp.int32(0))

    def observe(self, instance: LabelledPoints, state: Front) -> tuple[Array, Array]:
        """A row for each action [n + 1, 12], and those that are allowed [n + 1].

        A point's row is in the frame of the open edge. The last two columns mark the boundary's
        row, and the first step.
        """
        xy, first = jnp.asarray(instance.xy), state.length == 0
        a, b = _open_edge(state)
        head = xy[b] + jnp.array([first * extent(instance)[1], 0.0])
        view = jnp.pad(seen_from(xy[a], head, xy), ((1, 0), (0, 1))).at[BOUNDARY, -1].set(1.0)
        return jnp.column_stack([view, jnp.full(len(view), first)]), _allowed(instance, state)

    def step(self, instance: LabelledPoints, state: Front, action: Array) -> Front:
        """Closes the open edge, and any other that the new triangle fills."""
        (a, b), c = _open_edge(state), action - 1
        tails, heads = _new_edges(state.rows)

        def is_edge(tail: Array, head: Array) -> Array:
            return (tails == tail) & (heads == head)

        closed = is_edge(a, b) | is_edge(b, c) | is_edge(c, a)
        filled = jnp.any(_neighbours(state, c, 1) == b), jnp.any(_neighbours(state, a, 1) == c)
        return Front(
            rows=state.rows.at[state.length].set(jnp.stack([a, b, c])),
            open=(state.open & ~closed).at[state.length].set(~jnp.stack(filled) & (c >= 0)),
            length=state.length + 1,
        )

    def score(self, instance: LabelledPoints, state: Front) -> Array:
        """Intersection over union of the triangles and the label's: 1 if they are equal."""
        return overlap(_triangles(state), instance.label.reshape(-1, 3))

    def solution(self, instance: LabelledPoints, state: Front) -> Array:
        """The corners [3 steps] of each triangle in turn, and then -1."""
        triangles = _triangles(state)
        return triangles[jnp.argsort(triangles[:, 0] < 0)].ravel()

    def targets(self, instance: LabelledPoints) -> Array:
        """Actions [steps]: point 0's nearest neighbour, and then those that build the label."""
        xy, label = jnp.asarray(instance.xy), jnp.reshape(instance.label, (-1, 3))
        u, v = xy[label[:, 1]] - xy[label[:, 0]], xy[label[:, 2]] - xy[label[:, 0]]
        clockwise = u[:, 0] * v[:, 1] < u[:, 1] * v[:, 0]
        tails = jnp.where(clockwise[:, None], label[:, ::-1], label)
        heads, apexes = jnp.roll(tails, -1, axis=1), jnp.roll(tails, -2, axis=1)
        squares = jnp.where(instance.mask, jnp.sum((xy - xy[0]) ** 2, axis=1), jnp.inf)
        nearest = jnp.argmin(squares.at[0].set(jnp.inf))

        def follow(state: Front, _: None) -> tuple[Front, Array]:
            (a, b), allowed = _open_edge(state), _allowed(instance, state)
            apex = jnp.max(jnp.where((tails == a) & (heads == b), apexes, -1))
            action = 1 + jnp.where(state.length == 0, nearest, apex)
            action = jnp.where(allowed[action], action, BOUNDARY)  # Rounding can flip a sliver.
            return self.step(instance, state, action), jnp.where(jnp.any(allowed), action, -1)

        return jax.lax.scan(follow, self.reset(instance), length=self.max_steps(instance))[1]


def _new_edges(rows: Array) -> tuple[Array, Array]:
    """The tails and the heads [..., 2] of the edges that steps [..., 3] open."""
    return rows[..., ::-2], rows[..., 1:]


def _open_edge(state: Front) -> tuple[Array, Array]:
    row, side = jnp.divmod(jnp.argmax(state.open), 2)
    tails, heads = _new_edges(jnp.maximum(state.rows[row], 0))
    return tails[side], heads[side]


def _triangles(state: Front) -> Array:
    """[steps, 3], with -1 for a step that made none."""
    a, b, c = state.rows.T
    return jnp.where(((a != b) & (c >= 0))[:, None], state.rows, -1)


def _neighbours(state: Front, point: Array, turn: int) -> Array:
    """In each triangle [steps], the corner after a point (1) or before it (-1); or else -1."""
    triangles = _triangles(state)
    return jnp.max(jnp.where(triangles == point, jnp.roll(triangles, -turn, axis=1), -1), axis=1)


def _allowed(instance: LabelledPoints, state: Front) -> Array:
    """After mistakes the front may never close, so an episode ends where a right one would."""
    (a, b), size, first = _open_edge(state), jnp.sum(instance.mask), state.length == 0
    taken = jnp.concatenate([_neighbours(state, b, 1), _neighbours(state, a, -1), a[None], b[None]])
    actions = jnp.pad(instance.mask, (1, 0)).at[taken + 1].set(False).at[BOUNDARY].set(~first)
    room = jnp.sum(_triangles(state)[:, 0] >= 0) < most_triangles(size)
    return actions & (first | jnp.any(state.open)) & room & (state.length < 2 * size - 1)
