"""How each kind of tour model is shown cities."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxseq.files.cities import MAX_POINTS, Cities
from jaxseq.models.saving import Model
from jaxseq.problems import (
    TSP,
    Points,
    Routing,
    Segments,
    SupervisedTSP,
    WindowedTSP,
    stack_points,
    stack_segments,
)
from jaxseq.tasks.codec import Answer, Rebuilder, Signature, Support, listing
from jaxseq.tasks.point_codecs import (
    PointCodec,
    parse_cycle,
    point_blanks,
    pointing,
    pointing_signature,
)
from jaxseq.tasks.points import solvable
from jaxseq.tasks.routes.costs import Places, cost_support
from jaxseq.tasks.tours.exchange import Tour
from jaxseq.tasks.tours.first_tours import first_tours
from jaxseq.tasks.tours.rebuilding import shorter_tours


def _masked_signature(problem: TSP, size: int | None) -> Signature:
    def without_padding(points: Points, tour: Any) -> Any:
        return jnp.where(points.mask[tour], tour, -1)

    return Signature(point_blanks(problem, size), Points, without_padding)


def parse_tour(output: np.ndarray, size: int) -> Answer:
    """It is well formed if it has every city once, and then the first again."""
    return parse_cycle(output, size, fewest=size)


def _supervised_signature(problem: SupervisedTSP, size: int | None) -> Signature:
    constrained = dataclasses.replace(problem, constrained=True)
    return pointing_signature(problem, size)._replace(problem=constrained)


def greedy_tours(model: Model, instances: Sequence[Cities]) -> list[np.ndarray]:
    """A windowed model's, each in the direction that is shorter."""
    orders = first_tours(model, [solvable(x, MAX_POINTS).for_model() for x in instances])
    return [Tour(cities, order).directed() for cities, order in zip(instances, orders, strict=True)]


def _from_ends(order: np.ndarray, ends: np.ndarray, finished: bool) -> Answer:
    """A windowed model's solution lists the ends of segments, two for each city."""
    return listing(order, ends // 2, finished)


def _windowed_signature(problem: WindowedTSP, size: int | None) -> Signature:
    def pose(xy: Any, mask: Any) -> Segments:
        return Segments(jnp.stack([xy, xy], axis=1), mask)

    return Signature(point_blanks(problem, size), pose, lambda _, ends: ends // 2)


def _rebuilding_seconds(cities: Cities) -> float:
    return min(math.sqrt(cities.size) / 5, cities.size / 50)


PROBLEMS: dict[type, Support] = {
    TSP: Support(
        functools.partial(PointCodec, stack=stack_points, unpack=listing), _masked_signature
    ),
    SupervisedTSP: Support(
        functools.partial(PointCodec, **pointing(parse_tour)),
        _supervised_signature,
        searches=("beam", "sample", "active", "improve"),
        greedy_first=False,
        likeliest_beam=True,
    ),
    WindowedTSP: Support(
        functools.partial(PointCodec, stack=stack_segments, unpack=_from_ends),
        _windowed_signature,
        searches=("reconstruct", "sample", "beam", "active", "improve"),
        rebuilder=Rebuilder(greedy_tours, shorter_tours, _rebuilding_seconds),
    ),
    Routing: cost_support(lambda cities: Places(cities, np.arange(cities.size), {})),
}
