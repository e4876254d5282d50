"""The classical solvers that `evaluate` sets a model beside: its reference and its baselines."""

import functools
import importlib.util
import sys
from collections.abc import Callable, Sequence

import numpy as np

from jaxseq import reference
from jaxseq.errors import InputError
from jaxseq.files import Cities, Inventory
from jaxseq.labels import make_labels
from jaxseq.names import SOLVERS

EXACT_SECONDS = 60  # For one knapsack.
_PACKERS: dict[str, Callable[..., np.ndarray]] = {
    "exact": functools.partial(reference.optimal_packing, seconds=EXACT_SECONDS),
    "greedy": reference.greedy_packing,
    "random": reference.random_packing,
}


def check_solver(problem: str, solver: str) -> None:
    """Raises `InputError` unless the solver is for this problem."""
    if problem not in SOLVERS:
        raise InputError(f"a classical solver is for tours or knapsacks, and not for {problem}")
    if solver not in SOLVERS[problem]:
        known = ", ".join(SOLVERS[problem])
        raise InputError(f"the solver for {problem} must be one of {known}, not {solver!r}")


def solve_classically(
    solver: str, instances: Sequence[Cities | Inventory], cache: bool = True
) -> list[np.ndarray]:
    """Each instance's answer from one of `names.SOLVERS`, or its true hull or triangles."""
    if isinstance(instances[0], Cities):
        return make_labels(solver, [cities.plane() for cities in instances], cache=cache)
    packings = []
    for inventory in instances:
        assert isinstance(inventory, Inventory)
        try:
            packings.append(
                _PACKERS[solver](inventory.weights, inventory.values, inventory.capacity)
            )
        except TimeoutError:
            raise TimeoutError(f"{inventory.name}: too hard for the exact solver") from None
    return packings


def default_reference(
    instances: Sequence[Cities | Inventory],
) -> tuple[str | None, list[np.ndarray]]:
    """The best solver at hand, and its answers to as many first instances as take a few seconds."""
    size = max(instance.size for instance in instances)
    if isinstance(instances[0], Inventory):
        try:
            return "exact", solve_classically("exact", instances[:1000])
        except TimeoutError as error:
            print(f"no gap: {error}", file=sys.stderr)
            return None, []
    # The solvers measure straight lines, so they are no reference under TSPLIB's other rules.
    if size > 200 or any(getattr(c, "rule", "") not in ("EUCLIDEAN", "EUC_2D") for c in instances):
        return None, []
    if size > 20 and not importlib.util.find_spec("elkai"):
        print("no gap: above 20 cities it needs pip install 'jaxseq[lkh]'", file=sys.stderr)
        return None, []
    solver, count = "exact" if size <= 20 else "lkh", None if size <= 10 else min(100, 4000 // size)
    return solver, solve_classically(solver, instances[:count])
