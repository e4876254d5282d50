"""The task `cvrp`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.inputs import Input
from jaxseq.files.stops import check_on_globe, stop_rows, write_geojson
from jaxseq.files.writing import write_csv
from jaxseq.reference import nearest_neighbour_routes
from jaxseq.tasks.costs import LEARNED, RULE
from jaxseq.tasks.routes import reading
from jaxseq.tasks.routes.codecs import CODECS
from jaxseq.tasks.routes.instance import Customers
from jaxseq.tasks.statistics import Row
from jaxseq.tasks.task import DEAD_END, Answer, Drawn, Task, TestSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Routes(Task[Customers]):
    """Serve every customer by the shortest routes that keep to the limits. An answer is stops."""

    name, measure, sign, listed = "cvrp", "length", -1, "routes"
    instance_type = Customers
    codecs = CODECS
    suffixes = (".sol", ".csv", ".geojson")
    published, options = ".sol", ("start",)
    solvers = ("nearest",)

    def recognises(self, source: Input) -> bool:
        return reading.recognises(source)

    def read(self, source: Input) -> list[Customers]:
        return reading.parse(source)

    def default_model(self, instance: Customers, asked: Mapping[str, Any]) -> str:
        """With windows, the rule wins."""
        return LEARNED if instance.windows is None else RULE

    def read_tests(self, source: Input, count: int | None) -> TestSet:
        instances = reading.parse(source, strict=True)[:count]
        return TestSet(
            str(source),
            instances,
            [None if x.best_stops is None else Answer(x.best_stops) for x in instances],
        )

    def solve_classically(
        self, solver: str, instances: Sequence[Customers], cache: bool = True
    ) -> list[Answer]:
        return [
            Answer(nearest_neighbour_routes(x.plane(), x.demands, x.capacity, x.depot))
            for x in instances
        ]

    def judge(self, instance: Customers, answer: Answer, truth: Answer | None) -> Row:
        return {"length": _length(instance, answer), "reference": _length(instance, truth)}

    def fields(self, instance: Customers, answer: Answer) -> dict[str, Any]:
        routes = instance.routes(answer.indices)
        driven = not instance.cities.forbidden_road(answer.indices)
        return {
            "solution": routes,
            "objective": _length(instance, answer),
            "fault": instance.fault(routes) or (None if answer.well_formed else DEAD_END),
            "loads": instance.loads(routes),
            "arrivals": [instance.schedule(route) for route in routes] if driven else None,
        }

    def describe(self, instance: Customers, fields: Mapping[str, Any]) -> str:
        length = "not feasible" if fields["fault"] else f"length {fields['objective']}"
        return f"{instance.size - 1} customers, {len(fields['solution'])} routes, {length}"

    def draw(
        self,
        instances: Sequence[Customers],
        answers: Sequence[np.ndarray],
        truths: Drawn,
        titles: Sequence[str],
    ) -> "Figure":
        from jaxseq.tasks.routes.drawing import plot_routes  # Matplotlib is slow to import.

        return plot_routes([x.plane() for x in instances], answers, titles)

    def read_start(self, path: Path, instance: Customers) -> Answer:
        return Answer(instance.stops(reading.read_start(path, instance)))

    def check_output(self, path: Path, instances: Sequence[Customers]) -> None:
        check_on_globe(path, instances[0].cities)
        if len(instances) > 1:
            raise InputError(f"{path}: this layout holds one instance's routes; write a .json")

    def write(self, path: Path, instances: Sequence[Customers], solutions: Sequence[Any]) -> None:
        customers, routes = instances[0], solutions[0]
        if path.suffix.lower() == ".sol":
            reading.write_routes(path, customers, routes)
            return
        demands = customers.loads([[place] for route in routes for place in route])
        more: dict[str, Any] = {"demand": demands}
        if customers.windows is not None or customers.service is not None or customers.pace != 1:
            more["arrival"] = [time for route in routes for time in customers.schedule(route)]
        rows = stop_rows(customers.cities, routes, "route", **more)
        if path.suffix.lower() == ".csv":
            write_csv(path, rows)
            return
        home = stop_rows(customers.cities, [customers.depot])
        write_geojson(
            path, [home + [x for x in rows if x["route"] == i] for i in range(len(routes))]
        )


def _length(customers: Customers, answer: Answer | None) -> int | float | None:
    if (
        answer is None
        or not answer.well_formed
        or customers.fault(routes := customers.routes(answer.indices))
    ):
        return None
    return customers.cities.closed_length(customers.stops(routes))
