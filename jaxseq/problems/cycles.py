"""The two tasks whose answer is a closed walk: the convex hull, and the TSP with labels."""

import dataclasses
from typing import ClassVar

import jax.numpy as jnp
import optax
from jax import Array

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
class _Cycle(Pointing):
    def max_steps(self, instance: LabelledPoints) -> int:
        """Every point, the first again, and the end token."""
        return len(instance.mask) + 2

    def reset(self, instance: LabelledPoints) -> Output:
        """The empty output."""
        return empty_output(self.max_steps(instance), len(instance.mask))

    def targets(self, instance: LabelledPoints) -> Array:
        """Actions [m + 2]: anticlockwise from the lowest index and back to it, the end, then -1."""
        instance = self.arranged(instance)
        first = jnp.argmin(jnp.where(instance.label >= 0, instance.label, len(instance.mask)))
        walk = jnp.append(anticlockwise_walk(instance, first), -1)
        t, corners = jnp.arange(len(walk)), jnp.maximum(jnp.sum(instance.label >= 0), 1)
        return jnp.select([t <= corners, t == corners + 1], [walk + 1, END], -1)


@dataclasses.dataclass(frozen=True)
class ConvexHull(_Cycle):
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
        return None, _simple_cycle(state, instance.mask, jnp.minimum(jnp.sum(instance.mask), 3))

    def score(self, instance: LabelledPoints, state: Output) -> Array:
        """Intersection over union of the edges so far and the label's: 1 for the true hull."""
        return overlap(path_edges(state), cycle_edges(jnp.asarray(self.arranged(instance).label)))


@dataclasses.dataclass(frozen=True)
class SupervisedTSP(_Cycle):
    """The TSP as Vinyals et al. (2015) pose it. An instance is `LabelledPoints`.

    Well-formed output is the first city, every other city once, the first again, and the end token.

    Attributes:
        size: the most cities in training. The methods take any number.
        center: show the policy the cities moved and scaled to fit [-1, 1]².
        constrained: allow only well-formed output, as the paper does when it decodes.
        sort: show the policy the cities from left to right, so that the tour starts at the left.
    """

    size: int = 20
    constrained: bool = True
    score_reads_answer: ClassVar[bool] = False

    def observe(self, instance: LabelledPoints, state: Output) -> tuple[None, Array]:
        """No view, and the actions [n + 1] that are allowed."""
        if not self.constrained:
            return None, allowed_actions(state, True, instance.mask)
        cities = instance.mask & ((state.length > 0) | (jnp.arange(len(instance.mask)) == 0))
        return None, _simple_cycle(state, cities, jnp.sum(instance.mask))

    def score(self, instance: LabelledPoints, state: Output) -> Array:
        """Minus the length so far. That compares tours only if `constrained` makes them tours."""
        edges = path_edges(state)
        here, there = jnp.asarray(self.arranged(instance).xy)[edges.T]
        return -jnp.sum(optax.safe_norm(there - here, 0.0, axis=1), where=edges[:, 1] >= 0)

    def score_caveat(self) -> str | None:
        """An output that is no tour may well be short."""
        return None if self.constrained else "a search that chooses by score must be constrained"


def _simple_cycle(state: Output, points: Array, fewest: Array) -> Array:
    """Allows new points, or after `fewest` of them the first again, and then only the end."""
    closed = state.length > jnp.sum(state.chosen)
    closing = (jnp.arange(len(points)) == state.indices[0]) & (state.length >= fewest)
    return allowed_actions(state, closed, ((points & ~state.chosen) | closing) & ~closed)


def anticlockwise_walk(instance: LabelledPoints, first: Array) -> Array:
    """The points [m + 1] of a label [m], a cycle, from its place `first` and back; then -1."""
    xy, label = jnp.asarray(instance.xy), jnp.asarray(instance.label)
    here, there = xy[cycle_edges(label).T] - xy[label[0]]
    area = jnp.sum(here[:, 0] * there[:, 1] - here[:, 1] * there[:, 0], where=label >= 0)
    t, corners = jnp.arange(len(label) + 1), jnp.maximum(jnp.sum(label >= 0), 1)
    return jnp.where(t <= corners, label[(first + jnp.where(area < 0, -t, t)) % corners], -1)


def cycle_edges(cycle: Array) -> Array:
    """Each index of a padded cycle [m] with the next: [m, 2]."""
    following = jnp.roll(cycle, -1)
    return jnp.stack([cycle, jnp.where(following < 0, cycle[0], following)], axis=1)


def path_edges(state: Output) -> Array:
    """Each point so far with the next: [steps - 1, 2]."""
    return jnp.stack([state.indices[:-1], state.indices[1:]], axis=1)
