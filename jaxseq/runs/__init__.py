"""What an experiment script needs around the library: its flags, its config and its folder."""

from jaxseq.runs.config import check_choice, check_range, held_out_count
from jaxseq.runs.folder import (
    check_folder,
    ensemble_records,
    initial_params,
    model_saver,
    start_run,
)
from jaxseq.runs.optimizers import make_optimizer, make_schedule
from jaxseq.runs.script import run_script

__all__ = [
    "check_choice",
    "check_folder",
    "check_range",
    "ensemble_records",
    "held_out_count",
    "initial_params",
    "make_optimizer",
    "make_schedule",
    "model_saver",
    "run_script",
    "start_run",
]
