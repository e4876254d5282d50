"""How each kind of routing model is shown customers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.models.saving import Model
from jaxseq.problems import CVRP, Orders, PlainCVRP, Routing, stack_orders
from jaxseq.problems.plain_cvrp import most_steps
from jaxseq.tasks.costs import CostCodec
from jaxseq.tasks.routes.instance import Customers
from jaxseq.tasks.routes.rebuilding import first_routes, shorter_routes
from jaxseq.tasks.task import Codec, Packed, Rebuilder, Signature, listing


def only_capacity(customers: Customers) -> bool:
    """Whether the capacity is the only limit that can bind."""
    fleet = customers.vehicles is None or customers.vehicles >= customers.size - 1
    return fleet and customers.windows is None and customers.max_length is None


def _checked(instances: Sequence[Customers]) -> Sequence[Customers]:
    for customers in instances:
        if not only_capacity(customers):
            raise InputError(
                f"{customers.name}: this model knows no limit but the capacity",
                "leave out --model and --search",
            )
    return instances


def _first(model: Model, instances: Sequence[Customers]) -> list[np.ndarray]:
    return [first_routes(model, customers) for customers in _checked(instances)]


class _OnMap(Codec[Customers]):
    def pack(self, instances: Sequence[Customers]) -> Packed:
        return Packed(
            stack_orders([customers.for_model() for customers in _checked(instances)]),
            max(customers.size for customers in instances),
            lambda row, *found: listing(instances[row].depot_first(), *found),
        )

    def signature(self, size: int | None) -> Signature:
        n = 1 + (size or self.model.problem.size)  # type: ignore[attr-defined]
        blanks = {"xy": np.zeros((n, 2), np.float32), "demands": np.zeros(n, np.int32)}
        return Signature(
            blanks | {"capacity": np.zeros((), np.int32), "mask": np.ones(n, bool)}, Orders
        )


class _Windowed(_OnMap):
    searches = ("reconstruct", *Codec.searches)
    rebuilder = Rebuilder(_first, shorter_routes, lambda x: math.sqrt(x.size) / 5)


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
        limits |= {name: getattr(instance, name) for name in ("capacity", "vehicles", "max_length")}
        for name in ("service", "windows", "max_length"):  # To the search, time is distance.
            if limits.get(name) is not None:
                limits[name] = limits[name] / instance.pace
        return limits

    def heat(self, instance: Customers) -> tuple[float, float]:
        """Windows leave fewer ways from one good solution to the next."""
        return (0.5, 0.015) if instance.windows is None else (2.0, 0.03)


CODECS: dict[type, type[Codec]] = {CVRP: _Windowed, PlainCVRP: _Plain, Routing: _Costs}
