"""The searches of `solve` and `evaluate`, a record for each, and their options.

The command line reads this before it imports JAX, so functions are named here and imported later.
"""

import pkgutil
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

MAX_SAMPLES = 10**9


class Option(NamedTuple):
    """An argument of `solve` and `evaluate`, and its flag. `count` is how many numbers it takes."""

    help: str
    kind: type = bool
    placeholder: str | tuple[str, ...] = ""
    least: float = 0
    most: float = 1
    count: int | None = None  # type: ignore[assignment]


OPTIONS = {
    "seconds": Option(
        "stop about then, as Ctrl-C does, and give the best", float, "S", 0.001, 10**6
    ),
    "seed": Option("of sampling; solve also shuffles the input", int, "N", 0, 2**31 - 1),
    "beam": Option("the beam's width; default: 10", int, "N", 1, 1000),
    "length_bonus": Option(
        "added to a beam's log-probability at each step", float, "B", -1000, 1000
    ),
    "samples": Option(
        "solutions to draw, first choices, pieces or rounds", int, "K", 1, MAX_SAMPLES
    ),
    "batch_size": Option("solutions, pieces or lanes at once", int, "B", 1, 65_536),
    "temperature": Option("of the sampling; default: 1", float, "T", 0.001, 1000),
    "learning_rate": Option("of an active search", float, "R"),
    "heat": Option("of improvement, first and last", float, ("HOT", "COLD"), 1e-9, 1000, count=2),
    "from_scratch": Option("active search from fresh weights"),
    "polish": Option("then a classical local search, reported apart"),
}
OF_EVERY_SEARCH = ("seconds", "seed", "polish")


def _later(name: str) -> Callable[..., Any]:
    return lambda *arguments: pkgutil.resolve_name(f"jaxseq.solver.{name}")(*arguments)


class Search(NamedTuple):
    """A way to get solutions from a trained policy.

    Attributes:
        name: as `--search` has it.
        run: maps a `Job` to an iterator of `Answers`, each of which replaces those instances' last.
            It must have one for every instance soon, since it is not stopped before that.
        options: its own, with their defaults. None leaves the choice to `run`, and a function is
            given the options that were asked for.
        phrase: names it in a report, with `{}` for the number of candidates.
        unit: what its candidates are.
        check: is given the `Job` before it runs, and raises `InputError` if it does not apply.
        by_score: whether it chooses by the problem's score, which must then not read the answer.
        improves: whether it goes on from a first solution, which may be the user's.
        heuristic: maps the job to the classical rule that it starts from, if it does.
        credit: maps the job to words for the report, with `{}` for the kind of model.
        keeps_first: maps the job to whether `solve` may give the first answer, if that is better.
    """

    name: str
    run: Callable[[Any], Iterator[Any]]
    options: Mapping[str, Any]
    phrase: str
    unit: str = "candidates"
    check: Callable[[Any], None] = lambda job: None
    by_score: bool = True
    improves: bool = False
    heuristic: Callable[[Any], str | None] = lambda job: None
    credit: Callable[[Any], str] = lambda job: ""
    keeps_first: Callable[[Any], bool] = lambda job: True


_SAMPLING = {"samples": None, "batch_size": None, "temperature": 1.0}

GREEDY = Search("greedy", _later("decoders:greedy"), {}, "greedy search", by_score=False)
_SEARCHES = (
    GREEDY,
    Search(
        "beam",
        _later("decoders:beam"),
        {"beam": 10, "length_bonus": 0.0},
        "beam of {}",
        by_score=False,
        keeps_first=_later("decoders:keeps_best_beam"),
    ),
    Search("sample", _later("samplers:sample"), _SAMPLING, "best of {} samples"),
    Search(
        "active",
        _later("samplers:active"),
        _SAMPLING
        | {
            "learning_rate": lambda asked: 1e-3 if asked.get("from_scratch") else 2e-4,
            "from_scratch": None,
        },
        "active search with {} samples",
    ),
    Search(
        "reconstruct",
        _later("reconstruction:reconstruct"),
        _SAMPLING,
        "reconstruction of {} pieces",
        "pieces",
        check=_later("reconstruction:check"),
        by_score=False,  # The host measures each piece.
        improves=True,
        heuristic=lambda job: job.support.rebuilder.heuristic,
    ),
    Search(
        "improve",
        _later("improvement:improve"),
        _SAMPLING | {"temperature": None, "heat": None},
        "improvement for {} rounds",
        "rounds",
        check=_later("improvement:check"),
        credit=_later("local_search:credit"),
        improves=True,
    ),
    Search(
        "multistart",
        _later("decoders:multistart"),
        {"samples": None},
        "multistart with {} episodes",
    ),
    Search(
        "eas",
        _later("samplers:adapt_embeddings"),
        _SAMPLING | {"learning_rate": 1e-2},
        "efficient active search with {} samples",
        check=_later("samplers:check_adapters"),
    ),
    Search(
        "eas_layer",
        _later("samplers:adapt_layer"),
        _SAMPLING | {"learning_rate": 3e-3},
        "efficient active search of a layer with {} samples",
        check=_later("samplers:check_adapters"),
    ),
)
SEARCHES = {search.name: search for search in _SEARCHES}
