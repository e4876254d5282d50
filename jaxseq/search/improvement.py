"""Improvement: ruin a solution, have the policy finish it again, and accept by annealing."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.kernels import as_one_kernel, changed_if
from jaxseq.decoding import Chooser, greedy, sample
from jaxseq.decoding.decoder import Cursor, Decoder
from jaxseq.networks import Policy
from jaxseq.problems.examples import explaining_shapes
from jaxseq.problems.problem import Problem, is_feasible, offers, traits_of
from jaxseq.search.rounds import check_selectable
from jaxseq.types import Params, PyTree

HEAT = (1.0, 0.02)
_INPUTS_PER_ROUND = 256


class Attempt(NamedTuple):
    """A finished episode. `actions` [steps] is None for a problem with a `ruin`."""

    score: Array
    final_state: PyTree
    feasible: Array
    actions: Array | None


class Improvement(NamedTuple):
    """The best solution that `improve` has found, and what it needs to go on.

    Attributes:
        score: the problem's.
        final_state: the problem's.
        feasible: whether it is a whole solution. Any that is beats all that are not.
        actions: [steps] that lead to it; None for a problem with a `ruin`.
        rounds: so far.
        current: the solution that the next round would ruin, which may be worse.
    """

    score: Array
    final_state: PyTree
    feasible: Array
    actions: Array | None
    rounds: Array
    current: Attempt


@explaining_shapes
def improve(
    policy: Policy,
    params: Params,
    problem: Problem,
    instance: PyTree,
    key: Array,
    rounds: int | Array,
    *,
    previous: Improvement | None = None,
    state: PyTree = None,
    heat: tuple[float | Array, float | Array] = HEAT,
    horizon: int | Array | None = None,
    temperature: float | Array | None = None,
) -> Improvement:
    """Improves a solution of one instance, in one compiled loop. The instance is encoded once.

    A round calls the problem's `ruin`, or if it has none, keeps a random prefix of the actions. The
    policy then finishes the episode. A worse result is accepted with probability exp(-loss / heat),
    and one that is not feasible never replaces one that is.

    For a problem with an `undo`, the state is copied only to keep a new best. That is done once in
    as many rounds as there are 256 inputs, so that no cost of a round grows with their number.

    Args:
        key: a round's key follows from this and the round's number.
        rounds: how many to add. It may be traced.
        previous: what an earlier call returned, to go on from.
        state: to start from, for a problem with a `ruin`. By default, the start is greedy search's.
        heat: in round 0 and at the horizon, between which it falls geometrically. The unit is the
            best solution's total reward for each input, such as a tour's mean edge.
        horizon: by default, the end of this call. Calls that share one give what one call does.
        temperature: of the policy's sampling. By default it is 1, unless the problem has
            `rebuilt_greedily = True`.

    >>> import jax
    >>> from jaxseq.search import improve
    >>> from jaxseq import networks, problems
    >>> line = [[abs(i - j) for j in range(6)] for i in range(6)]
    >>> instance, key = problems.routing_instance(line), jax.random.key(0)
    >>> found = improve(networks.RuinRule(), {}, problems.Routing(), instance, key, 100)
    >>> float(found.score)
    -10.0
    """
    check_selectable(problem)
    if state is not None and not offers(problem, "ruin"):
        raise ValueError("only a problem with a method ruin can start from a state")
    previous = previous or unbegun(problem, instance, state)
    if temperature is None and not traits_of(problem).rebuilt_greedily:
        temperature = 1.0
    end = jnp.maximum(previous.rounds, 0) + jnp.int32(rounds)
    numbers = (
        end,
        jnp.int32(end if horizon is None else horizon),
        jnp.array(heat, jnp.float32),
        temperature,
    )
    arguments = jax.tree.map(jnp.asarray, (params, instance, previous, *numbers))
    search = functools.partial(_improve, policy, problem)
    if not offers(problem, "undo"):
        return search(key, *jax.lax.stop_gradient(arguments))
    return as_one_kernel(search, key, *jax.lax.stop_gradient(arguments))


def unbegun(problem: Problem, instance: PyTree, start: PyTree = None) -> Improvement:
    """A `previous` from before the first solution, which is made as round -1.

    That goes on from `start`: a state, or for a problem without a `ruin`, actions [steps].
    """
    state, actions = problem.reset(instance), None
    if offers(problem, "ruin"):
        state = state if start is None else start
    else:
        actions = jnp.full(problem.max_steps(instance), -1 if start is None else start, jnp.int32)
    blank = Attempt(jnp.full((), -jnp.inf, float), state, jnp.bool_(False), actions)
    return Improvement(*blank, jnp.int32(-1), blank)


def _improve(
    policy: Policy,
    problem: Problem,
    key: Array,
    params: Params,
    instance: PyTree,
    previous: Improvement,
    end: Array,
    horizon: Array,
    heat: Array,
    temperature: Array | None,
) -> Improvement:
    spread = 1.0 if temperature is None else temperature
    decoder, start = Decoder.begin(policy, params, problem, instance, spread)
    origin = 0.0 if traits_of(problem).scored_at_end else problem.score(instance, start.state)
    inputs = jnp.maximum(jnp.sum(problem.inputs(instance)[1]), 1)
    stride = 1 + inputs // _INPUTS_PER_ROUND if offers(problem, "undo") else 1
    hot, cold = jnp.log(jnp.maximum(heat, 1e-20))

    def one_round(number: Array, loop: tuple[Attempt, Attempt]) -> tuple[Attempt, Attempt]:
        (best, current), first = loop, number < 0
        ruin_key, choice_key, luck_key = jax.random.split(jax.random.fold_in(key, number), 3)
        choose = greedy if temperature is None else functools.partial(_sample_unless, first)
        if offers(problem, "ruin"):
            ruined = changed_if(
                ~first, lambda x: problem.ruin(instance, x, ruin_key), current.final_state
            )
            tried = _finished(decoder, start._replace(state=ruined), choose, choice_key)
        else:
            taken = jnp.sum(current.actions >= 0)  # type: ignore[operator]
            kept = jnp.where(first, taken, jax.random.randint(ruin_key, (), 0, taken))
            tried = _replayed(decoder, start, current.actions, kept, choose, choice_key)
        warmth = jnp.exp(hot + (cold - hot) * jnp.minimum(number / jnp.maximum(horizon, 1), 1))
        allowance = (
            warmth * jnp.abs(best.score - origin) / inputs * jax.random.exponential(luck_key)
        )
        accepted = first | _beats(tried, current, allowance)
        if offers(problem, "undo"):
            undo = functools.partial(problem.undo, instance)
            current = _judged(problem, instance, changed_if(~accepted, undo, tried.final_state))
        else:
            current = jax.tree.map(functools.partial(jnp.where, accepted), tried, current)
        due = ((horizon - 1 - number) % stride == 0) & _beats(current, best, 0.0)
        return changed_if(first | due, lambda _: current, best), current

    loop = Attempt(*previous[:4]), previous.current
    loop = jax.lax.fori_loop(previous.rounds, end, one_round, loop)
    return Improvement._make((*loop[0], end, loop[1]))


def _sample_unless(first: Array, key: Array | None, t: Array, log_probs: Array) -> Array:
    return jnp.where(first, greedy(key, t, log_probs), sample(key, t, log_probs))


def _beats(new: Attempt, old: Attempt, allowance: Array | float) -> Array:
    better = new.score - old.score > -allowance
    if new.actions is not None and old.actions is not None:  # The later a dead end, the better.
        further = jnp.sum(new.actions >= 0) - jnp.sum(old.actions >= 0)
        better = jnp.where(new.feasible | (further == 0), better, further > 0)
    return jnp.where(new.feasible == old.feasible, better, new.feasible)


def _judged(problem: Problem, instance: PyTree, state: PyTree) -> Attempt:
    score = jnp.asarray(problem.score(instance, state), float)
    return Attempt(score, state, is_feasible(problem, instance, state), None)


def _finished(decoder: Decoder, cursor: Cursor, choose: Chooser, key: Array) -> Attempt:
    """Unlike `rollout`, it takes only the steps that are left, and keeps no record of them."""
    problem, instance = decoder.problem, decoder.instance

    def advance(loop: tuple[Cursor, Array, Array]) -> tuple[Cursor, Array, Array]:
        cursor, t, _ = loop
        step = decoder.propose(cursor, t)
        if choose is greedy:  # It needs no probabilities.
            action = _first_best(jnp.where(step.allowed, step.scores, -jnp.inf))
        else:
            action = choose(jax.random.fold_in(key, t), t, step.log_probs)
        action, live = jnp.int32(action), jnp.any(step.allowed)
        state = changed_if(live, lambda state: problem.step(instance, state, action), cursor.state)
        return Cursor(state, step.carry, action), t + 1, live

    start, most = (cursor, jnp.int32(0), jnp.bool_(True)), problem.max_steps(instance)
    end, _, unfinished = jax.lax.while_loop(lambda x: x[2] & (x[1] <= most), advance, start)
    found = _judged(problem, instance, end.state)
    return found._replace(feasible=found.feasible & ~unfinished)


def _first_best(scores: Array) -> Array:
    """`argmax` by way of whole numbers in the same order, which a CPU compares much faster."""
    bits = jax.lax.bitcast_convert_type(jnp.float32(scores), jnp.int32)
    ranks = jnp.where(bits < 0, ~bits ^ jnp.int32(-(2**31)), bits)
    return jnp.min(jnp.where(ranks == jnp.max(ranks), jnp.arange(len(ranks)), len(ranks)))


def _replayed(
    decoder: Decoder, start: Cursor, actions: Any, kept: Array, choose: Chooser, key: Array
) -> Attempt:
    """The policy reads the first `kept` actions as if it had chosen them, and goes on."""

    def after_prefix(key: Array | None, t: Array, log_probs: Array) -> Array:
        return jnp.where(t < kept, actions[t], choose(key, t, log_probs))

    played = decoder.play(start, after_prefix, key, None)
    score = jnp.asarray(played.score, float)
    return Attempt(score, played.final_state, played.finished, played.actions)
