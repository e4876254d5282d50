"""A problem's unlearned rule, played by the same engine as a model."""

import dataclasses
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxseq.networks import Policy
from jaxseq.types import PyTree


@dataclasses.dataclass(frozen=True)
class Ruled:
    """A `ProblemWithRules` whose view is what one of its rules thinks of each action."""

    problem: Any
    rule: str

    def __getattr__(self, name: str) -> Any:
        return getattr(self.problem, name)

    def observe(self, instance: PyTree, state: PyTree) -> tuple[Array, Array]:
        """The ratings [actions], and the problem's own mask."""
        ratings = self.problem.rules()[self.rule](instance, state)
        return jnp.clip(jnp.float32(ratings), -1e30, 1e30), self.problem.observe(instance, state)[1]


class Rule(Policy):
    """Its scores are the view."""

    def encode(self, features: PyTree, mask: Array) -> tuple[None, None]:
        return None, None

    def step(self, memory: None, carry: None, previous: Array, view: Array, allowed: Array) -> Any:
        return view, None
