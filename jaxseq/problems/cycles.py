"""What the problems share whose answer is a closed walk through some of the points."""

import dataclasses

import jax.numpy as jnp
from jax import Array

from jaxseq.problems.pointing import (
    END,
    LabelledPoints,
    Output,
    Pointing,
    allowed_actions,
    empty_output,
)


@dataclasses.dataclass(frozen=True)
class Cycle(Pointing):
    """A subclass says which points may come next, and what the walk earns."""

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


def simple_cycle(state: Output, points: Array, fewest: Array) -> Array:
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
