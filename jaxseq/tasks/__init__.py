"""The kinds of instance that a user can pose, each in a folder of its own.

`TASKS` is the only list of them. The command line reads it before it imports JAX.
"""

import pkgutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

from jaxseq._support.errors import InputError

if TYPE_CHECKING:
    from jaxseq.tasks.task import Task

# In the order in which they are asked whether they recognise a file. Tours take any that is left.
TASKS = {
    "cvrp": "routes.task:Routes",
    "knapsack": "knapsack.task:Knapsacks",
    "jobshop": "shops.task:JobShops",
    "tsp": "tours.task:Tours",
    "convex_hull": "geometry.hulls:Hulls",
    "delaunay": "geometry.triangulations:Triangulations",
    "text": "text.task:Texts",
}
# The fields of a `Solution` that only some tasks fill in. For the others they are None.
DETAILS = ("exact", "model_share", "loads", "arrivals")


def named(name: str) -> "Task":
    """The task that `--problem` calls so."""
    if name not in TASKS:
        raise InputError(f"problem must be one of {', '.join(TASKS)}, not {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{TASKS[name]}")()


def every() -> Iterator["Task"]:
    """In the order of the table. Each is imported when its turn comes."""
    return map(named, TASKS)
