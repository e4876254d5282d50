"""What the three tasks of Vinyals et al. (2015) share: points in, a list of their indices out.

Action 0 is the end token, and action i points at the i-th point, counted from 1 as in the paper.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxseq._support.shapes import check_shapes
from jaxseq.problems.points import Points, centered, stack_points

END = 0


class LabelledPoints(NamedTuple):
    """Points with their answer: one instance, or with a first axis added, a batch.

    Only `targets` and `score` read the label, so decoding cannot depend on it.

    Attributes:
        xy: [n, 2]
        mask: [n], False on the padding, which comes last.
        label: [m], indices counted from 0, then -1 as padding. A hull or a tour goes round once,
            from any start and in either direction. Triangles are triples, in any order.
    """

    xy: Array
    mask: Array
    label: Array


def stack_labelled(
    instances: Sequence[ArrayLike] | np.ndarray,
    labels: Sequence[ArrayLike] | np.ndarray | None = None,
) -> LabelledPoints:
    """Makes a padded batch of points [n_i, 2] and their labels. Decoding needs no labels."""
    padded = pad_labels([()] * len(instances) if labels is None else labels)
    check_shapes(f"labels [{len(instances)}, m]", padded)
    return LabelledPoints(*stack_points(instances), jnp.asarray(padded))


def pad_labels(labels: Sequence[ArrayLike] | np.ndarray) -> np.ndarray:
    """Flattens each label and pads it with -1: [batch, m], with room for at least a triangle."""
    rows = [np.ravel(label) for label in labels]
    padded = np.full((len(rows), max(3, *map(len, rows))), -1, np.int32)
    for row, label in zip(padded, rows, strict=True):
        row[: len(label)] = label
    return padded


def random_symmetry(key: Array, instance: LabelledPoints) -> LabelledPoints:
    """The same instance in a random order, turned or mirrored within the unit square."""
    xy, mask, label = instance
    order_key, mirror_key = jax.random.split(key)
    order = jnp.argsort(jnp.where(mask, jax.random.uniform(order_key, mask.shape), jnp.inf))
    mirrors = jax.random.bernoulli(mirror_key, shape=(3,))
    xy = jnp.where(mirrors[:2], 1 - xy, xy)
    xy = jnp.where(mirrors[2], xy[:, ::-1], xy)
    return _reordered(LabelledPoints(xy * mask[:, None], mask, label), order)


def _reordered(instance: LabelledPoints, order: Array) -> LabelledPoints:
    label = jnp.where(instance.label < 0, -1, jnp.argsort(order)[instance.label])
    return LabelledPoints(jnp.asarray(instance.xy)[order], instance.mask, label)


class Output(NamedTuple):
    """The state of an episode."""

    indices: Array  # [steps], each action so far less 1, then -1
    length: Array  # how many those are
    chosen: Array  # [n], whether each point is among them
    ended: Array  # whether the end token has come


@dataclasses.dataclass(frozen=True)
class Pointing:
    """The fields and methods that are the same for every task.

    Attributes:
        size: the most points in training, and the size of the default test set. The methods take
            any number.
        center: show the policy the points moved and scaled to fit [-1, 1]².
        constrained: allow only well-formed output. Otherwise only the padding is masked.
        sort: show the policy the points from left to right, and count them in that order in actions
            and targets. The paper does not, and it is much easier to learn.
    """

    size: int = 50
    center: bool = True
    constrained: bool = False
    sort: bool = False

    def example(self) -> LabelledPoints:
        """A blank instance, from which `init_params` can take its shapes."""
        return LabelledPoints(jnp.zeros((self.size, 2)), jnp.ones(self.size, bool), jnp.full(3, -1))

    def arranged(self, instance: LabelledPoints) -> LabelledPoints:
        """The instance with its points in the order that actions count them in."""
        return _reordered(instance, self._order(instance)) if self.sort else instance

    def _order(self, instance: LabelledPoints) -> Array:
        return jnp.lexsort((instance.xy[:, 1], instance.xy[:, 0], ~instance.mask))

    def inputs(self, instance: LabelledPoints) -> tuple[Array, Array]:
        """The end position (0, 0, 1) and then each point (x, y, 0): [n + 1, 3], and their mask."""
        check_shapes("mask [n], xy [n, 2]", instance.mask, instance.xy)
        xy = self.arranged(instance).xy
        xy = centered(Points(xy, instance.mask)) if self.center else xy
        features = jnp.pad(xy, ((1, 0), (0, 1))).at[END, 2].set(1.0)
        return features, jnp.pad(instance.mask, (1, 0), constant_values=True)

    def step(self, instance: LabelledPoints, state: Output, action: Array) -> Output:
        """Appends a point, or ends."""
        index, ended = action - 1, action == END
        return Output(
            indices=jnp.where(jnp.arange(len(state.indices)) == state.length, index, state.indices),
            length=state.length + ~ended,
            chosen=state.chosen | (jnp.arange(len(state.chosen)) == index),
            ended=ended,
        )

    def solution(self, instance: LabelledPoints, state: Output) -> Array:
        """The points [steps] that were chosen, counted from 0 in the instance's order, then -1."""
        if not self.sort:
            return state.indices
        return jnp.where(state.indices < 0, -1, self._order(instance)[state.indices])


def empty_output(steps: int, points: int) -> Output:
    """The state before the first choice."""
    return Output(jnp.full(steps, -1), jnp.int32(0), jnp.zeros(points, bool), jnp.bool_(False))


def allowed_actions(state: Output, end: Array | bool, points: Array) -> Array:
    """Joins whether the end token and each point [n] may come next into [n + 1]."""
    return jnp.concatenate([jnp.asarray(end)[None], points]) & ~state.ended


def overlap(found: Array, true: Array) -> Array:
    """Intersection over union of two sets of pieces, such as edges or triangles.

    A piece is a row of indices in any order, and a row that holds -1 is padding. A piece that is
    found twice is wrong the second time.

    Args:
        found: [a, k]
        true: [b, k]
    """
    found, true = jnp.sort(found, axis=1), jnp.sort(true, axis=1)
    is_found, is_true = found[:, 0] >= 0, true[:, 0] >= 0
    shared = jnp.sum(is_true & jnp.any(jnp.all(true[:, None] == found, axis=2), axis=1))
    return shared / jnp.maximum(jnp.sum(is_found) + jnp.sum(is_true) - shared, 1)
