"""A file or an array in, a checked solution out."""

import dataclasses
import os
import time
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxseq import reference
from jaxseq.answers import Answer, choose_decoding, decode, problem_name
from jaxseq.errors import InputError
from jaxseq.files import Cities, read_points
from jaxseq.files.disk import MAX_MAGNITUDE
from jaxseq.files.models import Model, load_model
from jaxseq.judging import judge
from jaxseq.metrics import is_simple, polygon_area
from jaxseq.reference.geometry import rescaled


@dataclasses.dataclass(frozen=True)
class Solution:
    """What `solve` found.

    Attributes:
        problem: "tsp", "convex_hull" or "delaunay".
        size: the number of points.
        solution: the model's answer, counted from 0 in the input's order: a tour or the hull's
            corners, without the start repeated, or a list of triangles.
        objective: a tour's length by the input's own distance rule, or the area of the hull or of
            the triangles. None if the output is ill-formed, or a hull that crosses itself.
        model: the model's folder, or for a loaded model, its policy's class.
        search: "greedy" or "beam".
        seconds: spent on the search, with compilation.
        exact: whether a hull or a triangulation is the true one. None for a tour.
    """

    problem: str
    size: int
    solution: list[int] | list[list[int]]
    objective: int | float | None
    model: str
    search: str
    seconds: float
    exact: bool | None


def solve(
    instance: ArrayLike | str | Path | Cities,
    *,
    model: str | Path | Model,
    problem: str | None = None,
    search: str | None = None,
    beam: int | None = None,
    constrained: bool | None = None,
    seed: int | None = None,
) -> Solution:
    """Solves one instance with a trained model. Moving or scaling it does not change the answer.

    Args:
        instance: coordinates [n, 2], a file for `read_points`, or what that made of one.
        model: a model's or a run's folder, or what `load_model` made of one.
        problem: "tsp", "convex_hull" or "delaunay"; by default, the model's.
        search: "greedy" or "beam"; by default, that of the model's paper.
        beam: the beam's width; by default, 10.
        constrained: allow only well-formed output; by default, as in the model's paper.
        seed: if given, the model reads the points in a random order drawn from it, which may give
            another answer.

    Raises:
        InputError: if the instance or the model cannot be used.
    """
    if seed is not None and seed < 0:
        raise InputError(f"seed must be at least 0, not {seed}")
    cities = _as_cities(instance)
    name = type(model.policy).__name__ if isinstance(model, Model) else str(model)
    model = model if isinstance(model, Model) else load_model(model)
    if problem not in (None, trained := problem_name(model.problem)):
        raise InputError(f"{name}: this model is for the problem {trained}, not {problem}")
    decoding = choose_decoding(model.problem, search, beam, constrained)
    cities.check_fits(trained)
    coordinates, order = cities.for_model(), np.arange(cities.size)
    if seed is not None:
        order = np.random.default_rng(seed).permutation(order)

    began = time.perf_counter()
    [answer] = decode(model, [coordinates[order]], decoding)
    seconds = round(time.perf_counter() - began, 3)
    answer = answer._replace(indices=order[answer.indices])
    verdict = judge(trained, cities, answer, true_answer(trained, cities))
    return Solution(
        problem=trained,
        size=cities.size,
        solution=answer.indices.tolist(),
        objective=verdict["length"] if trained == "tsp" else _area(cities.plane(), answer),
        model=name,
        search=decoding.search,
        seconds=seconds,
        exact=verdict.get("exact"),
    )


def true_answer(problem: str, cities: Cities) -> np.ndarray | None:
    """Qhull's hull or triangles, to check the model's against; None for a tour."""
    if problem == "tsp":
        return None
    return (reference.delaunay if problem == "delaunay" else reference.convex_hull)(cities.plane())


def _area(xy: np.ndarray, answer: Answer) -> float | None:
    corners = xy[answer.indices]
    if not answer.well_formed:
        return None
    if corners.ndim == 3:
        return sum(map(polygon_area, corners))
    return polygon_area(corners) if is_simple(rescaled(corners)) else None


def _as_cities(instance: ArrayLike | str | Path | Cities) -> Cities:
    if isinstance(instance, Cities):
        return instance
    if isinstance(instance, str | os.PathLike):
        return read_points(instance)
    try:
        xy = np.asarray(instance, np.float64)
    except (TypeError, ValueError):
        raise InputError("the points must be an array of numbers, of shape [n, 2]") from None
    if xy.ndim != 2 or xy.shape[1] != 2 or not len(xy):
        raise InputError(f"the points must have shape [n, 2] with n > 0, not {list(xy.shape)}")
    usable = (np.abs(xy) <= MAX_MAGNITUDE).all(axis=1)
    if not usable.all():
        row = np.argmin(usable)
        raise InputError(f"point {row} is at {xy[row]}, which is not finite or is too far away")
    return Cities("the array", "EUCLIDEAN", xy)
