"""The task `cvrp`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxseq.files.inputs import Input
from jaxseq.files.stops import check_on_globe, stop_rows, write_geojson
from jaxseq.files.writing import write_csv
from jaxseq.reference import nearest_neighbour_routes
from jaxseq.tasks.codec import Answer
from jaxseq.tasks.measure import Measure, TestSet
from jaxseq.tasks.routes import reading
from jaxseq.tasks.routes.codecs import PROBLEMS
from jaxseq.tasks.routes.costs import LEARNED, RULE
from jaxseq.tasks.routes.instance import Customers
from jaxseq.tasks.routes.standard import nearest_standard_size, standard_routes
from jaxseq.tasks.statistics import Row
from jaxseq.tasks.task import DEAD_END, DefaultModel, Layout, Panel, Report, Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _nearest(instances: Sequence[Customers], cache: bool) -> list[Answer]:
    return [
        Answer(nearest_neighbour_routes(x.plane(), x.demands, x.capacity, x.depot))
        for x in instances
    ]


def _rows(customers: Customers, routes: list[list[int]]) -> list[dict[str, Any]]:
    more: dict[str, Any] = {"demand": customers.loads([[x] for route in routes for x in route])}
    if customers.windows is not None or customers.service is not None or customers.pace != 1:
        more["arrival"] = [time for route in routes for time in customers.schedule(route)]
    return stop_rows(customers.cities, routes, "route", **more)


def _write_map(path: Path, instances: Sequence[Customers], solutions: Sequence[Any]) -> None:
    [customers], [routes] = instances, solutions
    home, rows = stop_rows(customers.cities, [customers.depot]), _rows(customers, routes)
    write_geojson(path, [home + [x for x in rows if x["route"] == i] for i in range(len(routes))])


class Routes(Task[Customers]):
    """Serve every customer by the shortest routes that keep to the limits. An answer is stops."""

    name, instance_type, measure = "cvrp", Customers, Measure("length", -1)
    problems = PROBLEMS
    # With windows, the rule wins.
    default_models = DefaultModel(LEARNED, lambda x: x.windows is None), DefaultModel(RULE)
    solvers = {"nearest": _nearest}
    layouts = {
        ".sol": Layout(lambda to, xs, ys: reading.write_routes(to, xs[0], ys[0]), published=".sol"),
        ".csv": Layout(lambda to, xs, ys: write_csv(to, _rows(xs[0], ys[0]))),
        ".geojson": Layout(_write_map, lambda to, x: check_on_globe(to, x.cities)),
    }

    def recognises(self, source: Input) -> bool:
        return reading.recognises(source)

    def read(self, source: Input) -> list[Customers]:
        return reading.parse(source)

    def test_set(
        self, problem: Any, source: Input | None, count: int | None, size: int | None = None
    ) -> TestSet:
        if source is None:
            size = nearest_standard_size(problem.size) if size is None else size
            return standard_routes(size, count)
        instances = reading.parse(source, strict=True)[:count]
        best = [None if x.best_stops is None else Answer(x.best_stops) for x in instances]
        return TestSet(str(source), instances, best)

    def judge(self, instance: Customers, answer: Answer, truth: Answer | None) -> Row:
        return {"length": _length(instance, answer), "reference": _length(instance, truth)}

    def report(self, instance: Customers, answer: Answer) -> Report:
        routes, length = instance.routes(answer.indices), _length(instance, answer)
        fault = instance.fault(routes) or (None if answer.well_formed else DEAD_END)
        driven = not instance.cities.forbidden_road(answer.indices)
        details = {
            "loads": instance.loads(routes),
            "arrivals": [instance.schedule(route) for route in routes] if driven else None,
        }
        verdict = "not feasible" if fault else f"length {length}"
        description = f"{instance.size - 1} customers, {len(routes)} routes, {verdict}"
        return Report(routes, length, description, "routes", fault=fault, details=details)

    def draw(self, panels: Sequence[Panel]) -> "Figure":
        from jaxseq.tasks.routes.drawing import plot_routes  # Matplotlib is slow to import.

        instances, answers, _, titles = zip(*panels, strict=True)
        return plot_routes([x.plane() for x in instances], answers, titles)

    def read_start(self, path: Path, instance: Customers) -> Answer:
        return Answer(instance.stops(reading.read_start(path, instance)))


def _length(customers: Customers, answer: Answer | None) -> int | float | None:
    if (
        answer is None
        or not answer.well_formed
        or customers.fault(routes := customers.routes(answer.indices))
    ):
        return None
    return customers.cities.closed_length(customers.stops(routes))
