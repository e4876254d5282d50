"""The task `knapsack`."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxseq import reference
from jaxseq.files.inputs import Input
from jaxseq.files.numerals import parse_capacity
from jaxseq.problems import Items, Knapsack, stack_items
from jaxseq.problems.knapsack import paper_capacity
from jaxseq.tasks.knapsack import reading
from jaxseq.tasks.knapsack.instance import Inventory
from jaxseq.tasks.knapsack.rebuilding import better_packings
from jaxseq.tasks.statistics import Row
from jaxseq.tasks.task import (
    DEAD_END,
    Answer,
    Codec,
    Drawn,
    Packed,
    Rebuilder,
    Signature,
    Task,
    TestSet,
    Truths,
    listing,
    standard_test_set,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EXACT_SECONDS = 60  # For each knapsack, if the user has asked for the exact solver.
_DEFAULT_SECONDS = 10  # For all of them, if not.
_TEST_UNIT = 10**9
_log = logging.getLogger(__name__)


class _Items(Codec[Inventory]):
    searches = ("reconstruct", *Codec.searches)
    rebuilder = Rebuilder(
        lambda _, instances: [_pack("greedy", inventory) for inventory in instances],
        better_packings,
        lambda inventory: 0.25 + math.sqrt(inventory.size) / 25,
        heuristic="value-by-weight greedy",
    )

    def pack(self, instances: Sequence[Inventory]) -> Packed:
        orders = [self.reading_order(inventory.size) for inventory in instances]
        shown = map(Inventory.reordered, instances, orders)
        return Packed(
            stack_items([inventory.for_model() for inventory in shown]),
            max(map(len, orders)),
            lambda row, *found: listing(orders[row], *found),
            steps=max(1, *(inventory.most_items() for inventory in instances)),
        )

    def signature(self, size: int | None) -> Signature:
        def pose(weights: Any, values: Any, capacity: Any, mask: Any) -> Items:
            return Items(weights[:, None], values, capacity[None], mask)

        n = size or self.model.problem.size  # type: ignore[attr-defined]
        blanks = {"weights": np.zeros(n, np.int32), "values": np.zeros(n, np.float32)}
        return Signature(
            blanks | {"capacity": np.zeros((), np.int32), "mask": np.ones(n, bool)}, pose
        )


class Knapsacks(Task[Inventory]):
    """Pack the most value that fits."""

    name, measure, listed = "knapsack", "value", "items"
    instance_type = Inventory
    codecs = {Knapsack: _Items}
    suffixes = (".csv",)
    options = ("size", "capacity")
    solvers = ("exact", "greedy", "random")

    def recognises(self, source: Input) -> bool:
        return reading.recognises(source)

    def read(self, source: Input) -> list[Inventory]:
        return reading.parse(source)

    def test_set(self, problem: Any, count: int | None, **options: Any) -> TestSet:
        size, capacity, unit = (
            options.get("size", problem.size),
            options.get("capacity"),
            _TEST_UNIT,
        )
        numbers = np.rint(standard_test_set(size, count) * unit).astype(np.int64)
        room = int(
            parse_capacity(paper_capacity(size) if capacity is None else capacity, [], None) * unit
        )
        instances = [Inventory("test", *items.T.tolist(), room, unit, unit) for items in numbers]  # type: ignore[call-arg]
        name = f"standard test set, n = {size}" + (f", capacity {capacity}" if capacity else "")
        return TestSet(name, instances, [])

    def solve_classically(
        self, solver: str, instances: Sequence[Inventory], cache: bool = True
    ) -> list[Answer]:
        return [Answer(_pack(solver, inventory)) for inventory in instances]

    def truths(self, tests: TestSet) -> tuple[str | None, Truths]:
        """The optima of as many first instances as take a few seconds."""
        packings = []
        deadline = time.monotonic() + _DEFAULT_SECONDS
        try:
            for inventory in tests.instances[:1000]:
                packings.append(Answer(_pack("exact", inventory, deadline - time.monotonic())))
        except TimeoutError as error:
            _log.warning("no gap from here on: %s", error)
        return "exact" if packings else None, packings

    def judge(self, instance: Inventory, answer: Answer, truth: Answer | None) -> Row:
        return {
            "value": instance.packed_value(answer.indices) if answer.well_formed else None,
            "reference": None if truth is None else instance.packed_value(truth.indices),
        }

    def fields(self, instance: Inventory, answer: Answer) -> dict[str, Any]:
        fields = super().fields(instance, answer._replace(indices=np.sort(answer.indices)))
        return fields | {"fault": None if answer.well_formed else DEAD_END}

    def describe(self, instance: Inventory, fields: Mapping[str, Any]) -> str:
        weight = f"{instance.packed_weight(fields['solution'])} of {instance.stated_capacity}"
        return f"{instance.size} items, value {fields['objective']}, weight {weight}"

    def draw(
        self,
        instances: Sequence[Inventory],
        answers: Sequence[np.ndarray],
        truths: Drawn,
        titles: Sequence[str],
    ) -> "Figure":
        from jaxseq.tasks.knapsack.drawing import plot_packings  # Matplotlib is slow to import.

        items, names = [x.plane() for x in instances], [x.names for x in instances]
        return plot_packings(items, answers, titles, names)

    def write(self, path: Path, instances: Sequence[Inventory], solutions: Sequence[Any]) -> None:
        reading.write_packings(path, instances, solutions)


def _pack(solver: str, inventory: Inventory, seconds: float = _EXACT_SECONDS) -> np.ndarray:
    numbers = inventory.weights, inventory.values, inventory.capacity
    if solver != "exact":
        rule = reference.greedy_packing if solver == "greedy" else reference.random_packing
        return rule(*numbers)
    try:
        return reference.optimal_packing(*numbers, seconds)
    except TimeoutError:
        raise TimeoutError(f"{inventory.name}: the exact solver ran out of time") from None
