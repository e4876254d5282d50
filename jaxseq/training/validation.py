"""Scores a policy on held-out instances during training."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq._support.batching import default_chunk_size, map_batch
from jaxseq.decoding import greedy, rollout
from jaxseq.decoding.starts import starting_with
from jaxseq.networks import Policy
from jaxseq.problems.examples import explaining_shapes
from jaxseq.problems.problem import Problem, offers
from jaxseq.types import Params, PyTree


def greedy_validation(
    policy: Policy, problem: Problem, instances: PyTree, *, multistart: bool = False
) -> Callable[[Params], Any]:
    """Makes a `validate` for `fit`: the mean score of greedy decoding on a batch of instances.

    If the problem has dead ends, it gives three figures by name. `validation_feasible` is the share
    of the instances that were solved, and `validation_mean_score` is the mean score of those.
    `validation_score`, by which `fit` keeps the best weights, is the share, with the mean score in
    its far digits to break ties.

    With `multistart`, each episode begins with the first action that is allowed. That is for a
    policy from `reinforce(multistart=True)`, which has not learned a first choice.
    """

    def play(params: Params, instance: PyTree) -> tuple[Array, Array]:
        first = jnp.argmax(problem.observe(instance, problem.reset(instance))[1])
        choose = starting_with(first, greedy) if multistart else greedy
        played = rollout(policy, params, problem, instance, choose)
        return played.score, played.finished

    @jax.jit
    def mean_score(instances: PyTree, params: Params) -> Array:
        return jnp.mean(map_batch(play, params, instances, default_chunk_size())[0])

    @jax.jit
    def play_all(instances: PyTree, params: Params) -> tuple[Array, Array]:
        return map_batch(play, params, instances, default_chunk_size())

    def solutions_first(params: Params) -> dict[str, float]:
        scores, solved = jax.device_get(explaining_shapes(play_all, problem)(instances, params))
        mean = float(np.mean(scores[solved] if solved.any() else scores, dtype=float))
        # It rises with the mean, and for any float32 stays below half of one instance's share.
        tie_break = np.arcsinh(1e38 * mean) / 400 / len(solved)
        return {
            "validation_score": float(solved.mean() + tie_break),
            "validation_feasible": float(solved.mean()),
            "validation_mean_score": mean,
        }

    if offers(problem, "feasible"):
        return solutions_first
    return functools.partial(explaining_shapes(mean_score, problem), instances)
