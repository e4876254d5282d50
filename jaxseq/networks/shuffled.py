"""A wrapper that changes the order in which a policy reads its inputs, and nothing else."""

from typing import Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.networks.axes import check_axes, declared_axes, undeclared
from jaxseq.networks.policy import Policy, settings_of, unrolls
from jaxseq.types import PyTree


class Shuffled(Policy):
    """Shows a policy that points at its inputs those inputs in another order.

    Actions and scores keep the problem's own order, and the weights are the wrapped policy's. It
    is for searches: the wrapped policy is never in training.

    Of features that are one array [n, d], the rows are moved. Any others must lie under the names
    `nodes` [n, ...], `edges` [n, n, ...] or `whole`, which stays. A view's arrays are moved by the
    same names, and stay if they have none.

    Attributes:
        policy: it must have one action for each input.
        order: [n], the inputs in the order that the policy reads them.
    """

    policy: Policy  # type: ignore[misc]
    order: Array  # type: ignore[misc]

    def __post_init__(self) -> None:
        for name, value in settings_of(self.policy)._asdict().items():
            object.__setattr__(self, name, value)
        if not unrolls(self.policy):
            object.__setattr__(self, "unroll", None)
        super().__post_init__()

    @classmethod
    def at_random(cls, policy: Policy, key: Array, mask: Array) -> Self:
        """Wraps a policy with a random order, which leaves the padding of `mask` [n] last."""
        order = jnp.argsort(jnp.where(mask, jax.random.uniform(key, mask.shape), jnp.inf))
        return cls(policy=policy, order=order)

    def encode(self, features: PyTree, mask: Array) -> tuple[PyTree, PyTree]:
        """Encodes the inputs in their new order."""
        check_shapes("the mask [n], the order [n]", mask, self.order)
        if _are_rows(features):
            features = jnp.asarray(features)[self.order]
        else:
            for path, leaf, axes in declared_axes(features):
                if axes is None:
                    raise undeclared(f"features{path}", leaf.shape)
            features = self._reordered("features", features)
        memory, carry = self._wrapped("encode", features, jnp.asarray(mask)[self.order])
        return (memory, jnp.argsort(self.order)), carry

    def step(
        self, memory: PyTree, carry: PyTree, previous_action: Array, view: PyTree, allowed: Array
    ) -> tuple[Array, PyTree]:
        """Scores the inputs [n], in the problem's order."""
        memory, place = memory
        seen = self._seen(place, previous_action, view, allowed)
        scores, carry = self._wrapped("step", memory, carry, *seen)
        return scores[place], carry

    def unroll(
        self, memory: PyTree, carry: PyTree, previous_actions: Array, views: PyTree, allowed: Array
    ) -> tuple[Array, PyTree]:
        """All steps at once. The wrapper has this method only if its policy has."""
        memory, place = memory
        seen = jax.vmap(self._seen, (None, 0, 0, 0))(place, previous_actions, views, allowed)
        scores, carries = self._wrapped("unroll", memory, carry, *seen)
        return scores[:, place], carries

    @nn.nowrap
    def _seen(self, place: Array, previous: Array, view: PyTree, allowed: Array) -> PyTree:
        check_shapes("the order [n], allowed [n]", self.order, allowed)
        previous = jnp.where(previous < 0, previous, place[previous])
        return previous, self._reordered("view", view), allowed[self.order]

    @nn.nowrap
    def _reordered(self, name: str, tree: PyTree) -> PyTree:
        leaves = []
        for path, leaf, axes in declared_axes(tree):
            check_axes(name + path, leaf.shape, axes or 0, len(self.order))
            leaves.append(leaf[jnp.ix_(*[self.order] * axes)] if axes else leaf)
        return jax.tree.unflatten(jax.tree.structure(tree), leaves)

    def _wrapped(self, method: str, *arguments: PyTree) -> PyTree:
        return self.policy.clone(parent=None).apply(self.variables, *arguments, method=method)


def can_shuffle(features: PyTree, mask: Array, view: PyTree) -> bool:
    """Whether it is certain which axes of the features and the view run over the inputs."""
    n = len(mask)
    if any(axes is None and n in x.shape for _, x, axes in declared_axes(view)):
        return False
    if _are_rows(features):
        return jnp.shape(features)[1:] != (n,)  # It could as well be a matrix of distances.
    leaves = declared_axes(features)
    return all(axes is not None and x.shape[:axes] == (n,) * axes for _, x, axes in leaves)


def _are_rows(features: PyTree) -> bool:
    return jax.tree_util.all_leaves([features]) and jnp.ndim(features) <= 2
