"""The field's test set of vehicle routes (Kool et al., 2019). Never tune on it."""

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.tasks.measure import TestSet
from jaxseq.tasks.routes.instance import Customers
from jaxseq.tasks.task import TEST_INSTANCES

CAPACITIES = {10: 20, 20: 30, 50: 40, 100: 50}  # Of a vehicle, by the number of customers.


def nearest_standard_size(size: int) -> int:
    """The number of customers, among those that have a test set, that is nearest to `size`."""
    return min(CAPACITIES, key=lambda standard: abs(standard - size))


def standard_routes(size: int, count: int | None = None) -> TestSet:
    """The first instances with `size` customers, whose demands are 1 to 9. Place 0 is the depot."""
    if size not in CAPACITIES:
        raise InputError(
            f"the standard test set of routes has 10, 20, 50 or 100 customers, not {size}",
            "give other instances as --data",
        )
    # All depots are drawn first, then all customers, so even a few instances need every draw.
    rng = np.random.RandomState(1234)
    depots = rng.uniform(size=(TEST_INSTANCES, 1, 2))[:count]
    customers = rng.uniform(size=(TEST_INSTANCES, size, 2))[:count]
    demands = rng.randint(1, 10, (TEST_INSTANCES, size))[:count]
    places, loads = np.concatenate([depots, customers], axis=1), np.pad(demands, ((0, 0), (1, 0)))
    instances = [
        Customers(Cities("test", "EUCLIDEAN", xy), load, CAPACITIES[size], 0)
        for xy, load in zip(places, loads, strict=True)
    ]
    return TestSet(f"standard test set, {size} customers, capacity {CAPACITIES[size]}", instances)
