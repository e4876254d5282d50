"""How a user asked for a model to be decoded: checked, and with the defaults filled in."""

import dataclasses
import math
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

from jaxseq._support.errors import InputError
from jaxseq.models.saving import Model
from jaxseq.names import SEARCHES
from jaxseq.problems import (
    CVRP,
    TSP,
    ConvexHull,
    Delaunay,
    Knapsack,
    Problem,
    SupervisedTSP,
    Text,
    WindowedTSP,
)
from jaxseq.search.rounds import check_selectable

DEFAULT_BEAM = 10
TRAINED_RATE, SCRATCH_RATE = 2e-4, 1e-3
MAX_SAMPLES = 10**9
_SAMPLING = ("sample", "active", "reconstruct")
# Each option: the searches that it belongs to, and its least and greatest value.
_OPTIONS: dict[str, tuple[Sequence[str], float, float]] = {
    "beam": (["beam"], 1, 1000),
    "samples": (_SAMPLING, 1, MAX_SAMPLES),
    "batch_size": (_SAMPLING, 1, 65_536),
    "temperature": (_SAMPLING, 0.001, 1000),
    "learning_rate": (["active"], 0, 1),
    "from_scratch": (["active"], 0, 1),
    "polish": (SEARCHES, 0, 1),
    "seconds": (SEARCHES, 0.001, 10**6),
    "seed": (SEARCHES, 0, 2**31 - 1),
}
_WHOLE = ("beam", "samples", "batch_size", "seed")


class Decoding(NamedTuple):
    """The options of `jaxseq.solve`, which describes them. None is for one that has no part here.

    `samples` and `batch_size` are also None where the size of the instances is to decide.
    """

    search: str
    beam: int
    constrained: bool
    samples: int | None = None
    batch_size: int | None = None
    temperature: float | None = None
    learning_rate: float | None = None
    from_scratch: bool | None = None
    seconds: float | None = None
    seed: int | None = None
    polish: bool | None = None


def problem_name(problem: Problem) -> str:
    """The name that the command line has for a model's problem."""
    match problem:
        case TSP() | SupervisedTSP() | WindowedTSP():
            return "tsp"
        case CVRP():
            return "cvrp"
        case Knapsack():
            return "knapsack"
        case ConvexHull():
            return "convex_hull"
        case Delaunay():
            return "delaunay"
        case Text():
            raise InputError("this model is for text; use jaxseq generate")
    raise InputError(f"the model was trained on {type(problem).__name__}, which has no solver here")


def always_well_formed(problem: Problem) -> bool:
    """Whether the problem's own mask makes every output a solution, as in Bello et al. (2016)."""
    return isinstance(problem, TSP | Knapsack | WindowedTSP | CVRP)


def choose_decoding(
    models: Sequence[Model],
    search: str | None = None,
    constrained: bool | None = None,
    thorough: bool = False,
    **options: Any,
) -> Decoding:
    """Checks what a user asked for, and fills in the rest as the problem's paper decodes.

    `options` are the other fields of `Decoding`. None stands for the default. With `thorough`, the
    default is reconstruction for a model that can do it.
    """
    problem = models[0].problem
    options |= {name: True if options.get(name) else None for name in ("from_scratch", "polish")}
    given = {name: value for name, value in options.items() if value is not None}
    search = search or _default_search(models, given, thorough)
    if search not in SEARCHES:
        raise InputError(f"search must be one of {', '.join(SEARCHES)}, not {search!r}")
    for name, value in given.items():
        check_option(name, value, search)
    if len(models) > 1 and search != "greedy":
        raise InputError(f"{len(models)} models go with greedy search, not with {search} search")
    if search == "reconstruct" and not isinstance(problem, WindowedTSP | Knapsack | CVRP):
        raise InputError("reconstruct needs a model of tsp_windowed, knapsack or cvrp")
    if given.get("polish") and problem_name(problem) != "tsp":
        raise InputError(f"polish is for tours, and this model is for {problem_name(problem)}")
    if constrained is False and always_well_formed(problem):
        raise InputError("this model was trained with wrong choices masked: it is constrained")
    if search in ("sample", "active") or len(models) > 1:
        constrained = constrained is not False
        if isinstance(problem, SupervisedTSP):
            problem = dataclasses.replace(problem, constrained=constrained)
        check_selectable(problem)

    defaults: dict[str, Any] = {"beam": DEFAULT_BEAM if search == "beam" else 1}
    if search in _SAMPLING:
        defaults["temperature"] = 1.0
    if search == "active":
        defaults["learning_rate"] = SCRATCH_RATE if given.get("from_scratch") else TRAINED_RATE
    if constrained is None:
        constrained = getattr(problem, "constrained", True)
    given |= {name: int(given[name]) for name in _WHOLE if name in given}
    return Decoding(search=search, constrained=bool(constrained), **defaults | given)


def _default_search(models: Sequence[Model], given: dict[str, Any], thorough: bool) -> str:
    """The first search that takes all the options, or failing that, the first one given."""
    if len(models) > 1:
        return "greedy"
    problem, usual = models[0].problem, ["beam", "sample", "active"]
    if always_well_formed(problem):
        usual = ["sample", "beam", "active"]
        if isinstance(problem, WindowedTSP | CVRP) or (thorough and isinstance(problem, Knapsack)):
            usual.insert(0, "reconstruct")
        # Greedy search has no use for more time.
        if "seconds" not in given and not (thorough and "reconstruct" in usual):
            usual.insert(0, "greedy")
    for name in given:
        usual = [search for search in usual if search in _OPTIONS[name][0]] or usual
    return usual[0]


def check_option(name: str, value: Any, search: str) -> None:
    """Raises `InputError` unless the option goes with this search and its value is in range."""
    searches, least, most = _OPTIONS[name]
    if search not in searches:
        raise InputError(f"{name} cannot go with {search} search, only {' or '.join(searches)}")
    if not isinstance(value, numbers.Real):
        raise InputError(f"{name} must be a number, not {value!r}")
    if not least <= float(value) <= most or (name in _WHOLE and value != math.floor(value)):
        kind = " and whole" if name in _WHOLE else ""
        raise InputError(f"{name} must be {least} to {most}{kind}, not {value}")


def check_instance_count(instances: int | None) -> None:
    """Raises `InputError` if `--instances` would leave nothing to evaluate."""
    if instances is not None and instances < 1:
        raise InputError(f"the number of instances must be at least 1, not {instances}")
