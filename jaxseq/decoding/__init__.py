"""The engine that runs a policy on a problem."""

from jaxseq.decoding.beam import beam_search
from jaxseq.decoding.choosers import Chooser, given, greedy, sample
from jaxseq.decoding.decoder import Step, Trajectory
from jaxseq.decoding.engine import init_params, replay, rollout
from jaxseq.decoding.statistics import running_statistics
from jaxseq.decoding.step_function import beam_search_over

__all__ = [
    "Chooser",
    "Step",
    "Trajectory",
    "beam_search",
    "beam_search_over",
    "given",
    "greedy",
    "init_params",
    "replay",
    "rollout",
    "running_statistics",
    "sample",
]
