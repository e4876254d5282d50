"""Which optional members a user's problem or policy has."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any


def has_method(part: object, declared: Callable[..., Any]) -> bool:
    """Whether a problem or a policy has a method of a protocol, and it takes the same arguments."""
    try:
        inspect.signature(getattr(part, declared.__name__)).bind(*arguments_of(declared))
    except (AttributeError, TypeError, ValueError):
        return False
    return True


def arguments_of(method: Callable[..., Any]) -> list[str]:
    """Their names, without `self`."""
    return list(inspect.signature(method).parameters)[1:]


def is_not_outdated(kind: type, member: str, by: Sequence[str]) -> bool:
    """Whether a class has a member, and no later subclass has replaced any of those methods."""
    owners = (x for x in map(vars, kind.__mro__) if not x.keys().isdisjoint((member, *by)))
    return member in next(owners, ())
