"""File formats, and the one place where files are read and written."""

from jaxseq.files.cities import Cities
from jaxseq.files.corpora import Splits, read_splits
from jaxseq.files.graphs import read_graph
from jaxseq.files.points import read_points
from jaxseq.files.tables.any_table import read_columns
from jaxseq.files.tsplib import read_tour, read_tsplib, write_tour
from jaxseq.files.vocabulary import TextTask, Vocabulary, load_text_task, normalised, save_text_task

__all__ = [
    "Cities",
    "Splits",
    "TextTask",
    "Vocabulary",
    "load_text_task",
    "normalised",
    "read_columns",
    "read_graph",
    "read_points",
    "read_splits",
    "read_tour",
    "read_tsplib",
    "save_text_task",
    "write_tour",
]
