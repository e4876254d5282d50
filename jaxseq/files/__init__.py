"""The one place where files are read and written."""

from jaxseq.files.cities import Cities
from jaxseq.files.datasets import Dataset, read_dataset, write_dataset
from jaxseq.files.inventory import Inventory
from jaxseq.files.knapsacks import read_knapsacks, write_packings
from jaxseq.files.points import read_points
from jaxseq.files.tsplib import read_tour, read_tsplib, write_tour

__all__ = [
    "Cities",
    "Dataset",
    "Inventory",
    "read_dataset",
    "read_knapsacks",
    "read_points",
    "read_tour",
    "read_tsplib",
    "write_dataset",
    "write_packings",
    "write_tour",
]
