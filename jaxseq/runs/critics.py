"""Keeps a run's critic beside its model, for the runs that start from that model."""

import logging
from pathlib import Path

import jax
import numpy as np

from jaxseq._support.hosts import is_first_host
from jaxseq.algorithms import Algorithm, TrainState
from jaxseq.algorithms.baselines import BaselineState
from jaxseq.models.saving import model_folder
from jaxseq.models.weights import load_weights, save_weights
from jaxseq.types import Params

_CRITIC = "critic.safetensors"


def save_critic(workdir: Path, params: Params) -> None:
    """Adds a critic's weights to the model in `workdir`, on the first host."""
    if is_first_host():
        save_weights(model_folder(workdir) / _CRITIC, params)


def load_critic(directory: Path, like: Params) -> Params | None:
    """The critic's weights beside a model, which must have the shapes of `like`; or None."""
    path = model_folder(directory) / _CRITIC
    return load_weights(path, like) if path.exists() else None


def with_baseline_network(algorithm: Algorithm, weights: Params) -> Algorithm:
    """Its baseline starts from these weights, unless that is a network of another shape."""

    def init(params: Params) -> TrainState:
        state = algorithm.init(params)
        fresh = BaselineState.network_in(state.extra)
        if jax.tree.map(np.shape, fresh) == jax.tree.map(np.shape, weights):
            kept = BaselineState(*state.extra)._replace(params=weights)
            return state._replace(extra=kept.packed())
        logging.getLogger(__name__).warning(f"{_CRITIC} is of another shape, and is not used")
        return state

    return algorithm._replace(init=init)
