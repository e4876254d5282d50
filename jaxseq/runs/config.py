"""What a config key is, and how its value is set from the command line and checked."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from jaxseq._support.errors import InputError, nearest

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a finite number"}
_MAX_INTEGER = 2**31 - 1


class Key(NamedTuple):
    """The one declaration of a config key.

    Attributes:
        default: its value, or a tuple of its values in the presets quick, cpu and paper.
        help: what it means, for `--help`.
        low: the least number that it may be.
        high: the greatest, or the name of the key that holds the greatest.
        choices: the texts that it may be.
        check: raises `InputError` if it does not go with the config's other keys.
    """

    default: Any
    help: str
    low: float = -math.inf
    high: float | str = math.inf
    choices: Sequence[str] = ()
    check: Callable[[ConfigDict], None] | None = None


class Config(ConfigDict):
    """A config that knows the declarations of its keys."""

    declared: Mapping[str, Key] = {}


def apply_overrides(config: ConfigDict, overrides: Mapping[str, str]) -> None:
    """Sets each key to its text, read as the type that the key has."""
    for key, text in overrides.items():
        if key not in config:
            raise InputError(f"unknown config key {key!r}; the nearest is {nearest(key, config)!r}")
        config[key] = _convert(key, text, config.get_type(key))


def _convert(key: str, text: str, kind: type) -> Any:
    if kind is str:
        return text
    if kind not in _KINDS:
        raise InputError(f"config key {key!r} cannot be set from the command line")
    try:
        number = _BOOLEANS[text.lower()] if kind is bool else float(text)
    except (KeyError, ValueError):
        number = math.nan
    if not math.isfinite(number) or kind(number) != number:
        raise InputError(f"config key {key!r} must be {_KINDS[kind]}, not {text!r}")
    if kind is int and abs(number) > _MAX_INTEGER:
        raise InputError(f"config key {key!r} is over the limit of {_MAX_INTEGER}")
    return kind(number)


def check_keys(config: ConfigDict, keys: Mapping[str, Key]) -> None:
    """Refuses a value that its declaration does not allow, and then those that do not agree."""
    for name, key in keys.items():
        if key.choices:
            check_choice(config, name, key.choices)
        elif not isinstance(_value(config, name), str):
            high = config[key.high] if isinstance(key.high, str) else key.high
            check_range(config, name, key.low, high)
    for key in keys.values():
        if key.check:
            key.check(config)


def _value(config: ConfigDict, key: str) -> Any:
    if key not in config:
        raise InputError(f"config key {key!r} is needed, and get_config does not set it")
    return config[key]


def check_range(config: ConfigDict, keys: str, low: float, high: float = math.inf) -> None:
    """Raises `InputError` unless `low <= value <= high` for each of the space-separated keys."""
    for key in keys.split():
        if not low <= _value(config, key) <= high:
            bound = f"at least {low}" if config[key] < low else f"at most {high}"
            raise InputError(f"config key {key!r} must be {bound}, not {config[key]}")


def check_choice(config: ConfigDict, key: str, choices: Sequence[str]) -> None:
    """Raises `InputError` unless the key's value is one of `choices`."""
    if _value(config, key) not in choices:
        listed = ", ".join(choices)
        raise InputError(f"config key {key!r} must be one of {listed}, not {config[key]!r}")
