"""Short array functions for one sequence, usable without the rest of jaxseq."""

from jaxseq.rl.action_values import (
    critic_targets,
    expected_values,
    polyak_update,
    shaped_rewards,
    variance_penalty,
)
from jaxseq.rl.distributions import entropy, masked_log_softmax
from jaxseq.rl.policy_gradients import (
    all_actions_loss,
    clipped_surrogate_loss,
    expected_risk,
    one_step_actor_critic_loss,
    policy_gradient_loss,
)
from jaxseq.rl.prediction import lstd, monte_carlo_update, td_error, td_update
from jaxseq.rl.values import (
    discounted_returns,
    explained_variance,
    generalized_advantages,
    lambda_returns,
    value_loss,
)

__all__ = [
    "all_actions_loss",
    "clipped_surrogate_loss",
    "critic_targets",
    "discounted_returns",
    "entropy",
    "expected_risk",
    "expected_values",
    "explained_variance",
    "generalized_advantages",
    "lambda_returns",
    "lstd",
    "masked_log_softmax",
    "monte_carlo_update",
    "one_step_actor_critic_loss",
    "policy_gradient_loss",
    "polyak_update",
    "shaped_rewards",
    "td_error",
    "td_update",
    "value_loss",
    "variance_penalty",
]
