"""The one place where files are read and written."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxseq.files.any_table import read_columns
from jaxseq.files.cities import Cities
from jaxseq.files.corpora import Splits, read_splits
from jaxseq.files.datasets import Dataset
from jaxseq.files.points import read_points
from jaxseq.files.tsplib import read_tour, read_tsplib, write_tour
from jaxseq.files.vocabulary import TextTask, Vocabulary, load_text_task, normalised, save_text_task

if TYPE_CHECKING:
    from jaxseq.tasks.datasets import read_dataset, write_dataset
    from jaxseq.tasks.knapsack.instance import Inventory
    from jaxseq.tasks.knapsack.reading import read_knapsacks
    from jaxseq.tasks.routes.instance import Customers
    from jaxseq.tasks.routes.reading import read_cvrplib, read_routings, write_routes

__all__ = [
    "Cities",
    "Customers",
    "Dataset",
    "Inventory",
    "Splits",
    "TextTask",
    "Vocabulary",
    "load_text_task",
    "normalised",
    "read_columns",
    "read_cvrplib",
    "read_dataset",
    "read_knapsacks",
    "read_points",
    "read_routings",
    "read_splits",
    "read_tour",
    "read_tsplib",
    "save_text_task",
    "write_dataset",
    "write_routes",
    "write_tour",
]

# These belong to one task and live in its folder, which builds on this package.
_HOMES = {
    "read_dataset": "jaxseq.tasks.datasets",
    "write_dataset": "jaxseq.tasks.datasets",
    "Customers": "jaxseq.tasks.routes.instance",
    "read_cvrplib": "jaxseq.tasks.routes.reading",
    "read_routings": "jaxseq.tasks.routes.reading",
    "write_routes": "jaxseq.tasks.routes.reading",
    "Inventory": "jaxseq.tasks.knapsack.instance",
    "read_knapsacks": "jaxseq.tasks.knapsack.reading",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
