"""The interface of a training algorithm."""

from collections.abc import Callable
from typing import NamedTuple

import optax
from jax import Array

from jaxseq.types import Metrics, Params, PyTree


class TrainState(NamedTuple):
    """All that changes during training.

    Attributes:
        step: a scalar, the number of updates so far.
        params: the policy's weights.
        opt_state: their optimiser's state.
        extra: whatever else the algorithm keeps, such as a critic and its optimiser's state.
    """

    step: Array
    params: Params
    opt_state: optax.OptState
    extra: PyTree = ()


class Algorithm(NamedTuple):
    """Two pure functions, as in optax.

    Attributes:
        init: maps the policy's weights to the first state.
        update: maps (state, batch, key) to the state one step later, and scalar metrics.
    """

    init: Callable[[Params], TrainState]
    update: Callable[[TrainState, PyTree, Array], tuple[TrainState, Metrics]]


def descend(
    optimizer: optax.GradientTransformation,
    gradient: Params,
    params: Params,
    opt_state: optax.OptState,
) -> tuple[Params, optax.OptState]:
    """Takes one step of an optimiser."""
    updates, opt_state = optimizer.update(gradient, opt_state, params)
    return optax.apply_updates(params, updates), opt_state
