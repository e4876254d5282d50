"""A package's names, each imported on first use, so that a command loads only what it needs."""

import importlib
import sys
from collections.abc import Callable, Mapping
from typing import Any


def on_first_use(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The package's `__getattr__` and `__dir__`.

    `homes` maps each of its modules to the names that it exports, with spaces between them. One
    with no names is exported itself. A first dot leads to the package above.
    """
    home_of = {name: home for home, names in homes.items() for name in names.split() or [home]}

    def find(name: str) -> Any:
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        home = home_of[name]
        module = importlib.import_module(f".{home}", package)
        return getattr(module, name) if homes[home] else module

    return find, lambda: sorted({*home_of, *sys.modules[package].__all__})
