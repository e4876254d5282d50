"""The task `knapsack`."""

import functools
import logging
import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxseq import reference
from jaxseq.files.inputs import Input
from jaxseq.files.tables.numerals import parse_capacity
from jaxseq.problems import Items, Knapsack, paper_capacity, stack_items
from jaxseq.tasks.codec import Answer, Codec, Packed, Rebuilder, Signature, Support, listing
from jaxseq.tasks.knapsack import reading
from jaxseq.tasks.knapsack.instance import Inventory
from jaxseq.tasks.knapsack.rebuilding import better_packings
from jaxseq.tasks.measure import Measure, TestSet, Truths
from jaxseq.tasks.statistics import Row
from jaxseq.tasks.task import DEAD_END, DefaultModel, Layout, Panel, Report, Task, standard_test_set

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EXACT_SECONDS = 60  # For each knapsack, if the user has asked for the exact solver.
_DEFAULT_SECONDS = 10  # For all of them, if not.
_TEST_UNIT = 10**9
_log = logging.getLogger(__name__)


class _Items(Codec[Inventory]):
    def pack(self, instances: Sequence[Inventory]) -> Packed:
        orders = [self.reading_order(inventory.size) for inventory in instances]
        shown = map(Inventory.reordered, instances, orders)
        return Packed(
            stack_items([inventory.for_model() for inventory in shown]),
            max(map(len, orders)),
            lambda row, *found: listing(orders[row], *found),
            steps=max(1, *(inventory.most_items() for inventory in instances)),
        )


def _signature(problem: Knapsack, size: int | None) -> Signature:
    def pose(weights: Any, values: Any, capacity: Any, mask: Any) -> Items:
        return Items(weights[:, None], values, capacity[None], mask)

    n = size or problem.size
    blanks = {"weights": np.zeros(n, np.int32), "values": np.zeros(n, np.float32)}
    return Signature(blanks | {"capacity": np.zeros((), np.int32), "mask": np.ones(n, bool)}, pose)


def _pack(solver: str, inventory: Inventory, seconds: float = _EXACT_SECONDS) -> np.ndarray:
    numbers = inventory.weights, inventory.values, inventory.capacity
    if solver != "exact":
        rule = reference.greedy_packing if solver == "greedy" else reference.random_packing
        return rule(*numbers)
    try:
        return reference.optimal_packing(*numbers, seconds)
    except TimeoutError:
        raise TimeoutError(f"{inventory.name}: the exact solver ran out of time") from None


def _packings(solver: str, instances: Sequence[Inventory], cache: bool) -> list[Answer]:
    return [Answer(_pack(solver, inventory)) for inventory in instances]


_SUPPORT = Support(
    _Items,
    _signature,
    searches=("reconstruct", "sample", "beam", "active", "improve"),
    rebuilder=Rebuilder(
        lambda _, instances: [_pack("greedy", inventory) for inventory in instances],
        better_packings,
        lambda inventory: 0.25 + math.sqrt(inventory.size) / 25,
        heuristic="value-by-weight greedy",
    ),
)


class _Values(Measure):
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


class Knapsacks(Task[Inventory]):
    """Pack the most value that fits."""

    name, instance_type, measure = "knapsack", Inventory, _Values("value")
    problems, default_models = {Knapsack: _SUPPORT}, [DefaultModel("knapsack")]
    solvers = {name: functools.partial(_packings, name) for name in ("exact", "greedy", "random")}
    layouts = {".csv": Layout(reading.write_packings, many=True)}

    def recognises(self, source: Input) -> bool:
        return reading.recognises(source)

    def read(self, source: Input) -> list[Inventory]:
        return reading.parse(source)

    def test_set(
        self,
        problem: Any,
        source: Input | None,
        count: int | None,
        size: int | None = None,
        capacity: float | str | None = None,
    ) -> TestSet:
        if source is not None:
            return super().test_set(problem, source, count)
        size, unit = problem.size if size is None else size, _TEST_UNIT
        numbers = np.rint(standard_test_set(size, count) * unit).astype(np.int64)
        room = int(
            parse_capacity(paper_capacity(size) if capacity is None else capacity, [], None) * unit
        )
        instances = [Inventory("test", *items.T.tolist(), room, unit, unit) for items in numbers]  # type: ignore[call-arg]
        name = f"standard test set, n = {size}" + (f", capacity {capacity}" if capacity else "")
        return TestSet(name, instances)

    def judge(self, instance: Inventory, answer: Answer, truth: Answer | None) -> Row:
        return {
            "value": instance.packed_value(answer.indices) if answer.well_formed else None,
            "reference": None if truth is None else instance.packed_value(truth.indices),
        }

    def report(self, instance: Inventory, answer: Answer) -> Report:
        items = np.sort(answer.indices).tolist()
        value, fault = (
            (instance.packed_value(items), None) if answer.well_formed else (None, DEAD_END)
        )
        weight = f"{instance.packed_weight(items)} of {instance.stated_capacity}"
        description = f"{instance.size} items, value {value}, weight {weight}"
        return Report(items, value, description, "items", fault=fault)

    def draw(self, panels: Sequence[Panel]) -> "Figure":
        from jaxseq.tasks.knapsack.drawing import plot_packings  # Matplotlib is slow to import.

        instances, answers, _, titles = zip(*panels, strict=True)
        items, names = [x.plane() for x in instances], [x.names for x in instances]
        return plot_packings(items, answers, titles, names)
