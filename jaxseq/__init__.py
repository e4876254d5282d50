"""Pointer networks and actor-critic sequence models in pure-functional JAX.

The names here use a trained model. The parts that build and train one are in the subpackages
`problems`, `networks`, `decoding`, `algorithms`, `search`, `training`, `rl`, `metrics`,
`reference`, `labels`, `files`, `plots`, `pretrained`, `runs` and `types`.
"""

from typing import TYPE_CHECKING

from jaxseq._support.errors import InputError
from jaxseq._support.lazy import on_first_use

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
    "models.saving": "Model load_model save_model",
    "problems.checking": "check_problem",
    "solver.compare": "Comparison compare",
    "solver.evaluate": "evaluate",
    "solver.export": "export_model",
    "solver.results": "Evaluation Solution",
    "solver.solve": "solve",
}
_SUBPACKAGES = (
    "algorithms", "decoding", "files", "labels", "metrics", "networks", "plots", "pretrained",
    "problems", "reference", "rl", "runs", "search", "training", "types",
)  # fmt: skip
__getattr__, __dir__ = on_first_use(__name__, _HOMES | dict.fromkeys(_SUBPACKAGES, ""))
