"""A file or an array in, a checked solution out."""

import dataclasses
import os
import time
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxseq.errors import InputError
from jaxseq.files import Cities, read_tsplib
from jaxseq.files.disk import MAX_MAGNITUDE
from jaxseq.files.models import Model, load_model
from jaxseq.tours import greedy_tours


@dataclasses.dataclass(frozen=True)
class Solution:
    """What `solve` found.

    Attributes:
        problem: such as "tsp".
        size: the number of cities.
        solution: the tour, counted from 0 in the input's order, without its start repeated.
        objective: its length, in the input's own units and by its own distance rule.
        model: the model's folder, or for a loaded model, its policy's class.
        search: such as "greedy".
        seconds: spent on the search, with compilation.
    """

    problem: str
    size: int
    solution: list[int]
    objective: int | float
    model: str
    search: str
    seconds: float


def solve(
    instance: ArrayLike | str | Path | Cities,
    *,
    model: str | Path | Model,
    problem: str = "tsp",
    search: str = "greedy",
    seed: int | None = None,
) -> Solution:
    """Finds a tour with a trained model. Moving or scaling the cities does not change it.

    Args:
        instance: coordinates [n, 2], a TSPLIB file, or what `read_tsplib` made of one.
        model: a model's or a run's folder, or what `load_model` made of one.
        problem: "tsp".
        search: "greedy".
        seed: if given, the model reads the cities in a random order drawn from it, which may give
            another tour.

    Raises:
        InputError: if the instance or the model cannot be used.
    """
    if problem != "tsp":
        raise InputError(f"problem must be 'tsp', not {problem!r}")
    if search != "greedy":
        raise InputError(f"search must be 'greedy', not {search!r}")
    if seed is not None and seed < 0:
        raise InputError(f"seed must be at least 0, not {seed}")
    cities = _as_cities(instance)
    coordinates = cities.for_model()
    name = type(model.policy).__name__ if isinstance(model, Model) else str(model)
    model = model if isinstance(model, Model) else load_model(model)

    began = time.perf_counter()
    order = np.arange(cities.size)
    if seed is not None:
        order = np.random.default_rng(seed).permutation(order)
    tour = order[greedy_tours(model, [coordinates[order]])[0]]
    seconds = round(time.perf_counter() - began, 3)
    length = cities.tour_length(tour)
    return Solution(problem, cities.size, tour.tolist(), length, name, search, seconds)


def _as_cities(instance: ArrayLike | str | Path | Cities) -> Cities:
    if isinstance(instance, Cities):
        return instance
    if isinstance(instance, str | os.PathLike):
        return read_tsplib(instance)
    try:
        xy = np.asarray(instance, np.float64)
    except (TypeError, ValueError):
        raise InputError("the cities must be an array of numbers, of shape [n, 2]") from None
    if xy.ndim != 2 or xy.shape[1] != 2 or not len(xy):
        raise InputError(f"the cities must have shape [n, 2] with n > 0, not {list(xy.shape)}")
    usable = (np.abs(xy) <= MAX_MAGNITUDE).all(axis=1)
    if not usable.all():
        row = np.argmin(usable)
        raise InputError(f"city {row} is at {xy[row]}, which is not finite or is too far away")
    return Cities("the array", "EUCLIDEAN", xy)
