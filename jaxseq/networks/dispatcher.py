"""A policy for `problems.JobShop`."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxseq.networks.policy import Stateless
from jaxseq.problems.shops.problem import ShopView


class Dispatcher(Stateless):
    """Two small layers score each job. Each also sees the mean of the jobs that compete.

    It reads only the view, so it serves any number of jobs and machines.

    Attributes:
        width: of each layer.
    """

    width: int = 32

    @nn.compact
    def step(
        self, memory: None, carry: None, previous_action: Array, view: ShopView, allowed: Array
    ) -> tuple[Array, None]:
        """Scores each job."""
        weights = jnp.astype(allowed / jnp.maximum(jnp.sum(allowed), 1), view.jobs.dtype)
        typical = weights @ view.jobs
        rows, context = view.jobs - typical, jnp.append(view.machine, typical)
        for layer in range(2):
            own = nn.Dense(self.width, use_bias=False, name=f"job_{layer}")(rows)
            rows = nn.relu(own + nn.Dense(self.width, name=f"context_{layer}")(context))
            context = jnp.append(view.machine, weights @ rows)
        return nn.Dense(1, use_bias=False, name="score")(rows)[:, 0], None
