"""What a user asked of a search: checked, and with the defaults filled in."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxseq._support.errors import InputError, nearest
from jaxseq.solver.searches import GREEDY, OF_EVERY_SEARCH, OPTIONS, SEARCHES, Search
from jaxseq.tasks.codec import Support

_OFF_AT_ZERO = ("from_scratch", "polish", "length_bonus")


class Options(NamedTuple):
    """The options of `jaxseq.solve`, which describes them. None leaves the choice to the search."""

    beam: int = 1
    samples: int | None = None
    batch_size: int | None = None
    temperature: float | None = None
    learning_rate: float | None = None
    from_scratch: bool | None = None
    length_bonus: float | None = None
    heat: tuple[float, float] | None = None
    seconds: float | None = None
    seed: int | None = None
    polish: bool | None = None


class Wishes(NamedTuple):
    """What was asked for. `options` has only those that were given, each within its range."""

    search: Search | None
    constrained: bool | None
    options: Mapping[str, Any]


def read_wishes(search: str | None = None, constrained: bool | None = None, **asked: Any) -> Wishes:
    """Checks each by itself. None stands for the default."""
    for name in asked.keys() - OPTIONS.keys():
        known = [*OPTIONS, "search", "constrained"]
        raise InputError(f"unknown option {name!r}; the nearest is {nearest(name, known)!r}")
    if search and search not in SEARCHES:
        raise InputError(f"search must be one of {', '.join(SEARCHES)}, not {search!r}")
    given = {name: _checked(name, value) for name, value in asked.items() if value is not None}
    given = {name: x for name, x in given.items() if x or name not in _OFF_AT_ZERO}
    return Wishes(SEARCHES[search] if search else None, constrained, given)


def _checked(name: str, value: Any) -> Any:
    option = OPTIONS[name]
    if option.count and np.shape(value) != (option.count,):
        raise InputError(f"{name} must be {option.count} numbers, not {value!r}")
    for number in value if option.count else [value]:
        if not isinstance(number, numbers.Real):
            raise InputError(f"{name} must be a number, not {number!r}")
        whole = option.kind is int
        if not option.least <= float(number) <= option.most or (
            whole and number != math.floor(number)
        ):
            bounds = f"{option.least} to {option.most}{' and whole' * whole}"
            raise InputError(f"{name} must be {bounds}, not {number}")
    return tuple(map(option.kind, value)) if option.count else option.kind(value)


def usual_search(support: Support, wishes: Wishes, improving: bool, starts: bool) -> Search:
    """The model's first search that takes all the options, or failing that, the first one given.

    Args:
        improving: whether a model that can improve its first answer is to do so.
        starts: whether the search must go on from the user's answer.
    """
    usual = [SEARCHES[name] for name in support.searches]
    if starts:
        return next((search for search in usual if search.improves), GREEDY)
    if support.rebuilder and support.rebuilder.heuristic and not improving:
        usual = usual[1:]  # Its answer would not be the model's alone.
    goes_on = (improving and usual[0].improves) or "seconds" in wishes.options
    if support.greedy_first and not goes_on:
        usual.insert(0, GREEDY)
    for name in wishes.options:
        usual = [search for search in usual if name in search.options] or usual
    return usual[0]


def filled_options(search: Search, given: Mapping[str, Any]) -> Options:
    """With the search's defaults. An option that it has no use for is refused."""
    for name in given:
        if name not in (*search.options, *OF_EVERY_SEARCH):
            takers = " or ".join(x.name for x in SEARCHES.values() if name in x.options)
            raise InputError(f"{name} cannot go with {search.name} search, only {takers}")
    defaults = {name: x(given) if callable(x) else x for name, x in search.options.items()}
    return Options(**{**defaults, **given})
