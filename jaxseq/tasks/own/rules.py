"""A problem's unlearned rule, played by the same engine as a model."""

import dataclasses
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxseq._support.errors import InputError
from jaxseq.networks.policy import Stateless
from jaxseq.types import PyTree


@dataclasses.dataclass(frozen=True)
class RatedByRule:
    """A problem whose view is what one of its `rules` thinks of each action."""

    problem: Any
    rule: str

    def __getattr__(self, name: str) -> Any:
        return getattr(self.problem, name)

    def observe(self, instance: PyTree, state: PyTree) -> tuple[Array, Array]:
        """The ratings [actions], and the problem's own mask."""
        allowed = self.problem.observe(instance, state)[1]
        try:
            ratings = jnp.float32(self.problem.rules()[self.rule](instance, state))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"the rule {self.rule!r} fails under jit: {cause}") from error
        if ratings.shape != allowed.shape:
            wanted = f"a score for each action, of shape {allowed.shape}"
            raise InputError(f"the rule {self.rule!r} must give {wanted}, not {ratings.shape}")
        return jnp.clip(ratings, -1e30, 1e30), allowed


class FollowsRatings(Stateless):
    """A policy whose scores are the ratings in the view."""

    def step(self, memory: None, carry: None, previous: Array, view: Array, allowed: Array) -> Any:
        return view, None
