"""Reconstruction of many instances, against a clock."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np

from jaxseq.deadlines import run_until
from jaxseq.files import Cities, Customers, Inventory
from jaxseq.files.cities import MAX_REBUILT
from jaxseq.files.kinds import Posed
from jaxseq.models.saving import Model
from jaxseq.reference import greedy_packing
from jaxseq.settings import Decoding
from jaxseq.tasks.knapsack.rebuilding import better_packings
from jaxseq.tasks.routes.rebuilding import first_routes, shorter_routes
from jaxseq.tasks.tours.exchange import Tour
from jaxseq.tasks.tours.first_tours import first_tours
from jaxseq.tasks.tours.rebuilding import shorter_tours

Found = tuple[np.ndarray, int]  # A solution, and the pieces that have been rebuilt for it.
_REBUILDERS: dict[type, Callable[..., Iterator[np.ndarray]]] = {
    Cities: shorter_tours,
    Inventory: better_packings,
    Customers: shorter_routes,
}


def default_seconds(instance: Posed) -> float:
    """2 for 100 places, 6 for 1,000 and 20 for 10,000. A knapsack gets 0.25 and a fifth of that."""
    seconds = math.sqrt(instance.size) / 5
    if isinstance(instance, Inventory):
        return 0.25 + seconds / 5
    return min(seconds, instance.size / 50) if isinstance(instance, Cities) else seconds


def reconstruct(model: Model, instances: Sequence[Posed], decoding: Decoding) -> list[Found]:
    """Each instance's first solution, and unless the search is greedy, what rebuilding makes of it.

    The first solutions are always finished. The time that is left is shared evenly.
    """
    deadline = time.monotonic() + (decoding.seconds or math.inf)
    found = [(solution, 0) for solution in _first_solutions(model, instances)]
    if decoding.search == "greedy":
        return found
    each_device = 8 if jax.default_backend() == "cpu" else 128
    batch_size = decoding.batch_size or each_device * jax.device_count()

    def work() -> Iterator[None]:
        for row, instance in enumerate(instances):
            rng, stop = np.random.default_rng([decoding.seed or 0, row]), None
            arguments = model, instance, found[row][0], batch_size, decoding.temperature, rng
            began = time.monotonic()
            for rounds, solution in enumerate(_REBUILDERS[type(instance)](*arguments), 1):
                found[row], now = (solution, rounds * batch_size), time.monotonic()
                yield
                if stop is None:
                    began = began if row else now  # The very first round compiles the program.
                    stop = began + (deadline - began) / (len(instances) - row)
                    if not (decoding.seconds or decoding.samples):
                        stop = began + default_seconds(instance)
                if now >= stop or rounds * batch_size >= (decoding.samples or math.inf):
                    break

    run_until(work(), deadline, lambda: f"search: {sum(n for _, n in found):,} pieces rebuilt")
    return list(found)


def _first_solutions(model: Model, instances: Sequence[Posed]) -> list[np.ndarray]:
    if maps := [x for x in instances if isinstance(x, Cities)]:
        orders = first_tours(model, [cities.for_model(MAX_REBUILT) for cities in maps])
        return [Tour(cities, order).directed() for cities, order in zip(maps, orders, strict=True)]
    return [
        first_routes(model, x)
        if isinstance(x, Customers)
        else greedy_packing(x.weights, x.values, x.capacity)
        for x in instances
        if not isinstance(x, Cities)
    ]
