"""The optional members through which `solve` and `evaluate` serve a problem of your own."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

from jax import Array

from jaxseq.problems.problem import Problem
from jaxseq.types import PyTree


class ProblemWithSize(Problem, Protocol):
    """A dataclass whose test set can be drawn at another size, as `evaluate --size` asks."""

    @property
    def size(self) -> int:
        """A field: how large an instance `generate` draws."""


class ProblemWithReader(Problem, Protocol):
    """A problem whose instances come in files. Without this, a file is a `.npz` of their arrays."""

    def read(self, path: Path) -> PyTree:
        """One instance. `files.read_columns` helps with a table. Bad input is an `InputError`."""


class ProblemWithDrawing(Problem, Protocol):
    """A problem whose answers can be drawn."""

    def draw(self, axes: Any, instance: Any, solution: Any) -> None:
        """Draws on Matplotlib's axes. The instance and the solution hold NumPy arrays."""


class ProblemWithRules(Problem, Protocol):
    """A problem with unlearned rules, which `evaluate` can set beside a model as baselines."""

    def rules(self) -> Mapping[str, Callable[[Any, Any], Array]]:
        """By name, functions of (instance, state). The allowed action rated highest wins."""
