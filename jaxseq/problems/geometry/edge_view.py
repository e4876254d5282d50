"""What both problems share: the points as seen from the two ends of an edge."""

import dataclasses
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.problems.pointing import LabelledPoints, Pointing

_MAGNIFICATION = 1e4  # Of a sine, so that a point just beside the edge's line stands out.


@dataclasses.dataclass(frozen=True)
class OpenEdge:
    """The members that do not depend on what is built."""

    size: int = 50
    scored_at_end: ClassVar[bool] = True

    def example(self) -> LabelledPoints:
        """A blank instance, from which `init_params` can take its shapes."""
        return Pointing(self.size).example()

    def inputs(self, instance: LabelledPoints) -> tuple[Array, Array]:
        """The points [n, 2] and their mask [n]. A policy needs only the view."""
        check_shapes("mask [n], xy [n, 2]", instance.mask, instance.xy)
        return instance.xy, instance.mask


def seen_from(tail: Array, head: Array, xy: Array) -> Array:
    """Points [n, 2] in polar coordinates about each end [2] of an edge: [n, 10].

    Angles are from the edge's direction, and distances are in its lengths. So moving, turning and
    scaling the whole instance changes nothing.
    """
    (dx, dy), length = _nonzero(head - tail)
    columns = []
    for end in (tail, head):
        (x, y), radius = _nonzero(xy - end)
        cos, sin = (dx * x + dy * y) / (length * radius), (dx * y - dy * x) / (length * radius)
        sharp = jnp.arcsinh(_MAGNIFICATION * sin) / 5
        columns += [jnp.arctan2(sin, cos), cos, sin, sharp, jnp.log(radius / length) / 2]
    return jnp.stack(columns, axis=1)


def extent(instance: LabelledPoints) -> tuple[Array, Array]:
    """The lower left corner [2] of the points' box, and its longer side."""
    xy = jnp.where(instance.mask[:, None], instance.xy, instance.xy[0])
    return jnp.min(xy, axis=0), jnp.max(jnp.ptp(xy, axis=0))


def _nonzero(offsets: Array) -> tuple[tuple[Array, Array], Array]:
    """The x and y of offsets [..., 2], and their lengths. One of no length is read as (1, 0)."""
    x, y = offsets[..., 0], offsets[..., 1]
    x = jnp.where(x**2 + y**2 > 0, x, 1.0)
    return (x, y), jnp.sqrt(x**2 + y**2)
