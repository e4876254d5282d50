"""A policy that scores each action from that action's own row of the view."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.networks.policy import Stateless


class PointwisePointer(Stateless):
    """One small network scores each row of a view [actions, d], so it serves any number of them.

    Attributes:
        width: of each hidden layer.
        layers: hidden ones.

    >>> import jax
    >>> from jaxseq.networks import PointwisePointer
    >>> from jaxseq import decoding, problems
    >>> policy, problem, key = PointwisePointer(8), problems.EdgeHull(5), jax.random.key(0)
    >>> example = problem.example()
    >>> params = jax.eval_shape(lambda: decoding.init_params(policy, key, problem, example))
    >>> params["hidden_0"]["kernel"].shape
    (10, 8)
    """

    width: int = 32
    layers: int = 2

    def step(
        self, memory: None, carry: None, previous_action: Array, view: Array, allowed: Array
    ) -> tuple[Array, None]:
        """Scores each row."""
        advice = "PointwisePointer needs a view from observe with a row for each action"
        check_shapes("allowed [actions], the view [actions, d]", allowed, view, advice=advice)
        return self._scores(view), None

    def unroll(
        self, memory: None, carry: None, previous_actions: Array, views: Array, allowed: Array
    ) -> tuple[Array, None]:
        """Scores each row of views [steps, actions, d]."""
        return self._scores(views), None

    @nn.compact
    def _scores(self, views: Array) -> Array:
        hidden = views
        for layer in range(self.layers):
            dense = nn.Dense(self.width, precision="highest", name=f"hidden_{layer}")
            hidden = nn.relu(dense(hidden))
        # Near-ties need scores thousands of times as steep as the first weights give.
        sharpness = jnp.exp(8 * self.param("sharpness", nn.initializers.zeros, ()))
        score = nn.Dense(1, use_bias=False, precision="highest", name="score")
        return sharpness * score(jnp.concatenate([hidden, views], axis=-1))[..., 0]
