"""The task `tsp`."""

import importlib.util
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq._support.search_flags import EFFICIENT
from jaxseq.files.cities import Cities
from jaxseq.files.inputs import Input
from jaxseq.files.starts import read_start
from jaxseq.files.stops import stop_rows, write_geojson
from jaxseq.files.tsplib import write_tour
from jaxseq.labels import TOUR_SOLVERS, make_labels
from jaxseq.models.saving import Model
from jaxseq.networks import NearestNeighbour
from jaxseq.problems import WindowedTSP
from jaxseq.tasks.costs import RULE
from jaxseq.tasks.points import Look, PointTask
from jaxseq.tasks.statistics import Row
from jaxseq.tasks.task import Answer, TestSet, Truths
from jaxseq.tasks.tours.codecs import CODECS, greedy_tours
from jaxseq.tasks.tours.polish import polished

_IMPROVED_SIZES = range(51, 151)
_NOT_OF_IMPROVEMENT = ("beam", "learning_rate", "from_scratch")
_OF_RECONSTRUCTION = ("samples", "batch_size", "temperature")
_log = logging.getLogger(__name__)


class Tours(PointTask):
    """Visit every city once, by the shortest round trip under the instance's own distances."""

    name, measure, sign, listed = "tsp", "length", -1, "tour"
    codecs = CODECS
    suffixes = (".tour", *PointTask.suffixes, ".geojson")
    published = ".opt.tour"
    options = ("size", "polish", "start")
    solvers = tuple(TOUR_SOLVERS)
    look, wanted = Look(ringed=True, truth="reference"), "a tour of cities"

    def recognises(self, source: Input) -> bool:
        return True

    def default_model(self, instance: Cities, asked: Mapping[str, Any]) -> str:
        """The windowed model needs a map, and on one it does as well or better at most sizes."""
        if asked["search"] == "improve":
            return RULE
        if asked["search"] in ("multistart", *EFFICIENT):
            return "tsp_attention"
        if asked["search"] or any(asked[name] for name in _NOT_OF_IMPROVEMENT):
            return self.name
        if instance.matrix is not None:
            return RULE
        pieces = any(asked[name] is not None for name in _OF_RECONSTRUCTION)
        return RULE if instance.size in _IMPROVED_SIZES and not pieces else self.name

    def is_label(self, cities: Cities, label: np.ndarray) -> bool:
        return len(set(label.tolist())) == len(label) == cities.size

    def solve_classically(
        self, solver: str, instances: Sequence[Cities], cache: bool = True
    ) -> list[Answer]:
        for cities in instances:
            if not cities.planar:  # A solver's best tour would not be the file's.
                raise InputError(
                    f"{cities.name}: the classical solvers take no {cities.rule} distances"
                )
        return list(map(Answer, make_labels(solver, [x.plane() for x in instances], cache=cache)))

    def truths(self, tests: TestSet) -> tuple[str | None, Truths]:
        """The file's tours, or else the best solver's for as many as take a few seconds."""
        size = max(cities.size for cities in tests.instances)
        # The solvers measure straight lines, so they are no reference under TSPLIB's other rules.
        straight = all(x.rule in ("EUCLIDEAN", "EXACT_2D", "EUC_2D") for x in tests.instances)
        if any(tests.labels) or size > 200 or not straight:
            return super().truths(tests)
        if size > 20 and not importlib.util.find_spec("elkai"):
            _log.warning("no gap: above 20 cities it needs pip install 'jaxseq[lkh]'")
            return None, []
        solver = "exact" if size <= 20 else "lkh"
        first = tests.instances[: None if size <= 10 else min(100, 4000 // size)]
        return solver, self.solve_classically(solver, first)

    def judge(self, instance: Cities, answer: Answer, truth: Answer | None) -> Row:
        return {"length": _length(instance, answer), "reference": _length(instance, truth)}

    def fields(self, instance: Cities, answer: Answer) -> dict[str, Any]:
        fields = super().fields(instance, answer)
        if answer.well_formed and (road := instance.forbidden_road(answer.indices)):
            ends = " to ".join(f"city {instance.label(city)}" for city in road)
            fields["fault"] = f"the tour takes the forbidden road from {ends}"
        return fields

    def describe(self, instance: Cities, fields: Mapping[str, Any]) -> str:
        if (length := fields["objective"]) is None:
            return f"{instance.size} cities, no tour ({instance.rule})"
        shown = f"{length:.3f} km" if instance.rule == "SPHERE" else f"{length} ({instance.rule})"
        return f"{instance.size} cities, length {shown}"

    def polish(self, instance: Cities, answer: Answer, stopped: Callable[[], bool]) -> Answer:
        """2-opt and Or-opt. What is no tour stays as it is."""
        if not answer.well_formed:
            return answer
        return answer._replace(indices=polished(instance, answer.indices, stopped))

    def polish_control(self, instances: Sequence[Cities]) -> list[Answer]:
        """Nearest-neighbour tours, at any size, on the map that a model is shown."""
        model = Model(NearestNeighbour(), {}, WindowedTSP())
        return list(map(Answer, greedy_tours(model, instances)))

    def columns(self, cities: Cities, solution: Any) -> list[dict[str, Any]]:
        legs = cities.distances(np.array(solution), np.roll(solution, -1))
        return stop_rows(cities, solution, distance_to_next=legs if cities.size > 1 else [0])

    def read_start(self, path: Path, instance: Cities) -> Answer:
        return Answer(read_start(path, instance))

    def write(self, path: Path, instances: Sequence[Cities], solutions: Sequence[Any]) -> None:
        if path.suffix.lower() == ".tour":
            write_tour(path, instances[0], solutions[0])
        elif path.suffix.lower() == ".geojson":
            write_geojson(path, [self.columns(instances[0], solutions[0])])
        else:
            super().write(path, instances, solutions)


def _length(cities: Cities, answer: Answer | None) -> int | float | None:
    """None for what is no tour, or takes a forbidden road."""
    if answer is None or not answer.well_formed:
        return None
    return length if (length := cities.tour_length(answer.indices)) < math.inf else None
