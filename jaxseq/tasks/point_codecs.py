"""How models that read points in the unit square are shown places."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.networks.policy import settings_of
from jaxseq.problems import LabelledPoints, stack_labelled
from jaxseq.tasks.codec import Answer, Codec, Packed, Signature
from jaxseq.tasks.points import Dataset, solvable


@dataclasses.dataclass(frozen=True, kw_only=True)
class PointCodec(Codec[Cities]):
    """Scales the places, and puts them in the reading order.

    Attributes:
        stack: makes the problem's batch of sets of points.
        unpack: maps the order in which points were shown, a solution and whether that is finished,
            to the answer.
        kept: maps points [n, 2] to the indices of those that are shown.
        extra_inputs: what the problem shows beside the points, such as an end token.
    """

    stack: Callable[[list[np.ndarray]], Any]
    unpack: Callable[[np.ndarray, np.ndarray, bool], Answer]
    kept: Callable[[np.ndarray], np.ndarray] = lambda xy: np.arange(len(xy))
    extra_inputs: int = 0

    def pack(self, instances: Sequence[Cities]) -> Packed:
        points, orders = zip(*map(self._shown, instances), strict=True)
        counts = settings_of(self.model.policy).input_counts
        fits = counts[0] - self.extra_inputs
        if len(counts) == 1 and (other := set(map(len, points)) - {fits}):
            raise InputError(f"this model takes exactly {fits} points, not {min(other)}")
        batch, size = self.stack(list(points)), max(map(len, points))
        return Packed(batch, size, lambda row, *found: self.unpack(orders[row], *found))

    def _shown(self, cities: Cities) -> tuple[np.ndarray, np.ndarray]:
        """The points [k, 2] that the model reads, and which of the cities [k] they are."""
        if self.in_training_units:
            [xy] = Dataset([cities], []).for_model()
        else:
            xy = solvable(cities).for_model()
        order = self.reading_order(cities.size)
        order = order[self.kept(xy[order])]
        return xy[order], order


def pointing(parse: Callable[[np.ndarray, int], Answer]) -> dict[str, Any]:
    """A `PointCodec`'s fields for a problem of Vinyals et al. (2015).

    `parse` reads the points that were chosen before the end token, given how many there are in all.
    """

    def unpack(order: np.ndarray, solution: np.ndarray, finished: bool) -> Answer:
        answer = parse(solution[(solution >= 0) & finished], len(order))
        return answer._replace(indices=order[answer.indices])

    return {"stack": stack_labelled, "unpack": unpack, "extra_inputs": 1}


def point_blanks(problem: Any, size: int | None) -> dict[str, np.ndarray]:
    """The arguments of an exported program."""
    size = size or problem.size
    return {"xy": np.zeros((size, 2), np.float32), "mask": np.ones(size, bool)}


def pointing_signature(problem: Any, size: int | None) -> Signature:
    """For a problem whose instances are `LabelledPoints`."""
    return Signature(
        point_blanks(problem, size), lambda xy, mask: LabelledPoints(xy, mask, jnp.full(3, -1))
    )


def parse_cycle(output: np.ndarray, size: int, fewest: int) -> Answer:
    """It is well formed if it has `fewest` different points or more, and then the first again."""
    output = output if len(output) <= size + 1 else output[:0]  # Only padding gave it room to end.
    closed = len(output) > 1 and output[0] == output[-1]
    cycle = output[:-1] if closed else output
    return Answer(cycle, bool(closed and len(set(cycle.tolist())) == len(cycle) >= fewest))
