"""Policies for `problems.Routing`. Each puts a customer where it costs least."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.networks.policy import Stateless
from jaxseq.problems import RoutingView


class RuinRule(Stateless):
    """The control for a `RuinPolicy`: it has no weights, and takes a plan at random."""

    def step(
        self, memory: None, carry: None, previous_action: Array, view: RoutingView, allowed: Array
    ) -> tuple[Array, None]:
        """Scores each plan, or each position."""
        ratings = jnp.pad(self.rate(view), (0, len(allowed) - len(view.luck)))
        return jnp.where(view.planning, ratings, -view.detours), None

    def rate(self, view: RoutingView) -> Array:
        """Rates the plans [plans] by luck alone."""
        return view.luck


class RuinPolicy(RuinRule):
    """A small network that rates each plan of what to remove and how to put it back.

    The view's luck is added as Gumbel noise, so the best rating is a sample of the softmax.

    Attributes:
        width: of its one hidden layer. A round takes microseconds, so it has to be small.
    """

    width: int = 16

    @nn.compact
    def rate(self, view: RoutingView) -> Array:
        """Rates the plans [plans] by the network, plus Gumbel noise."""
        hidden = self.param("hidden", nn.initializers.lecun_normal(), (len(view.plans), self.width))
        bias = self.param("bias", nn.initializers.zeros, (self.width, 1))
        output = self.param("output", nn.initializers.zeros, (self.width,))

        def rated() -> Array:
            # Written as sums, which a CPU can keep inside the search's one kernel.
            units = nn.relu(
                sum(w[:, None] * x for w, x in zip(hidden, view.plans, strict=True)) + bias
            )
            return jnp.sum(output[:, None] * units, axis=0) - jnp.log(-jnp.log(view.luck))

        return jax.lax.cond(view.planning, rated, lambda: view.luck)
