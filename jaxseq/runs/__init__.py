"""What an experiment script needs around the library: its flags, its config and its folder."""

from jaxseq._support.hosts import is_first_host, wait_for_all
from jaxseq.runs.config import VALIDATION_SEED, check_choice, check_range, held_out_count
from jaxseq.runs.folder import check_folder, first_weights, model_saver, start_run
from jaxseq.runs.optimizers import make_optimizer
from jaxseq.runs.phases import (
    check_shared,
    draw_curves,
    first_phase,
    fit_phase,
    is_sweep,
    last_phase,
    shared_config,
    training_policy,
)
from jaxseq.runs.script import run_script
from jaxseq.runs.text import load_critic, save_critic, text_model_saver, with_saved_vocabularies
from jaxseq.tasks.text.task import text_validation

__all__ = [
    "VALIDATION_SEED",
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
    "is_sweep",
    "last_phase",
    "load_critic",
    "make_optimizer",
    "model_saver",
    "run_script",
    "save_critic",
    "shared_config",
    "start_run",
    "text_model_saver",
    "text_validation",
    "training_policy",
    "wait_for_all",
    "with_saved_vocabularies",
]
