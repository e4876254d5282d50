"""The engine that runs a policy on a problem."""

from jaxseq.decoding.beam import beam_search
from jaxseq.decoding.choosers import Chooser, given, greedy, sample
from jaxseq.decoding.engine import Step, Trajectory, init_params, replay, rollout

__all__ = [
    "Chooser",
    "Step",
    "Trajectory",
    "beam_search",
    "given",
    "greedy",
    "init_params",
    "replay",
    "rollout",
    "sample",
]
