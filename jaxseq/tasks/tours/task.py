"""The task `tsp`."""

import functools
import importlib.util
import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxseq.files.cities import Cities
from jaxseq.files.inputs import Input
from jaxseq.files.starts import read_start
from jaxseq.files.stops import check_on_globe, stop_rows, write_geojson
from jaxseq.files.tsplib import write_tour
from jaxseq.models.saving import Model
from jaxseq.networks import NearestNeighbour
from jaxseq.problems import WindowedTSP
from jaxseq.tasks.codec import Answer
from jaxseq.tasks.measure import Measure, TestSet, Truths
from jaxseq.tasks.points import Look, PointTask, point_layouts
from jaxseq.tasks.routes.costs import RULE
from jaxseq.tasks.statistics import Row
from jaxseq.tasks.task import DefaultModel, Layout, Report
from jaxseq.tasks.tours.codecs import PROBLEMS, greedy_tours
from jaxseq.tasks.tours.polish import polished
from jaxseq.tasks.tours.solvers import TOUR_SOLVERS, classical_tours

_NOT_OF_IMPROVEMENT = ("beam", "length_bonus", "learning_rate", "from_scratch")
_OF_RECONSTRUCTION = (*_NOT_OF_IMPROVEMENT, "samples", "batch_size", "temperature")
# The windowed model needs a map, and on one it does as well as the rule or better at most sizes.
_DEFAULT_MODELS = (
    DefaultModel(RULE, lambda x: x.matrix is not None, ["improve"], _NOT_OF_IMPROVEMENT),
    DefaultModel(RULE, lambda x: 50 < x.size <= 150, ["improve"], _OF_RECONSTRUCTION),
    DefaultModel(
        "tsp", searches=("greedy", "beam", "sample", "active", "reconstruct"), unless=["heat"]
    ),
    DefaultModel(RULE, searches=["improve"]),
    DefaultModel("tsp_attention"),
)


class _Lengths(Measure):
    def truths(self, tests: TestSet) -> tuple[str | None, Truths]:
        """The file's tours, or else the best solver's for as many as take a few seconds."""
        size = max(cities.size for cities in tests.instances)
        # The solvers measure straight lines, so they are no reference under TSPLIB's other rules.
        straight = all(x.rule in ("EUCLIDEAN", "EXACT_2D", "EUC_2D") for x in tests.instances)
        if any(tests.labels) or size > 200 or not straight:
            return super().truths(tests)
        if size > 20 and not importlib.util.find_spec("elkai"):
            note = "no gap: above 20 cities it needs pip install 'jaxseq[lkh]'"
            logging.getLogger(__name__).warning(note)
            return None, []
        solver = "exact" if size <= 20 else "lkh"
        first = tests.instances[: None if size <= 10 else min(100, 4000 // size)]
        return solver, classical_tours(solver, first)


def _rows(cities: Cities, tour: Any) -> list[dict[str, Any]]:
    legs = cities.distances(np.array(tour), np.roll(tour, -1))
    return stop_rows(cities, tour, distance_to_next=legs if cities.size > 1 else [0])


class Tours(PointTask):
    """Visit every city once, by the shortest round trip under the instance's own distances."""

    name, measure = "tsp", _Lengths("length", -1)
    problems, default_models, labellers = PROBLEMS, _DEFAULT_MODELS, TOUR_SOLVERS
    solvers = {name: functools.partial(classical_tours, name) for name in TOUR_SOLVERS}
    layouts = {
        ".tour": Layout(lambda to, xs, ys: write_tour(to, xs[0], ys[0]), published=".opt.tour"),
        **point_layouts(_rows, closed=True),
        ".geojson": Layout(
            lambda to, xs, ys: write_geojson(to, [_rows(xs[0], ys[0])]), check_on_globe
        ),
    }
    look, wanted = Look(ringed=True, truth="reference"), "a tour of cities"

    def recognises(self, source: Input) -> bool:
        return True

    def is_label(self, cities: Cities, label: np.ndarray) -> bool:
        return len(set(label.tolist())) == len(label) == cities.size

    def judge(self, instance: Cities, answer: Answer, truth: Answer | None) -> Row:
        return {"length": _length(instance, answer), "reference": _length(instance, truth)}

    def report(self, instance: Cities, answer: Answer) -> Report:
        length, fault = _length(instance, answer), None
        if answer.well_formed and (road := instance.forbidden_road(answer.indices)):
            ends = " to ".join(f"city {instance.label(city)}" for city in road)
            fault = f"the tour takes the forbidden road from {ends}"
        verdict = ("no tour" if length is None else f"length {length}") + f" ({instance.rule})"
        if length is not None and instance.rule == "SPHERE":
            verdict = f"length {length:.3f} km"
        description = f"{instance.size} cities, {verdict}"
        return Report(answer.indices.tolist(), length, description, "tour", fault=fault)

    def read_start(self, path: Path, instance: Cities) -> Answer:
        return Answer(read_start(path, instance))

    def polish(self, instance: Cities, answer: Answer, stopped: Callable[[], bool]) -> Answer:
        """2-opt and Or-opt. What is no tour stays as it is."""
        if not answer.well_formed:
            return answer
        return answer._replace(indices=polished(instance, answer.indices, stopped))

    def unlearned(self, instances: Sequence[Cities]) -> list[Answer]:
        """Nearest-neighbour tours, at any size, on the map that a model is shown."""
        model = Model(NearestNeighbour(), {}, WindowedTSP())
        return list(map(Answer, greedy_tours(model, instances)))


def _length(cities: Cities, answer: Answer | None) -> int | float | None:
    """None for what is no tour, or takes a forbidden road."""
    if answer is None or not answer.well_formed:
        return None
    return length if (length := cities.tour_length(answer.indices)) < math.inf else None
