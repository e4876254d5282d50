"""Scores a policy on held-out instances during training."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.batching import default_chunk_size, map_batch
from jaxseq.decoding import rollout
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.types import Params, PyTree


def greedy_validation(
    policy: Policy, problem: Problem, instances: PyTree
) -> Callable[[Params], Array]:
    """Makes a `validate` for `fit`: the mean score of greedy decoding on a batch of instances."""

    def score(params: Params, instance: PyTree) -> Array:
        return rollout(policy, params, problem, instance).score

    @jax.jit
    def mean_score(instances: PyTree, params: Params) -> Array:
        return jnp.mean(map_batch(score, params, instances, default_chunk_size()))

    return functools.partial(mean_score, instances)
