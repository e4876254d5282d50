"""The options of a search, as flags. They are also arguments of `solve` and `evaluate`."""

import argparse
from typing import Any

EFFICIENT = ("eas", "eas_layer")
SEARCHES = (
    "greedy",
    "beam",
    "sample",
    "active",
    "reconstruct",
    "improve",
    "multistart",
    *EFFICIENT,
)


def _number(kind: type, placeholder: str, text: str) -> dict[str, Any]:
    return {"type": kind, "metavar": placeholder, "help": text}


# For each, the keyword arguments of `add_argument`.
SEARCH_OPTIONS: dict[str, dict[str, Any]] = {
    "search": {"choices": SEARCHES, "help": "default: the model's usual one"},
    "seconds": _number(float, "S", "stop the search about then, as Ctrl-C does, and give its best"),
    "seed": _number(int, "N", "of sampling; solve also shows the input in a random order"),
    "beam": _number(int, "N", "the beam's width; default: 10"),
    "samples": _number(int, "K", "solutions to draw, first choices, pieces or rounds"),
    "batch_size": _number(int, "B", "solutions, pieces or lanes at once; default: see the manual"),
    "temperature": _number(float, "T", "of the sampling; default: 1"),
    "learning_rate": _number(float, "R", "of an active search; default: see the manual"),
    "from_scratch": {"action": "store_true", "help": "active search from fresh weights"},
    "polish": {"action": "store_true", "help": "then 2-opt and Or-opt, reported apart"},
    "constrained": {
        "action": argparse.BooleanOptionalAction,
        "help": "allow only well-formed output; default: as in the model's paper",
    },
}
