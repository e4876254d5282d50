"""Between instances on the host and a model on the device."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq._support.trees import stack
from jaxseq.files import Cities, Customers
from jaxseq.files.kinds import Posed
from jaxseq.metrics.triangles import most_triangles
from jaxseq.models.saving import Model
from jaxseq.networks import Seq2SeqLSTM
from jaxseq.problems import CVRP, ConvexHull, Delaunay, SupervisedTSP, WindowedTSP
from jaxseq.programs import BuiltInProblem, Program
from jaxseq.reconstruction.rounds import reconstruct
from jaxseq.reference.geometry import first_copies
from jaxseq.searching import Instance, Output, search_all
from jaxseq.settings import Decoding, always_well_formed, problem_name
from jaxseq.tasks.tours.polish import polished


class Answer(NamedTuple):
    """A model's output for one instance. Nothing is added to it or corrected.

    Attributes:
        indices: counted from 0. A tour or a hull [k] without its start repeated, packed items [k],
            vehicles' stops [k] or triangles [k, 3]. Empty if the output never ended.
        well_formed: whether it has the form of an answer, be it right or wrong.
        candidates: how many the search chose it from; 0 if greedy search is standing in for it.
    """

    indices: np.ndarray
    well_formed: bool
    candidates: int = 1


def in_pieces(models: Sequence[Model], decoding: Decoding) -> bool:
    """Whether the search is one for `rebuilt`, and not for `decode`."""
    windowed = len(models) == 1 and isinstance(models[0].problem, WindowedTSP)
    return decoding.search == "reconstruct" or (windowed and decoding.search == "greedy")


def rebuilt(model: Model, instances: Sequence[Posed], decoding: Decoding) -> list[list[Answer]]:
    """Like `decode`, for the searches that measure an instance by its own rule as they go."""
    greedy = decoding.search == "greedy"
    return [[Answer(x, True, n + greedy)] for x, n in reconstruct(model, instances, decoding)]


def polish(instance: Posed, answer: Answer) -> Answer:
    """A tour after 2-opt and Or-opt. What is no tour stays as it is."""
    assert isinstance(instance, Cities)
    if not answer.well_formed:
        return answer
    return answer._replace(indices=polished(instance, answer.indices))


def decode(
    models: Sequence[Model], instances: Sequence[Instance], decoding: Decoding
) -> list[list[Answer]]:
    """Each instance's answer, last in a list. A search that may be stopped lists greedy's first."""
    policy, params, problem = models[0]
    name = problem_name(problem)
    assert isinstance(problem, BuiltInProblem)
    if isinstance(problem, ConvexHull | Delaunay | SupervisedTSP):
        problem = dataclasses.replace(problem, constrained=decoding.constrained)
    shown = [np.arange(len(x) if isinstance(x, np.ndarray) else x.size) for x in instances]
    if isinstance(problem, CVRP):
        shown = [x.depot_first() for x in instances if isinstance(x, Customers)]
    elif isinstance(policy, Seq2SeqLSTM):
        fits = policy.positions - (not always_well_formed(problem))
        if other := set(map(len, shown)) - {fits}:
            raise InputError(f"this baseline model takes exactly {fits} points, not {min(other)}")
    elif name in ("convex_hull", "delaunay"):  # No model has seen a point twice.
        shown = [first_copies(np.asarray(xy)) for xy in instances]
        instances = [np.asarray(xy)[rows] for xy, rows in zip(instances, shown, strict=True)]

    search, width = decoding.search, decoding.beam
    if len(models) > 1:
        search, width, params = "ensemble", len(models), stack([model.params for model in models])
    temperature, rate = decoding.temperature or 1.0, decoding.learning_rate or 0.0
    program = Program(policy, problem, search, width, None, temperature, rate)

    def as_answer(output: Output, rows: np.ndarray) -> Answer:
        if always_well_formed(problem):
            if output.indices is None:
                raise InputError("the search diverged; try a lower learning_rate")
            found = output.indices // 2 if isinstance(problem, WindowedTSP) else output.indices
            return Answer(rows[found[found < len(rows)]], True, output.candidates)
        indices, well_formed, _ = parse_output(name, output.indices, len(rows))
        return Answer(rows[indices], well_formed, output.candidates)

    found = zip(search_all(program, params, instances, decoding), shown, strict=True)
    return [[as_answer(output, rows) for output in outputs] for outputs, rows in found]


def parse_output(problem: str, output: np.ndarray | None, size: int) -> Answer:
    """Reads the points chosen before the end token, or None if that never came."""
    longest = 3 * most_triangles(size) if problem == "delaunay" else size + 1
    if output is None or len(output) > longest:  # Only padding gave it the room to end.
        output = np.zeros(0, int)
    if problem == "delaunay":
        triangles = np.sort(output[: len(output) // 3 * 3].reshape(-1, 3), axis=1)
        whole = 0 < triangles.size == len(output) and np.diff(triangles).all()
        return Answer(triangles, bool(whole))
    closed = len(output) > 1 and output[0] == output[-1]
    cycle = output[:-1] if closed else output
    fewest = size if problem == "tsp" else 3
    return Answer(cycle, bool(closed and len(set(cycle.tolist())) == len(cycle) >= fewest))
