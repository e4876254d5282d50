"""How each kind of routing model is shown customers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.problems import CVRP, Orders, PlainCVRP, Routing, stack_orders
from jaxseq.problems.routes.plain_cvrp import most_steps
from jaxseq.tasks.codec import Answer, Codec, Packed, Signature, Support, listing
from jaxseq.tasks.points import solvable
from jaxseq.tasks.routes.costs import Places, cost_support
from jaxseq.tasks.routes.instance import Customers


class _OnMap(Codec[Customers]):
    def pack(self, instances: Sequence[Customers]) -> Packed:
        for customers in instances:
            _check_only_capacity(customers)
        batch = stack_orders([customers.for_model() for customers in instances])
        size, steps = max(customers.size for customers in instances), None
        if isinstance(self.model.problem, PlainCVRP):
            totals = np.asarray(batch.demands, int).sum(axis=1).tolist()
            pairs = zip(totals, batch.capacity.tolist(), strict=True)
            steps = max(1, *(most_steps(size - 1, *pair) for pair in pairs))
        return Packed(
            batch, size, lambda row, *found: listing(instances[row].depot_first(), *found), steps
        )


def _check_only_capacity(customers: Customers) -> None:
    """Refuses an instance in which another limit can bind."""
    fleet = customers.vehicles is not None and customers.vehicles < customers.size - 1
    if fleet or customers.timed:
        raise InputError(
            f"{customers.name}: this model knows no limit but the capacity", "leave out --model"
        )
    solvable(customers.cities)


def _signature(problem: Any, size: int | None) -> Signature:
    n = 1 + (size or problem.size)
    blanks = {"xy": np.zeros((n, 2), np.float32), "demands": np.zeros(n, np.int32)}
    return Signature(
        blanks | {"capacity": np.zeros((), np.int32), "mask": np.ones(n, bool)}, Orders
    )


def _places(customers: Customers) -> Places:
    order = customers.depot_first()
    of_places = {name: getattr(customers, name) for name in ("demands", "service", "windows")}
    limits = {name: x[order] for name, x in of_places.items() if x is not None}
    others = {x: getattr(customers, x) for x in ("capacity", "vehicles", "max_length", "pace")}
    return Places(customers.cities, order, limits | others)


def _is_on_time(customers: Customers, answer: Answer) -> bool:
    return not (customers.timed and customers.fault(customers.routes(answer.indices)))


def _heat(customers: Customers) -> tuple[float, float]:
    """Windows leave fewer ways from one good solution to the next."""
    return (0.5, 0.015) if customers.windows is None else (2.0, 0.03)


PROBLEMS: dict[type, Support] = {
    CVRP: Support(_OnMap, _signature),
    PlainCVRP: Support(_OnMap, _signature),
    Routing: cost_support(_places, heat=_heat, accepts=_is_on_time),
}
