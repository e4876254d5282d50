"""What a user asked of a search: checked, and with the defaults filled in."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jaxseq._support.errors import InputError, nearest
from jaxseq._support.search_flags import EFFICIENT, SEARCHES
from jaxseq.search.efficient import check_adaptable
from jaxseq.search.programs import MAX_BEAM
from jaxseq.search.rounds import check_selectable
from jaxseq.tasks.task import Codec, Task

DEFAULT_BEAM = 10
TRAINED_RATE, SCRATCH_RATE = 2e-4, 1e-3
_EFFICIENT_RATES = {"eas": 1e-2, "eas_layer": 3e-3}
MAX_SAMPLES = 10**9
TASK_OPTIONS = ("polish", "length_bonus", "size", "split", "capacity", "start")
_SAMPLING = ("sample", "active", "reconstruct", "improve", *EFFICIENT)
# Each option: the searches that it belongs to, and its least and greatest value.
_OPTIONS: dict[str, tuple[Sequence[str], float, float]] = {
    "beam": (["beam"], 1, MAX_BEAM),
    "length_bonus": (["beam"], -1000, 1000),
    "samples": ((*_SAMPLING, "multistart"), 1, MAX_SAMPLES),
    "batch_size": (_SAMPLING, 1, 65_536),
    "temperature": (_SAMPLING, 0.001, 1000),
    "learning_rate": (["active", *EFFICIENT], 0, 1),
    "from_scratch": (["active"], 0, 1),
    "polish": (SEARCHES, 0, 1),
    "seconds": (SEARCHES, 0.001, 10**6),
    "seed": (SEARCHES, 0, 2**31 - 1),
}
_WHOLE = ("beam", "samples", "batch_size", "seed")


class Options(NamedTuple):
    """The options of `jaxseq.solve`, which describes them. None is for one that has no part here.

    `samples` and `batch_size` are also None where the size of the instances is to decide.
    """

    search: str
    beam: int = 1
    constrained: bool = True
    samples: int | None = None
    batch_size: int | None = None
    temperature: float | None = None
    learning_rate: float | None = None
    from_scratch: bool | None = None
    length_bonus: float | None = None
    seconds: float | None = None
    seed: int | None = None
    polish: bool | None = None


def check_task_options(task: Task, asked: Mapping[str, Any]) -> None:
    """Refuses an option that only other tasks have a use for."""
    for name, value in asked.items():
        if (
            name in TASK_OPTIONS
            and name not in task.options
            and value is not None
            and value is not False
        ):
            raise InputError(f"{name.replace('_', ' ')} cannot go with the problem {task.name}")


def choose_options(
    task: Task, codec: Codec, models: int, asked: Mapping[str, Any], thorough: bool = False
) -> Options:
    """Checks what was asked, in which None stands for the default, and fills in the rest.

    With `thorough`, a model that can improve its first answer does so by default.
    """
    for name in asked.keys() - Options._fields:
        raise InputError(
            f"unknown option {name!r}; the nearest is {nearest(name, Options._fields)!r}"
        )
    check_task_options(task, asked)
    given = {name: value for name, value in asked.items() if value is not None}
    given = {
        k: v for k, v in given.items() if v or k not in ("from_scratch", "polish", "length_bonus")
    }
    search, wish = given.pop("search", None), given.pop("constrained", None)
    search = search or ("greedy" if models > 1 else _default_search(codec, given, thorough))
    if search not in SEARCHES:
        raise InputError(f"search must be one of {', '.join(SEARCHES)}, not {search!r}")
    for name, value in given.items():
        _check_option(name, value, search)
    if models > 1 and search != "greedy":
        raise InputError(f"{models} models go with greedy search, not with {search} search")
    if search == "reconstruct" and not codec.rebuilder:
        raise InputError("this model has no pieces to reconstruct", "use --search improve")
    if search not in ("greedy", "beam", "reconstruct") or models > 1:
        check_selectable(codec.constrained(wish := wish is not False)[0])
    if search in EFFICIENT:
        check_adaptable(codec.model.policy)

    defaults: dict[str, Any] = {"beam": DEFAULT_BEAM if search == "beam" else 1}
    if search in _SAMPLING and search != "improve":
        defaults["temperature"] = 1.0
    if search == "active":
        defaults["learning_rate"] = SCRATCH_RATE if given.get("from_scratch") else TRAINED_RATE
    if search in EFFICIENT:
        defaults["learning_rate"] = _EFFICIENT_RATES[search]
    if "length_bonus" in task.options:
        defaults["length_bonus"] = 0.0
    given |= {name: int(given[name]) for name in _WHOLE if name in given}
    return Options(search=search, constrained=codec.constrained(wish)[1], **defaults | given)


def _default_search(codec: Codec, given: Mapping[str, Any], thorough: bool) -> str:
    """The first search that takes all the options, or failing that, the first one given."""
    usual = list(codec.searches)
    if codec.rebuilder and codec.rebuilder.heuristic and not thorough:
        usual.remove("reconstruct")  # Its answer would not be the model's alone.
    improves = thorough and usual[0] in ("reconstruct", "improve")
    if codec.greedy_by_default and not improves and "seconds" not in given:
        usual.insert(0, "greedy")
    for name in given:
        usual = [search for search in usual if search in _OPTIONS[name][0]] or usual
    return usual[0]


def _check_option(name: str, value: Any, search: str) -> None:
    searches, least, most = _OPTIONS[name]
    if search not in searches:
        raise InputError(f"{name} cannot go with {search} search, only {' or '.join(searches)}")
    if not isinstance(value, numbers.Real):
        raise InputError(f"{name} must be a number, not {value!r}")
    if not least <= float(value) <= most or (name in _WHOLE and value != math.floor(value)):
        kind = " and whole" if name in _WHOLE else ""
        raise InputError(f"{name} must be {least} to {most}{kind}, not {value}")
