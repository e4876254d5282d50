"""The control for a `Dispatcher`."""

import jax.numpy as jnp
from jax import Array

from jaxseq.networks.policy import Stateless
from jaxseq.problems.shops.problem import ShopView

_DELAY, _LEAD_OVER_ELSEWHERE, _WORK = 1, 5, 19  # Columns of the view's jobs.
_SHARPNESS, _NEVER = 16.0, -1e9


class MostWork(Stateless):
    """The rule `most_work` of `JobShop` as a policy. It has no weights."""

    def step(
        self, memory: None, carry: None, previous_action: Array, view: ShopView, allowed: Array
    ) -> tuple[Array, None]:
        """Scores by work left the jobs that start first, and would finish no sooner elsewhere."""
        delay, suited = view.jobs[:, _DELAY], allowed & (view.jobs[:, _LEAD_OVER_ELSEWHERE] >= 0)
        prompt = delay == jnp.min(delay, where=suited, initial=jnp.inf)
        return jnp.where(suited & prompt, _SHARPNESS * view.jobs[:, _WORK], _NEVER), None
