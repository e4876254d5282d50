"""The one place where files are read and written."""

from jaxseq.files.cities import Cities
from jaxseq.files.datasets import Dataset, read_dataset
from jaxseq.files.tsplib import read_tour, read_tsplib, write_tour

__all__ = ["Cities", "Dataset", "read_dataset", "read_tour", "read_tsplib", "write_tour"]
