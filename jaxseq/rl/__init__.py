"""Short array functions for one sequence, usable without the rest of jaxseq."""

from jaxseq.rl.distributions import entropy, masked_log_softmax
from jaxseq.rl.policy_gradients import policy_gradient_loss
from jaxseq.rl.values import discounted_returns, explained_variance, value_loss

__all__ = [
    "discounted_returns",
    "entropy",
    "explained_variance",
    "masked_log_softmax",
    "policy_gradient_loss",
    "value_loss",
]
