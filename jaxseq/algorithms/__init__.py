"""The losses that move a policy, each packed as an `Algorithm`."""

from jaxseq._support.batching import mean_gradient
from jaxseq.algorithms.actor_critic import CriticState, q_actor_critic
from jaxseq.algorithms.algorithm import Algorithm, TrainState, descend
from jaxseq.algorithms.baselines import (
    Baseline,
    Episodes,
    Follower,
    critic_baseline,
    leave_one_out_baseline,
    linear_baseline,
    moving_average_baseline,
    shared_baseline,
    state_value_baseline,
)
from jaxseq.algorithms.frozen import with_frozen
from jaxseq.algorithms.greedy_rollout import rollout_baseline
from jaxseq.algorithms.likelihood import supervised
from jaxseq.algorithms.policy_gradient import reinforce
from jaxseq.algorithms.q_critic import QCritic
from jaxseq.algorithms.sampled_objectives import grpo, minimum_risk, ppo, self_improvement
from jaxseq.algorithms.sweeps import sweep

__all__ = [
    "Algorithm",
    "Baseline",
    "CriticState",
    "Episodes",
    "Follower",
    "QCritic",
    "TrainState",
    "critic_baseline",
    "descend",
    "grpo",
    "leave_one_out_baseline",
    "linear_baseline",
    "mean_gradient",
    "minimum_risk",
    "moving_average_baseline",
    "ppo",
    "q_actor_critic",
    "reinforce",
    "rollout_baseline",
    "self_improvement",
    "shared_baseline",
    "state_value_baseline",
    "supervised",
    "sweep",
    "with_frozen",
]
