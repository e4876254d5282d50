"""The interface of a policy."""

import dataclasses
import numbers
from collections.abc import Callable
from typing import NamedTuple, Protocol

import flax.linen as nn
import numpy as np
from jax import Array

from jaxseq._support.members import has_method, is_not_outdated
from jaxseq.types import PyTree

STATISTICS = "batch_stats"  # Flax's collection, and the entry of `params` that holds it.


class Policy(nn.Module):
    """A network that scores the next choice, for one instance.

    It returns raw scores; `rollout` turns them into probabilities.

    Any Flax module with `encode` and `step` will do. Each optional method has a protocol of its
    own, named `PolicyWith...`, and `Settings` lists the optional attributes.

    Attributes:
        logit_clip: C in `C * tanh(scores)` (Bello et al., 2016, equation 16), or None. `rollout`
            applies it. It is kept here because the weights mean nothing without it.
        bfloat16: the network computes in bfloat16. Its weights, the log-softmax and the problem
            stay in float32. Neither this nor `remat` is saved with a model.
        remat: a gradient keeps only each decoding step's carry, and computes the step again.
    """

    logit_clip: float | None = dataclasses.field(default=None, kw_only=True)
    bfloat16: bool = dataclasses.field(default=False, kw_only=True, metadata={"saved": False})
    remat: bool = dataclasses.field(default=False, kw_only=True, metadata={"saved": False})

    def is_training(self) -> bool:
        """Whether an algorithm is calling, and not a search: for dropout and batch norm."""
        return self.has_rng("dropout")

    def encode(self, features: PyTree, mask: Array) -> tuple[PyTree, PyTree]:
        """Does all the work that is the same for every step.

        Args:
            features: from `Problem.inputs`; an array [n, ...], or any pytree.
            mask: [n], False on padding, which must not change the result.

        Returns:
            The memory that every step reads, and the first step's carry.
        """
        raise NotImplementedError(f"{type(self).__name__} must define encode")

    def step(
        self, memory: PyTree, carry: PyTree, previous_action: Array, view: PyTree, allowed: Array
    ) -> tuple[Array, PyTree]:
        """Scores each action.

        Args:
            memory: from `encode`.
            carry: from `encode` or the step before.
            previous_action: a scalar, -1 at the first step.
            view: from `Problem.observe`.
            allowed: [actions]

        Returns:
            Scores [actions], and the next carry.
        """
        raise NotImplementedError(f"{type(self).__name__} must define step")


class Stateless(Policy):
    """A policy that reads only the view."""

    def encode(self, features: Array, mask: Array) -> tuple[None, None]:
        """Nothing is the same from step to step."""
        return None, None


class Cached(NamedTuple):
    """The carry of a policy that keeps a large cache, and so must have `unroll`.

    Critics and baselines read only its `state`, and gradients are taken through `unroll`.
    """

    state: Array
    cache: PyTree


class PolicyWithUnroll(Protocol):
    """A policy that can score known actions all at once. Gradients are then taken through that."""

    def unroll(
        self, memory: PyTree, carry: PyTree, previous_actions: Array, views: PyTree, allowed: Array
    ) -> tuple[Array, PyTree]:
        """Every step's scores and carry, along a first axis of steps, as the last three have.

        They must be those of `step`, so neither method may use dropout.
        """


class PolicyWithShrinking(PolicyWithUnroll, Protocol):
    """A policy that unrolls faster if the problem is `shrinking`."""

    def unroll_shrinking(
        self, memory: PyTree, carry: PyTree, previous_actions: Array, views: PyTree, allowed: Array
    ) -> tuple[Array, PyTree]:
        """As `unroll`, but for the scores of the actions that are not allowed, which may be any."""


def has_own_unroll(
    policy: object, declared: Callable[..., PyTree] = PolicyWithUnroll.unroll
) -> bool:
    """Whether it has that method. A subclass that replaces `step` does not inherit it."""
    if not has_method(policy, declared):
        return False
    owner = getattr(getattr(policy, declared.__name__), "__self__", None)  # Past any wrapper.
    return is_not_outdated(type(owner), declared.__name__, by=("step", "unroll"))


def unrolls(policy: object, declared: Callable[..., PyTree] = PolicyWithUnroll.unroll) -> bool:
    """Whether to use that method. With `remat`, the steps take less memory."""
    return has_own_unroll(policy, declared) and not settings_of(policy).remat


class PolicyWithAdapters(Protocol):
    """A policy for efficient active search. Neither method is given the weights."""

    def adapter(self, memory: PyTree, part: str, key: Array) -> PyTree:
        """The first values of what is to learn on one instance: its "embeddings", or a "layer"."""

    def adapted(self, memory: PyTree, adapter: PyTree) -> PyTree:
        """The memory for `step`. With the first adapter, the scores must be as without one."""


class Settings(NamedTuple):
    """The attributes that the library reads on any policy, with the values for one that lacks them.

    The first three are the fields of `Policy`.

    Attributes:
        input_counts: how many inputs the policy can take, as a range.
    """

    logit_clip: float | None = None
    bfloat16: bool = False
    remat: bool = False
    input_counts: range = range(2**31)


def settings_of(policy: object) -> Settings:
    """Reads them. An attribute of another type, such as a method `remat`, switches nothing on."""
    kinds = numbers.Real | Array, bool | np.bool_, bool | np.bool_, range
    found = zip(Settings._fields, kinds, strict=True)
    return Settings(
        **{x: getattr(policy, x) for x, kind in found if isinstance(getattr(policy, x, None), kind)}
    )
