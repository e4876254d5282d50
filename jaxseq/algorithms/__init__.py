"""The losses that move a policy, each packed as an `Algorithm`."""

from jaxseq._support.batching import mean_gradient
from jaxseq.algorithms.actor_critic import CriticState, q_actor_critic
from jaxseq.algorithms.algorithm import Algorithm, TrainState, descend
from jaxseq.algorithms.baselines import (
    Baseline,
    Episodes,
    critic_baseline,
    leave_one_out_baseline,
    linear_baseline,
    moving_average_baseline,
    state_value_baseline,
)
from jaxseq.algorithms.likelihood import supervised
from jaxseq.algorithms.policy_gradient import reinforce
from jaxseq.algorithms.q_critic import QCritic
from jaxseq.algorithms.sweeps import sweep

__all__ = [
    "Algorithm",
    "Baseline",
    "CriticState",
    "Episodes",
    "QCritic",
    "TrainState",
    "critic_baseline",
    "descend",
    "leave_one_out_baseline",
    "linear_baseline",
    "mean_gradient",
    "moving_average_baseline",
    "q_actor_critic",
    "reinforce",
    "state_value_baseline",
    "supervised",
    "sweep",
]
