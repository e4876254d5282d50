"""What tours and routes share when a model is shown only their costs."""

import dataclasses
import math
from collections.abc import Hashable, Sequence
from typing import Any, Generic

import jax
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.problems import Routing, RoutingInstance
from jaxseq.problems.routing.building import MAX_PLACES, Roads, from_roads
from jaxseq.tasks.task import Answer, Codec, I, Packed, Signature
from jaxseq.types import PyTree

LEARNED, RULE = "routing", "routing_rule"  # The shipped models for `Routing`.
_SAMPLED_ROWS = 256


@dataclasses.dataclass(frozen=True)
class CostCodec(Codec[I], Generic[I]):
    """For `Routing`. A subclass says what an instance's places and limits are.

    Attributes:
        lenient: whether times are rounded so that no feasible answer is lost. A search must then
            ask whether the codec `accepts` its answer.
    """

    lenient: bool = False

    searches = ("improve", "sample", "beam", "active")

    def places(self, instance: I) -> tuple[Cities, np.ndarray]:
        """And their order [n] for the model, with the depot first."""
        raise NotImplementedError

    def limits(self, instance: I) -> dict[str, Any]:
        """The other arguments of `from_roads`, in that order of the places."""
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

    def accepts(self, instance: I, answer: Answer) -> bool:
        """Whether an answer that kept to the rounded times also keeps to the true ones."""
        return True

    def _posed(self, instance: I) -> RoutingInstance:
        cities, order = self.places(instance)
        cities.check_solvable(MAX_PLACES)
        padded_to: int = self.group(instance)[0]  # type: ignore[index]
        limits = self.limits(instance)
        return from_roads(_roads(cities, order), padded_to, **limits, lenient=self.lenient)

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


def _roads(cities: Cities, order: np.ndarray) -> Roads:
    """Among the places in this order [n]."""
    if (matrix := cities.matrix) is not None:

        def stated(rows: np.ndarray) -> np.ndarray:
            return matrix[order[rows]].take(order, axis=1)

        return Roads(stated, cities.size, cities.symmetric, *cities.road_costs, as_given=False)

    def measured(rows: np.ndarray) -> np.ndarray:
        return cities.distances(order[rows, None], order)

    sample = measured(np.arange(0, cities.size, -(-cities.size // _SAMPLED_ROWS)))
    return Roads(measured, cities.size, True, np.unique(np.append(sample, 0)))
