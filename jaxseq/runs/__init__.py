"""What an experiment script needs around the library: its flags, its config and its folder."""

from jaxseq._support.hosts import is_first_host, wait_for_all
from jaxseq.runs.config import check_choice, check_range, held_out_count
from jaxseq.runs.folder import check_folder, first_weights, model_saver, start_run
from jaxseq.runs.optimizers import make_optimizer
from jaxseq.runs.phases import (
    check_shared,
    draw_curves,
    first_phase,
    fit_phase,
    last_phase,
    shared_config,
    training_policy,
)
from jaxseq.runs.script import run_script

__all__ = [
    "check_choice",
    "check_folder",
    "check_range",
    "check_shared",
    "draw_curves",
    "first_phase",
    "first_weights",
    "fit_phase",
    "held_out_count",
    "is_first_host",
    "last_phase",
    "make_optimizer",
    "model_saver",
    "run_script",
    "shared_config",
    "start_run",
    "training_policy",
    "wait_for_all",
]
