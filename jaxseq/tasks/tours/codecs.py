"""How each kind of tour model is shown cities."""

import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxseq.files.cities import MAX_REBUILT, Cities
from jaxseq.models.saving import Model
from jaxseq.problems import (
    TSP,
    Points,
    Problem,
    Routing,
    Segments,
    SupervisedTSP,
    WindowedTSP,
    stack_points,
    stack_segments,
)
from jaxseq.tasks.costs import CostCodec
from jaxseq.tasks.points import PointCodec, PointingCodec, parse_cycle
from jaxseq.tasks.task import Answer, Codec, Packed, Rebuilder, Signature, listing
from jaxseq.tasks.tours.exchange import Tour
from jaxseq.tasks.tours.first_tours import first_tours
from jaxseq.tasks.tours.rebuilding import shorter_tours


class _Masked(PointCodec):
    def pack(self, instances: Sequence[Cities]) -> Packed:
        return self.pack_points(instances, stack_points, listing)

    def signature(self, size: int | None) -> Signature:
        return Signature(
            self.blanks(size), Points, lambda x, tour: jnp.where(x.mask[tour], tour, -1)
        )


class _Supervised(PointingCodec):
    def parse(self, output: np.ndarray, size: int) -> Answer:
        return parse_cycle(output, size, fewest=size)

    def exported_problem(self) -> Problem:
        return self.constrained(True)[0]


def greedy_tours(model: Model, instances: Sequence[Cities]) -> list[np.ndarray]:
    """A windowed model's, each in the direction that is shorter."""
    orders = first_tours(model, [cities.for_model(MAX_REBUILT) for cities in instances])
    return [Tour(cities, order).directed() for cities, order in zip(instances, orders, strict=True)]


class _Windowed(PointCodec):
    """A solution lists the ends of segments, two for each city."""

    searches = ("reconstruct", *Codec.searches)
    rebuilder = Rebuilder(
        greedy_tours, shorter_tours, lambda x: min(math.sqrt(x.size) / 5, x.size / 50)
    )
    greedy_by_rebuilder = True

    def pack(self, instances: Sequence[Cities]) -> Packed:
        return self.pack_points(
            instances, stack_segments, lambda x, ends, ok: listing(x, ends // 2, ok)
        )

    def signature(self, size: int | None) -> Signature:
        def pose(xy: Any, mask: Any) -> Segments:
            return Segments(jnp.stack([xy, xy], axis=1), mask)

        return Signature(self.blanks(size), pose, lambda _, ends: ends // 2)


class _Costs(CostCodec[Cities]):
    def places(self, instance: Cities) -> tuple[Cities, np.ndarray]:
        return instance, np.arange(instance.size)

    def pack(self, instances: Sequence[Cities]) -> Packed:
        """One city has no route."""
        packed = super().pack(instances)
        return packed._replace(unpack=lambda row, x, ok: packed.unpack(row, np.r_[0, x[1:]], ok))


CODECS: dict[type, type[Codec]] = {
    TSP: _Masked,
    SupervisedTSP: _Supervised,
    WindowedTSP: _Windowed,
    Routing: _Costs,
}
