"""The classical solvers that `evaluate` sets a model beside: its reference and its baselines."""

import importlib.util
import sys
import time
from collections.abc import Sequence

import numpy as np

from jaxseq import reference
from jaxseq._support.errors import InputError
from jaxseq.files import Cities, Customers, Inventory
from jaxseq.files.kinds import Posed
from jaxseq.labels import make_labels
from jaxseq.names import SOLVERS

_EXACT_SECONDS = 60  # For each knapsack, if the user has asked for the exact solver.
_DEFAULT_SECONDS = 10  # For all of them, if not.


def check_solver(problem: str, solver: str) -> None:
    """Raises `InputError` unless the solver is for this problem."""
    if problem not in SOLVERS:
        raise InputError(
            f"a classical solver is for tours, routes or knapsacks, and not for {problem}"
        )
    if solver not in SOLVERS[problem]:
        known = ", ".join(SOLVERS[problem])
        raise InputError(f"the solver for {problem} must be one of {known}, not {solver!r}")


def check_planar(instances: Sequence[Posed]) -> None:
    """Raises `InputError` at a matrix or a globe, where a solver's best tour is not the file's."""
    for cities in instances:
        if isinstance(cities, Cities) and not cities.planar:
            raise InputError(
                f"{cities.name}: the classical solvers take no {cities.rule} distances"
            )


def solve_classically(
    solver: str, instances: Sequence[Posed], cache: bool = True
) -> list[np.ndarray]:
    """Each instance's answer from one of `names.SOLVERS`, or its true hull or triangles."""
    if isinstance(instances[0], Cities):
        return make_labels(solver, [cities.plane() for cities in instances], cache=cache)
    if routings := [x for x in instances if isinstance(x, Customers)]:
        return [
            reference.nearest_neighbour_routes(x.plane(), x.demands, x.capacity, x.depot)
            for x in routings
        ]
    return [_pack(solver, inventory, _EXACT_SECONDS) for inventory in instances]


def _pack(solver: str, inventory: Posed, seconds: float) -> np.ndarray:
    assert isinstance(inventory, Inventory)
    numbers = inventory.weights, inventory.values, inventory.capacity
    if solver != "exact":
        return (reference.greedy_packing if solver == "greedy" else reference.random_packing)(
            *numbers
        )
    try:
        return reference.optimal_packing(*numbers, seconds)
    except TimeoutError:
        raise TimeoutError(f"{inventory.name}: the exact solver ran out of time") from None


def default_reference(
    instances: Sequence[Posed],
) -> tuple[str | None, list[np.ndarray]]:
    """The best solver at hand, and its answers to as many first instances as take a few seconds."""
    size = max(instance.size for instance in instances)
    if isinstance(instances[0], Inventory):
        packings, deadline = [], time.monotonic() + _DEFAULT_SECONDS
        try:
            for inventory in instances[:1000]:
                packings.append(_pack("exact", inventory, deadline - time.monotonic()))
        except TimeoutError as error:
            print(f"no gap from here on: {error}", file=sys.stderr)
        return "exact" if packings else None, packings
    # The solvers measure straight lines, so they are no reference under TSPLIB's other rules.
    if size > 200 or any(getattr(c, "rule", "") not in ("EUCLIDEAN", "EUC_2D") for c in instances):
        return None, []
    if size > 20 and not importlib.util.find_spec("elkai"):
        print("no gap: above 20 cities it needs pip install 'jaxseq[lkh]'", file=sys.stderr)
        return None, []
    solver, count = "exact" if size <= 20 else "lkh", None if size <= 10 else min(100, 4000 // size)
    return solver, solve_classically(solver, instances[:count])
