"""The options that say how an input is read. They are flags, arguments and fields of `Input`."""

from typing import Any

DECIMAL_MARKS = ("point", "comma")
DISTANCES = ("rounded", "exact", "truncated")

# For each, the keyword arguments of `add_argument`.
READING_OPTIONS: dict[str, dict[str, Any]] = {
    "capacity": {"metavar": "C", "help": "of a knapsack or a vehicle; a table needs it"},
    "speed": {
        "type": float,
        "metavar": "KMH",
        "help": "of the vehicles, for a table with times of day or with times on the globe",
    },
    "columns": {"metavar": "A,B,...", "help": "what a table's columns hold, as in name,lat,lon"},
    "decimal": {"choices": DECIMAL_MARKS, "help": "the mark, if a table's numbers do not show it"},
    "encoding": {"metavar": "NAME", "help": "of text that is not Unicode, as in cp1251"},
    "distances": {
        "choices": DISTANCES,
        "help": "in place of the file's own rule; truncated keeps one decimal",
    },
}
