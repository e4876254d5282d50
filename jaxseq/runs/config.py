"""Overrides of a config from the command line, and checks of its values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ml_collections import ConfigDict

from jaxseq._support.errors import InputError, nearest

VALIDATION_SEED = 2**31
"""For generated validation instances. It is above any `seed` that a flag can set."""

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a finite number"}
_MAX_INTEGER = 2**31 - 1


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


def held_out_count(config: ConfigDict, instances: int) -> int:
    """How many instances of `data` are kept for validation: a tenth, up to `validation_size`."""
    if instances < 2:
        raise InputError(f"{config.data}: training needs 2 instances or more, and this holds 1")
    return min(config.validation_size, max(1, instances // 10))
