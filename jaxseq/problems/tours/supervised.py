"""The TSP with labels, as Vinyals et al. (2015) pose it."""

import dataclasses
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from jaxseq.problems.cycles import Cycle, path_edges, simple_cycle
from jaxseq.problems.pointing import (
    LabelledPoints,
    Output,
    allowed_actions,
)
from jaxseq.problems.points import norm


@dataclasses.dataclass(frozen=True)
class SupervisedTSP(Cycle):
    """The TSP as Vinyals et al. (2015) pose it. An instance is `LabelledPoints`.

    Well-formed output is the first city, every other city once, the first again, and the end token.

    Attributes:
        size: the most cities in training. The methods take any number.
        center: show the policy the cities moved and scaled to fit [-1, 1]².
        constrained: allow only well-formed output, as the paper does when it decodes.
        sort: show the policy the cities from left to right, so that the tour starts at the left.
        learned_unconstrained: the policy learned with `constrained` off, which a beam must know.
    """

    size: int = 20
    constrained: bool = True
    learned_unconstrained: bool = False
    score_reads_answer: ClassVar[bool] = False

    def observe(self, instance: LabelledPoints, state: Output) -> tuple[None, Array]:
        """No view, and the actions [n + 1] that are allowed."""
        if not self.constrained:
            return None, allowed_actions(state, True, instance.mask)
        cities = instance.mask & ((state.length > 0) | (jnp.arange(len(instance.mask)) == 0))
        return None, simple_cycle(state, cities, jnp.sum(instance.mask))

    def score(self, instance: LabelledPoints, state: Output) -> Array:
        """Minus the length so far. That compares tours only if `constrained` makes them tours."""
        edges = path_edges(state)
        here, there = jnp.asarray(self.arranged(instance).xy)[edges.T]
        return -jnp.sum(norm(there - here, axis=1), where=edges[:, 1] >= 0)

    def score_caveat(self) -> str | None:
        """An output that is no tour may well be short."""
        return None if self.constrained else "a search that chooses by score must be constrained"
