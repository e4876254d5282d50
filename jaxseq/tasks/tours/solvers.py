"""The classical solvers for tours."""

import functools
from collections.abc import Sequence

from jaxseq import reference
from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.reference.tour_solvers import MAX_EXACT_SIZE
from jaxseq.tasks.codec import Answer
from jaxseq.tasks.labelling import Labeller, labelled

_LABELLERS = (
    Labeller("exact", reference.optimal_tours, MAX_EXACT_SIZE),
    Labeller("lkh", reference.lkh_tours),
    Labeller("lkh_once", functools.partial(reference.lkh_tours, runs=1)),
    Labeller("ortools", reference.ortools_tours),
    Labeller("christofides", reference.christofides_tours),
    Labeller("nearest", reference.nearest_neighbour_tours),
    Labeller("random", reference.random_tours),
    Labeller("a1", reference.a1_tours),
    Labeller("a2", reference.a2_tours),
    Labeller("a3", reference.a3_tours),
)
TOUR_SOLVERS = {labeller.name: labeller for labeller in _LABELLERS}


def classical_tours(solver: str, instances: Sequence[Cities], cache: bool = True) -> list[Answer]:
    """The answers of one of `TOUR_SOLVERS`."""
    for cities in instances:
        if not cities.planar:  # A solver's best tour would not be the file's.
            raise InputError(
                f"{cities.name}: the classical solvers take no {cities.rule} distances"
            )
    points = [cities.plane() for cities in instances]
    return list(map(Answer, labelled(lambda _: TOUR_SOLVERS[solver], points, cache)))
