"""The TSP as seen from the current city, so that one policy serves every size.

What is left of a tour is itself an instance: a path to a goal through the open cities. That is the
idea of BQ (Drakulic et al., 2023) and LEHD (Luo et al., 2023).
"""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq._support.shapes import check_each, check_shapes
from jaxseq.problems.points import Points, stack_padded
from jaxseq.problems.windows import Window

_CELLS = 16  # Eight directions, in two rings.
_RING = 1.8  # Where the outer ring begins, in radii of the window.
_BLUR = 0.03  # Distances below this share of the window's scale look alike.


class Segments(NamedTuple):
    """Pieces of a tour, to be joined in any order and direction. A city is a piece of no length.

    The tour leaves segment 0 by its second end, and comes back to its first.

    Attributes:
        ends: [n, 2, 2], the x and y of each segment's two ends.
        mask: [n], False on padding, which comes last.
    """

    ends: Array
    mask: Array


class Joining(NamedTuple):
    """The state of an episode. End e is side e % 2 of segment e // 2."""

    entered: Array  # [n], the end by which the tour enters its i-th segment; -1 until then
    open: Array  # [n]
    here: Array  # [2]
    length: Array  # of the new edges


class _Sight(NamedTuple):
    ends: Array  # [slots]
    found: Array  # [slots]
    counts: Array  # [cells]
    centres: Array  # [cells, 2], in the frame
    frame: Array  # [2, 2], takes an offset from here to the window's units and direction


@dataclasses.dataclass(frozen=True)
class WindowedTSP:
    """Join `Segments` into a tour. An action is a token of the window.

    The tokens are the current city, the goal, the nearest open ends, and 16 cells that divide the
    rest of the plane. A cell shows its count, its centre and its nearest end, which can be chosen.
    All are turned so that the goal lies along x, and scaled by the distance to the neighbours.

    Attributes:
        size: the number of cities that `generate` draws. Other methods take any number.
        neighbours: the open ends that are shown one by one.
    """

    size: int = 100
    neighbours: int = 14
    score_reads_answer: ClassVar[bool] = False

    def generate(self, key: Array) -> Segments:
        """Cities uniform in the unit square."""
        xy = jax.random.uniform(key, (self.size, 2))
        return Segments(jnp.stack([xy, xy], axis=1), jnp.ones(self.size, bool))

    def inputs(self, instance: Segments) -> tuple[Array, Array]:
        """The ends [n, 4] and the mask [n]. A policy needs only the view."""
        check_shapes("mask [n], ends [n, 2, 2]", instance.mask, instance.ends)
        return instance.ends.reshape(-1, 4), instance.mask

    def max_steps(self, instance: Segments) -> int:
        """One step for each segment after the first."""
        return len(instance.mask) - 1

    def reset(self, instance: Segments) -> Joining:
        """At the second end of segment 0."""
        later, here = jnp.arange(len(instance.mask)) > 0, instance.ends[0, 1]
        return Joining(-later.astype(jnp.int32), instance.mask & later, here, jnp.zeros(()))

    def observe(self, instance: Segments, state: Joining) -> tuple[Window, Array]:
        """The window, and its tokens that are open ends."""
        sight, ends = self._look(instance, state), jnp.reshape(instance.ends, (-1, 2))
        fixed = jnp.stack([state.here, ends[0]])
        entries, exits = (
            _product(jnp.concatenate([fixed, ends[slots]]) - state.here, sight.frame)
            for slots in (sight.ends, sight.ends ^ 1)
        )
        mask = jnp.pad(sight.found, (2, 0), constant_values=True)
        return _window(entries, exits, sight, mask), jnp.pad(sight.found, (2, 0))

    def step(self, instance: Segments, state: Joining, action: Array) -> Joining:
        """Travels to an end, and along its segment to the other."""
        end = self._look(instance, state).ends[action - 2]
        ends, places = jnp.reshape(instance.ends, (-1, 2)), jnp.arange(len(instance.mask))
        return Joining(
            entered=jnp.where(places == jnp.sum(state.entered >= 0), end, state.entered),
            open=state.open & (places != end // 2),
            here=ends[end ^ 1],
            length=state.length + _norm(ends[end] - state.here),
        )

    def score(self, instance: Segments, state: Joining) -> Array:
        """Minus the length of the new edges, with the last one once nothing is open."""
        back = jnp.where(jnp.any(state.open), 0.0, _norm(instance.ends[0, 0] - state.here))
        return -(state.length + back)

    def solution(self, instance: Segments, state: Joining) -> Array:
        """The ends [n] by which the tour enters its segments, as 2 segment + side; then -1."""
        return state.entered

    def targets(self, instance: Segments) -> Array:
        """The first action [1] of the tour that takes the segments as they are listed.

        If the next end is not in the window, it is the token nearest to that.
        """
        sight = self._look(instance, self.reset(instance))
        misses = _norm(jnp.reshape(instance.ends, (-1, 2))[sight.ends] - instance.ends[1, 0])
        return 2 + jnp.argmin(jnp.where(sight.found, misses, jnp.inf), keepdims=True)

    def _look(self, instance: Segments, state: Joining) -> _Sight:
        """Sorts the open ends into the window's slots."""
        two_ends = jnp.any(instance.ends[:, 0] != instance.ends[:, 1], axis=1)
        is_open = jnp.stack([state.open, state.open & two_ends], axis=1).ravel()
        offsets = jnp.reshape(instance.ends, (-1, 2)) - state.here
        radii = jnp.where(is_open, _norm(offsets), jnp.inf)
        spare = max(0, self.neighbours - len(radii))
        closeness, near = jax.lax.top_k(
            -jnp.pad(radii, (0, spare), constant_values=jnp.inf), self.neighbours
        )
        found = jnp.isfinite(closeness)
        scale = jnp.sum(-closeness, where=found) / jnp.maximum(jnp.sum(found), 1)

        # At the start of a whole tour the goal is here, and gives no direction.
        heading = jnp.where(jnp.any(offsets[0] != 0), offsets[0], jnp.array([1.0, 0.0]))
        cos, sin = heading / jnp.maximum(_norm(heading), 1e-12) / jnp.maximum(scale, 1e-7)
        x, y = cos * offsets[:, 0] + sin * offsets[:, 1], cos * offsets[:, 1] - sin * offsets[:, 0]

        edge = -closeness[-1]
        cell = (x > 0) + 2 * (y > 0) + 4 * (abs(x) > abs(y)) + 8 * (radii > _RING * edge)
        member = jnp.where(is_open & (radii > edge), cell, -1) == jnp.arange(_CELLS)[:, None]
        sums = _product(member.astype(x.dtype), jnp.stack([jnp.ones_like(x), x, y], axis=1))
        least = jnp.min(jnp.where(member, radii, jnp.inf), axis=1, keepdims=True)
        nearest = jnp.max(jnp.where(member & (radii == least), jnp.arange(len(x)), 0), axis=1)
        return _Sight(
            ends=jnp.concatenate([jnp.where(found, near, 0), nearest]),
            found=jnp.concatenate([found, sums[:, 0] > 0]),
            counts=sums[:, 0],
            centres=sums[:, 1:] / jnp.maximum(sums[:, :1], 1),
            frame=jnp.array([[cos, -sin], [sin, cos]]),
        )


def _window(entries: Array, exits: Array, sight: _Sight, mask: Array) -> Window:
    """Describes tokens by where they are entered and left, both [tokens, 2] in the frame."""
    token, near = jnp.arange(len(mask)), len(mask) - _CELLS
    distances = jnp.stack([_log_norm(origins[:, None], entries) for origins in (entries, exits)])
    others = jnp.where(mask & (token[:, None] != token) & (token > 0), distances[0], 3.0)
    closest = jnp.min(others, axis=1, keepdims=True)
    second = jnp.min(jnp.where(others > closest, others, 3.0), axis=1, keepdims=True)
    cells = jnp.column_stack([jnp.log1p(sight.counts), _polar(sight.centres)])
    progress = jnp.arcsinh(_norm(entries[1]) - _norm(entries - entries[1]))
    kinds = token == 0, token == 1, token >= near, jnp.any(entries != exits, axis=1)
    features = [_polar(entries), _polar(exits) - _polar(entries), _polar(exits - entries)[:, :2]]
    features += [jnp.pad(cells, ((near, 0), (0, 0))), closest, second, distances[1, :, 1], progress]
    return Window(
        jnp.where(mask[:, None], jnp.column_stack([*features, *kinds]), 0), distances, mask
    )


def _polar(points: Array) -> Array:
    """[n, 2] to [n, 5]: the point drawn in by a logarithm, its direction, and its log distance."""
    radii = _norm(points)[:, None] + _BLUR
    directions = points / radii
    return jnp.concatenate([2 * jnp.log1p(radii) * directions, directions, jnp.log(radii)], axis=1)


def _log_norm(a: Array, b: Array) -> Array:
    return jnp.log((a[..., 0] - b[..., 0]) ** 2 + (a[..., 1] - b[..., 1]) ** 2 + _BLUR**2) / 2


def _norm(offsets: Array) -> Array:
    """The lengths of offsets [..., 2], with a gradient at zero too."""
    squares = offsets[..., 0] ** 2 + offsets[..., 1] ** 2
    return jnp.where(squares > 0, jnp.sqrt(jnp.where(squares > 0, squares, 1.0)), 0.0)


def stack_segments(instances: Sequence[np.ndarray], size: int = 0) -> Segments:
    """Makes a batch of cities [n_i, 2] or of segments [n_i, 2, 2], padded to `size` or more."""
    check_each("cities [n, 2 | n, 2, 2]", [(x,) for x in instances])
    ends = (x if np.ndim(x) == 3 else np.stack([x, x], axis=1) for x in instances)
    return Segments(*stack_padded(ends, np.float32, size))


def random_piece(key: Array, tour: Points, whole_share: float = 0.6) -> Segments:
    """What is left at some step of rebuilding a tour of 3 cities or more, given in its order.

    With probability `whole_share` every edge is cut, which leaves a sub-path. Otherwise the cuts
    are in a region, as in reconstruction. The direction and the reflection are random.
    """
    n, real, keys = len(tour.mask), jnp.sum(tour.mask), jax.random.split(key, 5)
    backwards, mirrored, whole = jax.random.bernoulli(keys[0], jnp.array([0.5, 0.5, whole_share]))
    places = jax.random.randint(keys[1], (), 0, real) + jnp.where(backwards, -1, 1) * jnp.arange(n)
    xy = jnp.asarray(tour.xy)[places % real] * jnp.array([1, jnp.where(mirrored, -1, 1)])
    spread, share, length = jax.random.uniform(keys[2], (3,))

    # Edge i leads to city i. Long edges are the likeliest to be cut.
    lengths = _norm(xy - xy[(jnp.arange(n) - 1) % real])
    radii = _norm(xy - xy[jax.random.randint(keys[3], (), 0, n)])
    inside = tour.mask & (radii <= jnp.max(radii) * (0.3 + 0.7 * spread))
    chance = 4 ** (2 * share - 1) * lengths / jnp.mean(lengths, where=inside)
    cut = whole | (inside & (jax.random.uniform(keys[4], (n,)) < chance))
    cut = tour.mask & (cut | (jnp.sum(cut) < 4))
    cuts, firsts = jnp.sum(cut), jnp.flatnonzero(cut, size=n)
    lasts = (firsts[(jnp.arange(n) + 1) % cuts] - 1) % real

    kept = jnp.minimum(3 + (length * (cuts - 2)).astype(int), cuts)
    ends = jnp.stack([xy[firsts], xy[lasts]], axis=1)
    return Segments(ends.at[0, 0].set(xy[firsts[kept % cuts]]), jnp.arange(n) < kept)


def _product(a: Array, b: Array) -> Array:
    """By default an accelerator would round the coordinates to 8 or 11 bits."""
    return jnp.matmul(a, b, precision="highest")
