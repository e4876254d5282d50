"""Greedy@k: the best greedy solution of several models (Bello et al., 2016)."""

from jaxseq._support.batching import map_weights
from jaxseq.decoding import Trajectory, rollout
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.problems.examples import explaining_shapes
from jaxseq.search.rounds import best_of, check_selectable
from jaxseq.types import Params, PyTree


@explaining_shapes
def ensemble_search(
    policy: Policy, params: Params, problem: Problem, instance: PyTree, *, steps: int | None = None
) -> Trajectory:
    """Decodes one instance greedily with each of k models, and returns the best trajectory.

    `params` holds their weights stacked along a first axis [k], as `algorithms.sweep` trains
    them. The other arguments are `rollout`'s.
    """
    check_selectable(problem)
    return best_of(
        map_weights(lambda p: rollout(policy, p, problem, instance, steps=steps), params)
    )
