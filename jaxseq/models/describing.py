"""A policy or a problem as JSON: its class and its fields.

A field that is a number, text, a flag, None or a list is plain JSON. Any other is an object, with:

    class           a Flax module, dataclass or named tuple, which has `fields` of its own
    tuple, dict     the items, or the pairs
    array           up to 100,000 numbers, their `dtype`, and whether they were `numpy`'s or JAX's
    named           a function or class at the top of the user's file, or one of Flax's activations
    default         any other value that was the field's default
    unknown         anything else, such as a lambda, which cannot be rebuilt

Nothing here imports by name. A class is jaxseq's own, or comes with the code that the user gave.
"""

import dataclasses
import inspect
import json
import math
import re
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from jaxseq import metrics, networks, problems
from jaxseq._support.errors import InputError

Description = dict[str, Any]
_MOST_NUMBERS = 100_000  # In an array that is kept.
_ABSENT = object()


def built_in_class(name: str, *packages: ModuleType) -> type | None:
    """The class of that name that one of the packages exports; by default, any that has fields."""
    for package in packages or (networks, problems, metrics):
        if name in package.__all__ and _has_fields(found := getattr(package, name)):
            return found
    return None


def describe(part: Any) -> Description:
    """Of a class that is no dataclass, the fields are the attributes named like its arguments."""
    kind = type(part)
    built_in = built_in_class(kind.__name__) is kind
    fields = {k: _encoded(getattr(part, k, _ABSENT), x) for k, x in _defaults(kind).items()}
    home = {} if built_in else {"module": kind.__module__}
    return {"class": kind.__name__, "built_in": built_in, **home, "fields": fields}


def _has_fields(kind: Any) -> bool:
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"))


def _defaults(kind: type) -> dict[str, Any]:
    """Each field that is saved, and its default."""
    if not dataclasses.is_dataclass(kind):
        listed = inspect.signature(kind).parameters.values()
        named = (x for x in listed if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD))
        return {x.name: _ABSENT if x.default is x.empty else x.default for x in named}
    skipped = ("parent", "name") if issubclass(kind, nn.Module) else ()
    return {
        field.name: _ABSENT if field.default is dataclasses.MISSING else field.default
        for field in dataclasses.fields(kind)
        if field.init and field.metadata.get("saved", True) and field.name not in skipped
    }


def _encoded(value: Any, default: Any = _ABSENT) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if _has_fields(type(value)):
        return describe(value)
    if isinstance(value, list):
        return list(map(_encoded, value))
    if isinstance(value, tuple):
        return {"tuple": list(map(_encoded, value))}
    if isinstance(value, Mapping):
        return {"dict": [[_encoded(key), _encoded(item)] for key, item in value.items()]}
    if isinstance(value, np.ndarray | jax.Array) and value.size <= _MOST_NUMBERS and _plain(value):
        on_host = isinstance(value, np.ndarray)
        return {"array": value.tolist(), "dtype": value.dtype.name, "numpy": on_host}
    if value is _ABSENT:
        return {"unknown": "no attribute"}
    name = str(getattr(value, "__qualname__", ""))  # Of a function or a class.
    tag = "default" if value is default else "named" if name.isidentifier() else "unknown"
    return {tag: name or type(value).__name__}


def _plain(array: np.ndarray | jax.Array) -> bool:
    return str(array.dtype).startswith(("bool", "int", "uint", "float", "bfloat"))


def upgraded(saved: Description) -> Description:
    """Format 1 wrote a tuple as a list, and whatever JSON cannot hold as its `repr`."""

    def upgrade(value: Any) -> Any:
        if isinstance(value, list):
            return {"tuple": list(map(upgrade, value))}
        if isinstance(value, dict):
            return {"dict": [[key, upgrade(item)] for key, item in value.items()]}
        if isinstance(value, str) and re.fullmatch(r"<.*>|[\w.]+\(.*\)", value, re.DOTALL):
            return {"unknown": value}
        return value

    return saved | {"fields": {name: upgrade(x) for name, x in saved["fields"].items()}}


def rebuild(saved: Description, script: ModuleType | None, role: str) -> Any:
    """Undoes `describe`. `role` is "policy" or "problem", and `script` has the user's classes.

    Raises:
        InputError: for a class that is not at hand, or a field that was not kept.
        KeyError, TypeError, ValueError: if the description is damaged.
    """

    def instance(saved: Description, *packages: ModuleType) -> Any:
        name = saved["class"]
        if saved["built_in"]:
            if (kind := built_in_class(name, *packages)) is None:
                raise ValueError(f"this jaxseq has no such {role} as {name!r}")
            _check_plain_fields(kind, saved["fields"])
        elif script is None:
            raise InputError(
                f"the {role} needs the class {name!r}, which is not part of jaxseq; name its file "
                f'with --code FILE.py, or give load_model code="FILE.py" or {role}=...'
            )
        else:
            kind = _users_class(saved, script)
        defaults = _defaults(kind)
        fields = {
            key: decoded(value, f"{name}.{key}", defaults.get(key, _ABSENT))
            for key, value in saved["fields"].items()
        }
        try:
            return kind(**fields)
        except Exception as error:
            if saved["built_in"]:
                raise
            cause = str(error).partition("\n")[0]
            raise InputError(f"{name} cannot be built from its saved fields: {cause}") from error

    def decoded(value: Any, field: str, default: Any = _ABSENT) -> Any:
        match value:
            case list():
                return [decoded(item, field) for item in value]
            case {"class": _}:
                return instance(value)
            case {"tuple": items}:
                return tuple(decoded(items, field))
            case {"dict": pairs}:
                return dict(decoded(pairs, field))
            case {"array": numbers, "dtype": dtype, "numpy": on_host}:
                return (np if on_host else jax.numpy).array(numbers, dtype)
            case {"default": _} if default is not _ABSENT:
                return default
            case {"named": name} if script:
                for module in (script, nn.activation):
                    if getattr(found := getattr(module, name, None), "__qualname__", "") == name:
                        return found
        if isinstance(value, dict):
            raise InputError(
                f"the field {field} ({_shown(value)}) cannot be rebuilt; "
                f"build the {role} in Python, and pass it as load_model(..., {role}=...)"
            )
        return value

    return instance(saved, networks if role == "policy" else problems)


def _check_plain_fields(kind: type, fields: dict[str, Any]) -> None:
    declared = inspect.signature(kind).parameters
    for name, value in fields.items():
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError(f"{name} is not finite")
        if isinstance(value, str) and "str" not in str(declared[name].annotation):
            raise InputError(f"the model cannot be built as described: {name} must not be text")


def _users_class(saved: Description, script: ModuleType) -> type:
    """It is in the script, or else in the module that it came from, if that has been imported."""
    name = saved["class"]
    for module in (script, sys.modules.get(saved.get("module", ""))):
        kind = getattr(module, "__dict__", {}).get(name)
        # A damaged file must not get just any imported class called with its fields.
        fits = _has_fields(kind) or hasattr(kind, "step")
        if isinstance(kind, type) and fits and kind is not built_in_class(name):
            return kind
    raise InputError(f"{script.__file__} defines no class {name!r} at its top level")


def restored(policy: Any, saved: Description) -> Any:
    """A policy of the user's own class, with the saved plain values of fields left at default."""
    now, kind = describe(policy), type(policy)
    if now["built_in"] or now["class"] != saved["class"] or not dataclasses.is_dataclass(kind):
        return policy
    changes = {
        name: value
        for name, default in _defaults(kind).items()
        if not isinstance(value := saved["fields"].get(name, {}), dict | list)
        and value != now["fields"][name] == _encoded(default, default)
    }
    return dataclasses.replace(policy, **changes) if changes else policy


def without_sizes(problem: Description) -> Description:
    """A problem without the fields that only `generate` reads."""
    kept = {k: v for k, v in problem["fields"].items() if not k.endswith(("size", "capacity"))}
    return problem | {"fields": kept}


def differences(saved: Any, now: Any, where: str) -> Iterator[str]:
    """Words each difference between two descriptions, in the fields that both have kept."""
    saved, now = _items(saved), _items(now)
    match saved, now:
        case ({"unknown": _}, _) | (_, {"unknown": _}):
            pass
        case {"class": before}, {"class": after} if before == after:
            for name, value in saved["fields"].items():
                yield from differences(value, now["fields"].get(name, value), f"{where}.{name}")
        case list(), list() if len(saved) == len(now):
            for index, pair in enumerate(zip(saved, now, strict=True)):
                yield from differences(*pair, f"{where}[{index}]")
        case _ if json.dumps(saved) != json.dumps(now) and saved != now:
            yield f"{where} was {_shown(saved)} and is {_shown(now)}"


def _items(value: Any) -> Any:
    return value.get("tuple", value.get("dict", value)) if isinstance(value, dict) else value


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        value = next(iter(value.values()), "")
    return " ".join(str(value).split())[:40]
