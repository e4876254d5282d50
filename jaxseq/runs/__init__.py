"""What an experiment script needs around the library: its flags, its config and its folder."""

from jaxseq.runs.config import check_choice, check_range
from jaxseq.runs.folder import initial_params, model_saver, start_run
from jaxseq.runs.script import run_script

__all__ = [
    "check_choice",
    "check_range",
    "initial_params",
    "model_saver",
    "run_script",
    "start_run",
]
