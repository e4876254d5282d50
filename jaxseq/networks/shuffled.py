"""A wrapper that changes the order in which a policy reads its inputs, and nothing else."""

from typing import Self

import chex
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.networks.policy import Policy, settings_of
from jaxseq.types import PyTree


class Shuffled(Policy):
    """Shows a policy that points at its inputs those inputs in another order.

    Actions and scores keep the problem's own order, and the weights are the wrapped policy's. It
    is for searches: the wrapped policy is never in training.

    Of features that are one array, the rows are moved, and in [n, n, d] the columns too. In any
    other pytree, a leaf [n, n, ...] holds edges, a leaf [n, ...] holds nodes, and the rest stay.

    Attributes:
        policy: it must have one action for each input.
        order: [n], the inputs in the order that the policy reads them.
    """

    policy: Policy  # type: ignore[misc]
    order: Array  # type: ignore[misc]

    def __post_init__(self) -> None:
        for name, value in settings_of(self.policy)._asdict().items():
            object.__setattr__(self, name, value)
        super().__post_init__()

    @classmethod
    def at_random(cls, policy: Policy, key: Array, mask: Array) -> Self:
        """Wraps a policy with a random order, which leaves the padding of `mask` [n] last."""
        order = jnp.argsort(jnp.where(mask, jax.random.uniform(key, mask.shape), jnp.inf))
        return cls(policy=policy, order=order)

    def encode(self, features: PyTree, mask: Array) -> tuple[PyTree, PyTree]:
        """Encodes the inputs in their new order."""
        chex.assert_equal_shape([self.order, mask])
        n = len(self.order)

        def reordered(leaf: Array) -> Array:
            shape = jnp.shape(leaf)
            if shape[:2] == (n, n) and (len(shape) > 2 or leaf is not features):
                return jnp.asarray(leaf)[self.order[:, None], self.order]
            return jnp.asarray(leaf)[self.order] if shape[:1] == (n,) else leaf

        inputs = jax.tree.map(reordered, (features, mask))
        memory, carry = self._wrapped("encode", *inputs)
        return (memory, jnp.argsort(self.order)), carry

    def step(
        self, memory: PyTree, carry: PyTree, previous_action: Array, view: PyTree, allowed: Array
    ) -> tuple[Array, PyTree]:
        """Scores the inputs [n], in the problem's order. The view is passed on as it is."""
        chex.assert_equal_shape([self.order, allowed])
        memory, place = memory
        previous = jnp.where(previous_action < 0, previous_action, place[previous_action])
        scores, carry = self._wrapped("step", memory, carry, previous, view, allowed[self.order])
        return scores[place], carry

    def _wrapped(self, method: str, *arguments: PyTree) -> PyTree:
        return self.policy.clone(parent=None).apply(self.variables, *arguments, method=method)
