"""What tours and routes share when a model is shown only their costs."""

import logging
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Generic

import jax
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.problems import Routing, RoutingInstance
from jaxseq.problems.routing.building import MAX_PLACES, from_rows
from jaxseq.tasks.task import Answer, Codec, I, Packed, Signature
from jaxseq.types import PyTree

LEARNED, RULE = "routing", "routing_rule"  # The shipped models for `Routing`.
_OF_OTHER_SEARCHES = ("beam", "samples", "batch_size", "temperature", "learning_rate")


def asks_to_improve(asked: Mapping[str, Any], far_better: bool = True) -> bool:
    """Whether the options leave the search open, or name this one."""
    others = asked["from_scratch"] or any(asked[name] is not None for name in _OF_OTHER_SEARCHES)
    if far_better and others and not asked["search"]:
        logging.getLogger(__name__).warning(
            "these options pick the windowed model; --search improve does better"
        )
    return asked["search"] == "improve" or not (asked["search"] or others)


class CostCodec(Codec[I], Generic[I]):
    """For `Routing`. A subclass says what an instance's places and limits are."""

    searches = ("improve", "sample", "beam", "active")

    def places(self, instance: I) -> tuple[Cities, np.ndarray]:
        """And their order [n] for the model, with the depot first."""
        raise NotImplementedError

    def limits(self, instance: I) -> dict[str, Any]:
        """The other arguments of `routing_instance`, in that order of the places."""
        return {}

    def group(self, instance: I) -> Hashable:
        """Sizes share compiled programs. Padding adds at most an eighth to a large one."""
        size, limits = len(self.places(instance)[1]), self.limits(instance)
        step = 256 if size <= 256 else 1024 if size <= 1024 else 2 ** (size.bit_length() - 4)
        return -(-size // step) * step, *(limits.get(x) is None for x in ("windows", "max_length"))

    def pack(self, instances: Sequence[I]) -> Packed:
        orders, posed = [self.places(x)[1] for x in instances], list(map(self._posed, instances))
        batch = jax.tree.map(lambda *x: np.stack(x) if x[1:] else np.asarray(x[0])[None], *posed)

        def answer(row: int, solution: np.ndarray, _: object) -> Answer:
            visited = solution[solution >= 0]
            return Answer(orders[row][visited])

        return Packed(batch, len(posed[0].costs), answer)

    def _posed(self, instance: I) -> RoutingInstance:
        cities, order = self.places(instance)
        cities.check_solvable(MAX_PLACES)
        padded_to: int = self.group(instance)[0]  # type: ignore[index]

        def rows_of(rows: np.ndarray) -> np.ndarray:
            if cities.matrix is not None:
                return cities.matrix[order[rows]].take(order, axis=1)
            return cities.distances(order[rows, None], order)

        return from_rows(rows_of, cities.size, cities.symmetric, padded_to, **self.limits(instance))

    def signature(self, size: int | None) -> Signature:
        raise InputError("this model is for improvement search, and has no greedy decoder of use")

    def takes_start(self, search: str) -> bool:
        return search == "improve"

    def state_of(self, posed: PyTree, instance: I, start: Answer) -> PyTree:
        stops = self.places(instance)[1].argsort()[start.indices]
        stops = np.pad(np.roll(stops, -stops.argmin()), (0, 2 * len(posed.costs) - len(stops)))
        return jax.jit(Routing.state_of, static_argnums=0)(self.model.problem, posed, stops)

    def seconds(self, instance: I) -> float:
        size = len(self.places(instance)[1])
        return min(math.sqrt(size) / 4, 0.1 + size / 25)
