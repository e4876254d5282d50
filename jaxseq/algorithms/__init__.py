"""The losses that move a policy, each packed as an `Algorithm`."""

from jaxseq.algorithms.algorithm import Algorithm, TrainState
from jaxseq.algorithms.baselines import (
    Baseline,
    Episodes,
    critic_baseline,
    leave_one_out_baseline,
    moving_average_baseline,
    state_value_baseline,
)
from jaxseq.algorithms.ensembles import ensemble
from jaxseq.algorithms.likelihood import supervised
from jaxseq.algorithms.policy_gradient import reinforce
from jaxseq.batching import mean_gradient

__all__ = [
    "Algorithm",
    "Baseline",
    "Episodes",
    "TrainState",
    "critic_baseline",
    "ensemble",
    "leave_one_out_baseline",
    "mean_gradient",
    "moving_average_baseline",
    "reinforce",
    "state_value_baseline",
    "supervised",
]
