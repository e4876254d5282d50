"""Greedy search from each first choice, under each symmetry (Kwon et al., 2020)."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.batching import default_chunk_size
from jaxseq.decoding import Trajectory, greedy
from jaxseq.decoding.decoder import Decoder
from jaxseq.decoding.starts import first_choices, starting_with
from jaxseq.networks import Policy
from jaxseq.problems.examples import explaining_shapes
from jaxseq.problems.problem import Problem, is_feasible, offers
from jaxseq.search.rounds import best_of, check_selectable
from jaxseq.types import Params, PyTree


@explaining_shapes
def multistart(
    policy: Policy,
    params: Params,
    problem: Problem,
    instance: PyTree,
    *,
    starts: int | None = None,
    symmetries: bool = True,
    steps: int | None = None,
) -> Trajectory:
    """The best of the greedy episodes that begin with each allowed action.

    The other arguments are `rollout`'s.

    Args:
        starts: try only so many first choices, the most probable; by default, all.
        symmetries: do so for each of `problem.symmetries(instance)`, if it has that method.

    Returns:
        The trajectory with the best score, as in `sample_search`. Its log-probabilities are those
        under the symmetry that found it.

    >>> import jax
    >>> from jaxseq.search import multistart
    >>> from jaxseq import networks, problems
    >>> policy, problem = networks.NearestNeighbour(), problems.WindowedTSP(4)
    >>> square = problems.stack_segments([[[0, 0], [1, 1], [0, 1], [1, 0]]])
    >>> cities = jax.tree.map(lambda x: x[0], square)
    >>> float(jax.jit(lambda: multistart(policy, {}, problem, cities))().score)
    -4.0
    """
    check_selectable(problem)
    if starts is not None and starts < 1:
        raise ValueError(f"starts must be at least 1, not {starts}")

    def best(variant: PyTree) -> Trajectory:
        decoder, start = Decoder.begin(policy, params, problem, variant, 1.0)
        opening = decoder.propose(start)
        count = min(starts or len(opening.allowed), len(opening.allowed))
        order = jnp.argsort(-opening.log_probs)

        def play(first: Array) -> Trajectory:
            return decoder.play(start, starting_with(first, greedy), None, steps)

        played = jax.vmap(play)(order[first_choices(opening.allowed[order], count)])
        return on_instance(problem, instance, best_of(played))

    variants = variants_of(problem, instance, None if symmetries else 1)
    found = jax.lax.map(best, variants) if default_chunk_size() else jax.vmap(best)(variants)
    return best_of(found)


def variants_of(problem: Problem, instance: PyTree, most: int | None = None) -> PyTree:
    """The problem's symmetries, or just the instance, stacked along a first axis."""
    if not offers(problem, "symmetries"):
        return jax.tree.map(lambda x: jnp.asarray(x)[None], instance)
    return jax.tree.map(lambda x: x[:most], problem.symmetries(instance))


def on_instance(problem: Problem, instance: PyTree, played: Trajectory) -> Trajectory:
    """An episode under a symmetry, judged on the instance itself, in case the symmetry is false."""
    if not offers(problem, "symmetries"):
        return played

    def advance(state: PyTree, move: tuple[Array, Array]) -> tuple[PyTree, Array]:
        (action, live), allowed = move, problem.observe(instance, state)[1]
        stepped = problem.step(instance, state, action)
        state = jax.tree.map(lambda a, b: jnp.where(live, a, b), stepped, state)
        return state, allowed[action] | ~live

    state, lawful = jax.lax.scan(advance, problem.reset(instance), (played.actions, played.mask))
    ended = ~jnp.any(problem.observe(instance, state)[1]) & is_feasible(problem, instance, state)
    score, finished = problem.score(instance, state), ended & jnp.all(lawful)
    return played._replace(final_state=state, score=score, finished=finished)
