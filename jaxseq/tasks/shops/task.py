"""The task `jobshop`."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.inputs import Input
from jaxseq.problems import JobShop
from jaxseq.reference.shops import cp_sat_order
from jaxseq.search.programs import Program, decode_batch
from jaxseq.tasks.codec import Answer, Support
from jaxseq.tasks.measure import Measure, TestSet
from jaxseq.tasks.own.rules import FollowsRatings, RatedByRule
from jaxseq.tasks.shops import reading
from jaxseq.tasks.shops.codec import USUAL_MACHINES, Shops, as_answer, padded, signature
from jaxseq.tasks.shops.improving import TABU_SEARCH
from jaxseq.tasks.shops.instance import MAX_OPERATIONS, Workshop, as_number
from jaxseq.tasks.shops.schedules import read_schedule, write_schedules
from jaxseq.tasks.statistics import Row
from jaxseq.tasks.task import DEAD_END, DefaultModel, Layout, Panel, Report, Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEST_INSTANCES, _TEST_SEED = 100, 1234
_CP_SAT_SECONDS = 10  # For each shop.
_SUPPORT = Support(
    Shops, signature, searches=("improve", "sample", "beam", "active"), local_search=TABU_SEARCH
)


def _follow_rule(rule: str, shops: Sequence[Workshop], cache: bool) -> list[Answer]:
    program = Program(FollowsRatings(), RatedByRule(JobShop(), rule))
    found = (jax.device_get(decode_batch(program, {}, padded([shop]))) for shop in shops)
    return [as_answer(orders[0], finished[0]) for orders, finished, _ in found]


def _cp_sat(shops: Sequence[Workshop], cache: bool) -> list[Answer]:
    def solve(shop: Workshop) -> Answer:
        try:
            return Answer(cp_sat_order(shop.jobs, _CP_SAT_SECONDS))
        except TimeoutError:
            return Answer(np.zeros((0, 2), int), well_formed=False)

    return list(map(solve, shops))


class JobShops(Task[Workshop]):
    """Finish all jobs soonest. An answer is rows of (operation, machine), in order of dispatch."""

    name, instance_type, measure = "jobshop", Workshop, Measure("makespan", -1)
    problems, default_models = {JobShop: _SUPPORT}, [DefaultModel("jobshop")]
    solvers = {
        **{rule: functools.partial(_follow_rule, rule) for rule in JobShop().rules()},
        "cp_sat": _cp_sat,
    }
    layouts = {".csv": Layout(write_schedules, many=True)}

    def recognises(self, source: Input) -> bool:
        return reading.recognises(source)

    def read(self, source: Input) -> list[Workshop]:
        return reading.parse(source)

    def test_set(
        self, problem: Any, source: Input | None, count: int | None, size: int | None = None
    ) -> TestSet:
        """Shops as Taillard drew his: of `size` jobs, on as many machines but at most 20."""
        if source is not None:
            return super().test_set(problem, source, count)
        size, most = problem.size if size is None else size, MAX_OPERATIONS // USUAL_MACHINES
        if not 1 <= size <= most:
            raise InputError(f"the test set's size must be 1 to {most}, not {size}")
        machines, rng = min(size, USUAL_MACHINES), np.random.RandomState(_TEST_SEED)

        def job() -> list:
            route, times = rng.permutation(machines), rng.randint(1, 100, machines)
            return [[pair] for pair in zip(route.tolist(), times.tolist(), strict=True)]

        count = min(count or _TEST_INSTANCES, _TEST_INSTANCES)
        shops = [Workshop.of("test", [job() for _ in range(size)]) for _ in range(count)]
        return TestSet(f"standard test set, {size} jobs on {machines} machines", shops)

    def judge(self, instance: Workshop, answer: Answer, truth: Answer | None) -> Row:
        return {"makespan": _makespan(instance, answer), "reference": _makespan(instance, truth)}

    def report(self, instance: Workshop, answer: Answer) -> Report:
        size = f"{len(instance.jobs)} jobs, {len(instance.machines)} machines"
        if (makespan := _makespan(instance, answer)) is None:
            return Report([], None, f"{size}, not feasible", fault=DEAD_END)
        solution = [
            [[instance.machines[machine], as_number(start)] for machine, start, _ in job]
            for job in instance.timetable(answer.indices)
        ]
        from_table = not isinstance(instance.job_labels, range)
        return Report(
            solution,
            makespan,
            f"{size}, makespan {makespan}",
            "schedule",
            ", job by job, as [machine, start]",
            details={"jobs": list(instance.job_labels)} if from_table else {},
        )

    def draw(self, panels: Sequence[Panel]) -> "Figure":
        from jaxseq.tasks.shops.drawing import plot_schedules  # Matplotlib is slow to import.

        return plot_schedules(panels)

    def read_start(self, path: Path, instance: Workshop) -> Answer:
        return Answer(read_schedule(path, instance))


def _makespan(shop: Workshop, answer: Answer | None) -> int | float | None:
    return shop.makespan(answer.indices) if answer and answer.well_formed else None
