"""How each kind of routing model is shown customers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.problems import CVRP, Orders, PlainCVRP, Routing, stack_orders
from jaxseq.problems.plain_cvrp import most_steps
from jaxseq.tasks.costs import CostCodec
from jaxseq.tasks.routes.instance import Customers
from jaxseq.tasks.task import Answer, Codec, Packed, Signature, listing


def _checked(customers: Customers) -> Customers:
    """Refuses an instance in which a limit other than the capacity can bind."""
    fleet = customers.vehicles is not None and customers.vehicles < customers.size - 1
    if fleet or customers.timed:
        raise InputError(
            f"{customers.name}: this model knows no limit but the capacity", "leave out --model"
        )
    return customers


class _OnMap(Codec[Customers]):
    def pack(self, instances: Sequence[Customers]) -> Packed:
        return Packed(
            stack_orders([_checked(customers).for_model() for customers in instances]),
            max(customers.size for customers in instances),
            lambda row, *found: listing(instances[row].depot_first(), *found),
        )

    def signature(self, size: int | None) -> Signature:
        n = 1 + (size or self.model.problem.size)  # type: ignore[attr-defined]
        blanks = {"xy": np.zeros((n, 2), np.float32), "demands": np.zeros(n, np.int32)}
        return Signature(
            blanks | {"capacity": np.zeros((), np.int32), "mask": np.ones(n, bool)}, Orders
        )


class _Plain(_OnMap):
    def pack(self, instances: Sequence[Customers]) -> Packed:
        packed = super().pack(instances)
        demands, capacities = np.asarray(packed.batch.demands, int), packed.batch.capacity.tolist()
        pairs = zip(demands.sum(axis=1).tolist(), capacities, strict=True)
        steps = max(most_steps(packed.size - 1, *pair) for pair in pairs)
        return packed._replace(steps=max(steps, 1))


class _Costs(CostCodec[Customers]):
    def places(self, instance: Customers) -> tuple[Cities, np.ndarray]:
        return instance.cities, instance.depot_first()

    def limits(self, instance: Customers) -> dict[str, Any]:
        of_places = {
            "demands": instance.demands,
            "service": instance.service,
            "windows": instance.windows,
        }
        limits = {name: x[instance.depot_first()] for name, x in of_places.items() if x is not None}
        others = ("capacity", "vehicles", "max_length", "pace")
        return limits | {name: getattr(instance, name) for name in others}

    def accepts(self, instance: Customers, answer: Answer) -> bool:
        return not (instance.timed and instance.fault(instance.routes(answer.indices)))

    def heat(self, instance: Customers) -> tuple[float, float]:
        """Windows leave fewer ways from one good solution to the next."""
        return (0.5, 0.015) if instance.windows is None else (2.0, 0.03)


CODECS: dict[type, type[Codec]] = {CVRP: _OnMap, PlainCVRP: _Plain, Routing: _Costs}
