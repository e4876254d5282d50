"""Pointer networks and actor-critic sequence models in pure-functional JAX.

The names here use a trained model. The parts that build and train one are in the subpackages
`problems`, `networks`, `decoding`, `algorithms`, `search`, `training`, `rl`, `metrics`,
`reference`, `labels`, `files`, `plots`, `pretrained`, `runs` and `types`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from jaxseq._support.errors import InputError

if TYPE_CHECKING:
    from jaxseq.models.saving import Model, load_model, save_model
    from jaxseq.problems import check_problem
    from jaxseq.solver.compare import Comparison, compare
    from jaxseq.solver.evaluate import evaluate
    from jaxseq.solver.export import export_model
    from jaxseq.solver.results import Evaluation, Solution
    from jaxseq.solver.solve import solve

__all__ = [
    "Comparison",
    "Evaluation",
    "InputError",
    "Model",
    "Solution",
    "check_problem",
    "compare",
    "evaluate",
    "export_model",
    "load_model",
    "save_model",
    "solve",
]

# Loaded on first use, so that the command line can answer `--help` without importing JAX.
_HOMES = {
    "Model": "models.saving",
    "load_model": "models.saving",
    "save_model": "models.saving",
    "check_problem": "problems",
    "export_model": "solver.export",
    "Solution": "solver.results",
    "solve": "solver.solve",
    "Comparison": "solver.compare",
    "compare": "solver.compare",
    "Evaluation": "solver.results",
    "evaluate": "solver.evaluate",
}
_SUBPACKAGES = (
    "algorithms", "decoding", "files", "labels", "metrics", "networks", "plots", "pretrained",
    "problems", "reference", "rl", "runs", "search", "training", "types",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"jaxseq.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return importlib.import_module(f"jaxseq.{name}")
    raise AttributeError(f"module 'jaxseq' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
