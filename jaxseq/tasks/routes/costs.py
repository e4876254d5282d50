"""How a model for `Routing`, which sees only costs and limits, serves routes and tours."""

import dataclasses
import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxseq._support.traces import kept_jit
from jaxseq.files.cities import Cities
from jaxseq.problems import Routing, RoutingInstance
from jaxseq.problems.routes.building import MAX_PLACES, Roads, from_roads
from jaxseq.tasks.codec import Annealing, Answer, Codec, Packed, Support
from jaxseq.tasks.points import solvable
from jaxseq.types import PyTree

LEARNED, RULE = "routing", "routing_rule"  # The shipped models for `Routing`.
_SAMPLED_ROWS = 256


class Places(NamedTuple):
    """An instance as such a model sees it.

    Attributes:
        order: [n] of the cities, with the depot first.
        limits: the other arguments of `from_roads`, in that order of the places.
    """

    cities: Cities
    order: np.ndarray
    limits: dict[str, Any]


def cost_support(places_of: Callable[[Any], Places], **annealing: Any) -> Support:
    """For instances that `places_of` describes. The keywords are further fields of `Annealing`."""

    def start(problem: Routing, posed: PyTree, instance: Any, answer: Answer) -> PyTree:
        stops = places_of(instance).order.argsort()[answer.indices]
        stops = np.pad(np.roll(stops, -stops.argmin()), (0, 2 * len(posed.costs) - len(stops)))
        return _state_of(problem, posed, stops)

    def seconds(instance: Any) -> float:
        return min(math.sqrt(instance.size) / 4, 0.1 + instance.size / 25)

    codec = functools.partial(_CostCodec, places_of=places_of)
    lenient = functools.partial(codec, lenient=True)
    return Support(
        codec,
        searches=("improve", "sample", "beam", "active"),
        annealing=Annealing(start, seconds, lenient_codec=lenient, **annealing),
    )


@kept_jit
def _state_of(problem: Routing, posed: RoutingInstance, stops: jax.Array) -> PyTree:
    return Routing.state_of(problem, posed, stops)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _CostCodec(Codec[Any]):
    places_of: Callable[[Any], Places]
    lenient: bool = False

    def group(self, instance: Any) -> Hashable:
        limits = self.places_of(instance).limits
        return _padded(instance.size), *(limits.get(x) is None for x in ("windows", "max_length"))

    def pack(self, instances: Sequence[Any]) -> Packed:
        places = list(map(self.places_of, instances))
        posed = list(map(self._posed, places))
        batch = jax.tree.map(lambda *x: np.stack(x) if x[1:] else np.asarray(x[0])[None], *posed)

        def answer(row: int, solution: np.ndarray, _: object) -> Answer:
            later = solution[1:]  # The first stop is the depot, even if there is no route at all.
            return Answer(places[row].order[np.append(0, later[later >= 0])])

        return Packed(batch, len(posed[0].costs), answer)

    def _posed(self, places: Places) -> RoutingInstance:
        roads = _roads(solvable(places.cities, MAX_PLACES), places.order)
        return from_roads(roads, _padded(len(places.order)), **places.limits, lenient=self.lenient)


def _padded(size: int) -> int:
    """Sizes share compiled programs. Padding adds at most an eighth to a large one."""
    step = 256 if size <= 256 else 1024 if size <= 1024 else 2 ** (size.bit_length() - 4)
    return -(-size // step) * step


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
