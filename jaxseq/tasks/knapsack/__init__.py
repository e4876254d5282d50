"""The 0/1 knapsack."""

from jaxseq.tasks.knapsack.instance import Inventory
from jaxseq.tasks.knapsack.reading import read_knapsacks

__all__ = ["Inventory", "read_knapsacks"]
