"""The optional members through which `solve` and `evaluate` serve a problem of your own."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from jax import Array

from jaxseq.problems.problem import Problem
from jaxseq.types import PyTree


class ProblemWithCost(Problem, Protocol):
    """A problem whose score is minus a cost. The commands then print and write the cost."""

    @property
    def cost_name(self) -> str:
        """What the cost is called, such as "makespan"."""


class ProblemWithConstraint(Problem, Protocol):
    """A dataclass whose mask can be switched off, as `--no-constrained` asks."""

    @property
    def constrained(self) -> bool:
        """A field: whether `observe` allows only well-formed output."""


class ProblemWithStates(Problem, Protocol):
    """A problem with a `ruin` that takes `--start`, though its `solution` is not its actions."""

    def state_of(self, instance: Any, solution: Array) -> PyTree:
        """Undoes `solution`: the final state that holds it."""


class Named(NamedTuple):
    """An instance from `read`, with the file's name for each action. `solve` answers in those."""

    instance: PyTree
    names: Sequence[str]


class ProblemWithReader(Problem, Protocol):
    """A problem whose instances come in files. Without this, a file is a `.npz` of their arrays."""

    def read(self, path: Path) -> PyTree:
        """One instance, which may be `Named`. Bad input is an `InputError`.

        `files.read_columns` helps with a table, and `files.read_graph` reads a graph.
        """


class ProblemWithDrawing(Problem, Protocol):
    """A problem whose answers can be drawn."""

    def draw(self, axes: Any, instance: Any, solution: Any) -> None:
        """Draws on plain axes of Matplotlib. The instance and the solution hold NumPy arrays."""


class ProblemWithRules(Problem, Protocol):
    """A problem with unlearned rules, which `evaluate` can set beside a model as baselines."""

    def rules(self) -> Mapping[str, Callable[[Any, Any], Array]]:
        """By name, functions of (instance, state). The allowed action rated highest wins."""
