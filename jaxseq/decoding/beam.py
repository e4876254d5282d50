"""Beam search, from the same steps as `rollout`."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.trees import rows
from jaxseq.decoding.decoder import NO_ACTION, Cursor, Decoder, Move, Step, Trajectory
from jaxseq.networks import Policy
from jaxseq.problems.examples import explaining_shapes
from jaxseq.problems.problem import Problem, is_feasible, offers, traits_of
from jaxseq.types import Params, PyTree


@explaining_shapes
def beam_search(
    policy: Policy,
    params: Params,
    problem: Problem,
    instance: PyTree,
    width: int,
    *,
    temperature: float | Array = 1.0,
    steps: int | None = None,
    length_bonus: float | Array = 0.0,
    learned_unconstrained: bool = False,
) -> Trajectory:
    """Keeps the `width` most probable prefixes at each step. The problem's score plays no part.

    The arguments are those of `rollout`. An episode that has ended keeps its place for as long as
    it is probable enough. `length_bonus` is added to the log-probability of each step, for the
    ranking alone, so that short outputs do not win by being short.

    If the problem has dead ends, a beam that has met one gives way to any other, the most probable
    solution so far always keeps its place, and the solutions are returned before the rest.

    `learned_unconstrained`, here or on the problem, says that the policy learned with the field
    `constrained` off. The constraints then drop continuations and leave the others' probabilities
    as they were. Otherwise a beam that skips an input would get it back for nothing.

    Returns:
        Trajectories along a first axis [width], the most probable first. If there are fewer
        solutions than beams, the spare ones come last: they are not `finished`, take no step, and
        have a `score` and `log_probs` of -inf.

    >>> import jax
    >>> from jaxseq.decoding import beam_search
    >>> from jaxseq import networks, problems
    >>> policy, problem = networks.NearestNeighbour(), problems.WindowedTSP(3)
    >>> search = jax.jit(lambda key: beam_search(policy, {}, problem, problem.generate(key), 3))
    >>> search(jax.random.key(0)).finished.tolist()  # From the first city there are two tours.
    [True, True, False]
    """
    if width < 1:
        raise ValueError(f"a beam's width must be at least 1, not {width}")
    decoder, start = Decoder.begin(policy, params, problem, instance, temperature)
    beams = jnp.arange(width)
    length = problem.max_steps(instance) if steps is None else steps
    dead_ends, traits = offers(problem, "feasible"), traits_of(problem)
    prunes = traits.constrained and (learned_unconstrained or traits.learned_unconstrained)
    propose = functools.partial(_pruned if prunes else Decoder.propose, decoder)

    def advance(loop: tuple[Cursor, Array], _: None) -> tuple[PyTree, PyTree]:
        cursors, totals = loop
        proposed = jax.vmap(propose)(cursors)
        # An ended episode has one continuation, which costs nothing.
        actions = proposed.allowed.shape[1]
        ended = ~jnp.any(proposed.allowed, axis=1, keepdims=True)
        gains = jnp.where(
            ended & (jnp.arange(actions) == 0), 0.0, proposed.log_probs + length_bonus
        )
        totals = jax.lax.stop_gradient(totals[:, None] + gains)
        if dead_ends:
            whole = jax.vmap(lambda state: is_feasible(problem, instance, state))(cursors.state)
            ranks = _solutions_first(totals, ended, whole[:, None])
            best = jax.lax.top_k(ranks.ravel(), width)[1]
            totals = totals.ravel()[best]
        else:
            totals, best = jax.lax.top_k(totals.ravel(), width)
        parents, chosen = jnp.divmod(best, actions)
        cursors, proposed = rows((cursors, proposed), parents)
        cursors, moves = jax.vmap(decoder.take)(cursors, proposed, chosen)
        # Counted from the best beam, the totals stay small enough not to round close actions into
        # ties. So width 1 is exactly greedy. With `totals[0]`, XLA would turn `top_k` into a sort.
        return (cursors, totals - jnp.max(totals)), (parents, moves)

    def trace_back(places: Array, layer: tuple[Array, Move]) -> tuple[Array, Move]:
        return rows(layer, places)

    cursors = jax.vmap(lambda _: start)(beams)
    loop = (cursors, jnp.where(beams == 0, 0.0, -jnp.inf))
    (ends, totals), layers = jax.lax.scan(advance, loop, length=length)
    _, moves = jax.lax.scan(trace_back, beams, layers, reverse=True)
    if traits.scored_at_end:  # Such a score need not bear the states of spare beams.
        ends = rows(ends, jnp.where(jnp.isneginf(totals), 0, beams))
    found = jax.vmap(decoder.trajectory, (0, 1))(ends, moves)
    found = jax.vmap(_blank_if)(jnp.isneginf(totals), found)
    return rows(found, jnp.lexsort((-totals, ~found.finished))) if dead_ends else found


def _pruned(decoder: Decoder, cursor: Cursor) -> Step:
    """The next step without constraints, less the actions that they forbid."""
    problem: Any = decoder.problem
    free = dataclasses.replace(decoder, problem=dataclasses.replace(problem, constrained=False))
    step, allowed = free.propose(cursor), problem.observe(decoder.instance, cursor.state)[1]
    return step._replace(allowed=allowed, log_probs=jnp.where(allowed, step.log_probs, -jnp.inf))


def _solutions_first(totals: Array, ended: Array, whole: Array) -> Array:
    """Ranks continuations [width, actions] by their totals, but for the beams that have ended."""
    solutions = jnp.where(ended & whole, totals, -jnp.inf)
    ranks = jnp.where(ended & ~whole, jnp.finfo(totals.dtype).min, totals)
    ranks = jnp.where(ended & whole & (totals == jnp.max(solutions)), jnp.inf, ranks)
    return jnp.where(jnp.isneginf(totals), -jnp.inf, ranks)


def _blank_if(spare: Array, found: Trajectory) -> Trajectory:
    return found._replace(
        actions=jnp.where(spare, NO_ACTION, found.actions),
        log_probs=jnp.where(spare, -jnp.inf, found.log_probs),
        rewards=jnp.where(spare, 0.0, found.rewards),
        mask=found.mask & ~spare,
        score=jnp.where(spare, -jnp.inf, found.score),
        finished=found.finished & ~spare,
    )
