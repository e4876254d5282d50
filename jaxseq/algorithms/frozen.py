"""Trains some of a policy's weights, and holds the rest once."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial

from jaxseq._support.batching import as_own
from jaxseq.algorithms.algorithm import Algorithm, TrainState
from jaxseq.networks.policy import Policy, settings_of
from jaxseq.types import Metrics, Params, PyTree


def with_frozen(
    make_algorithm: Callable[[Policy], Algorithm], policy: Policy, frozen: Params
) -> Algorithm:
    """Any algorithm, on the weights that are not `frozen`. The whole is `frozen | state.params`.

    So the optimiser, a delayed actor, a KL penalty's reference and a checkpoint copy only what
    trains. The `update` is a `jax.tree_util.Partial` of the frozen weights, which `fit` passes to
    its program as an argument. In a loop of your own, do the same, or they become constants of it:
    `jax.jit(operator.call)(algorithm.update, state, batch, key)`.

    Args:
        make_algorithm: maps a policy, which needs only the other weights, to the algorithm.
        policy: the whole network.
        frozen: some of the top entries of its weights, such as `{"base": params["base"]}`.
    """

    def update(
        frozen: Params, state: TrainState, batch: PyTree, key: Array
    ) -> tuple[TrainState, Metrics]:
        if settings_of(policy).bfloat16:
            frozen = jax.tree.map(lambda x: x.astype(jnp.bfloat16), frozen)
        return make_algorithm(_Holding(policy, frozen)).update(state, batch, key)  # type: ignore[arg-type]

    return Algorithm(make_algorithm(_Holding(policy, frozen)).init, Partial(update, frozen))  # type: ignore[arg-type]


@dataclasses.dataclass(frozen=True, eq=False)
class _Holding:
    """A policy that brings some of its own weights."""

    policy: Policy
    frozen: Params

    def __getattr__(self, name: str) -> Any:
        return getattr(self.policy, name)

    def apply(self, variables: Params, *arguments: Any, **options: Any) -> Any:
        # Here, and not inside a scan over layers, whose gradient would then keep a copy of each.
        frozen = as_own(self.frozen)
        whole = {**variables, "params": {**frozen, **variables["params"]}}
        return self.policy.apply(whole, *arguments, **options)
