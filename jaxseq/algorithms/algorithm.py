"""The interface of a training algorithm."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxseq.networks.policy import STATISTICS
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
    statistics: PyTree = None,
) -> tuple[Params, optax.OptState]:
    """Takes one step of an optimiser, which never moves the running statistics of batch norm.

    Those become the mean of `statistics`, a batch of `decoding.running_statistics`, if it is given.

    >>> import jax.numpy as jnp, optax
    >>> from jaxseq.algorithms import descend
    >>> optimizer, params = optax.sgd(0.5), {"w": jnp.float32(1)}
    >>> params, _ = descend(optimizer, {"w": jnp.float32(4)}, params, optimizer.init(params))
    >>> float(params["w"])
    -1.0
    """
    updates, opt_state = optimizer.update(gradient, opt_state, params)
    moved = optax.apply_updates(params, updates)
    if isinstance(params, Mapping) and STATISTICS in params:
        kept = params[STATISTICS]
        if statistics is not None:
            kept = jax.tree.map(lambda old, new: new.mean(0).astype(old.dtype), kept, statistics)
        moved = {**moved, STATISTICS: kept}
    return moved, opt_state


def instance_keys(key: Array, batch: PyTree) -> Array:
    """A key for each instance, which makes an update the same however the batch is divided."""
    return jax.random.split(key, len(jax.tree.leaves(batch)[0]))


def for_dropout(key: Array) -> Array:
    """A key apart from all that an instance's key is split into for sampling."""
    return jax.random.fold_in(key, jnp.uint32(2**31))


def may_count(weight: float | Array) -> bool:
    """Whether a term of this weight has to be computed. In a sweep, the weight is not yet known."""
    return isinstance(weight, Array) or weight != 0


def check_fixed(**settings: object) -> None:
    """Raises `ValueError` if a setting that shapes the compiled program is being swept."""
    for name, value in settings.items():
        if isinstance(value, jax.core.Tracer):
            raise ValueError(f"{name} shapes the program and cannot be swept: train each in turn")
