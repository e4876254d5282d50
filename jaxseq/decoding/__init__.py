"""The engine that runs a policy on a problem."""

from jaxseq.decoding.choosers import Chooser, given, greedy, sample
from jaxseq.decoding.engine import Step, Trajectory, init_params, rollout

__all__ = ["Chooser", "Step", "Trajectory", "given", "greedy", "init_params", "rollout", "sample"]
