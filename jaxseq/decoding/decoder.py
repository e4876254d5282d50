"""One scan for greedy, sampled and given actions."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.batching import platform, steps_per_trip
from jaxseq._support.errors import InputError
from jaxseq._support.shapes import check_shapes
from jaxseq.decoding.calls import apply_policy
from jaxseq.decoding.choosers import Chooser, drawn_ahead
from jaxseq.networks.policy import (
    Cached,
    Policy,
    PolicyWithShrinking,
    has_own_unroll,
    settings_of,
    unrolls,
)
from jaxseq.problems.problem import Problem, is_feasible, traits_of
from jaxseq.rl import masked_log_softmax
from jaxseq.types import Params, PyTree

NO_ACTION = -1
_EPISODES_THAT_FILL_A_CPU = 4


class Step(NamedTuple):
    """What a step saw and computed before it chose. `rollout` keeps the parts asked for.

    Attributes:
        view: from `Problem.observe`.
        allowed: [actions]
        scores: [actions], the network's raw output.
        log_probs: [actions], the whole distribution: for a pointer network, its attention.
        carry: the decoder's state.
    """

    view: PyTree
    allowed: Array
    scores: Array
    log_probs: Array
    carry: PyTree


class Trajectory(NamedTuple):
    """One episode. After its end, actions are -1, and log-probabilities and rewards are 0.

    Attributes:
        actions: [steps]
        log_probs: [steps], of those actions.
        rewards: [steps], each step's change in the problem's score.
        mask: [steps], False after the end.
        score: a scalar, the problem's score of the final state.
        finished: a scalar, whether the episode is a solution. It is False if the episode ran out of
            steps, ended in a state that is not `feasible`, or took a `forbidden` action.
        final_state: the problem's.
        recorded: what `record` returned, stacked along a first axis of steps.
    """

    actions: Array
    log_probs: Array
    rewards: Array
    mask: Array
    score: Array
    finished: Array
    final_state: PyTree
    recorded: PyTree

    @property
    def forbidden(self) -> Array:
        """[steps], True where an action was not allowed. Its log-probability is -inf."""
        return self.mask & jnp.isneginf(self.log_probs)


class Cursor(NamedTuple):
    """Where an episode stands between two steps."""

    state: PyTree
    carry: PyTree
    previous_action: Array


class Move(NamedTuple):
    """One step's entry in a trajectory."""

    action: Array
    log_prob: Array
    reward: Array
    live: Array


@dataclasses.dataclass(frozen=True)
class Decoder:
    """The two halves of a step on one encoded instance. A search chooses between them."""

    policy: Policy
    params: Params
    problem: Problem
    instance: PyTree
    temperature: float | Array
    memory: PyTree
    dropout_key: Array | None = None
    statistics: PyTree = None  # In training, batch norm's, as the encoding left them.

    @classmethod
    def begin(
        cls,
        policy: Policy,
        params: Params,
        problem: Problem,
        instance: PyTree,
        temperature: float | Array,
        dropout_key: Array | None = None,
    ) -> tuple[Self, Cursor]:
        """Encodes the instance."""
        decoder = cls(policy, params, problem, instance, temperature, None, dropout_key)
        (memory, carry), statistics = decoder.call("encode", problem.inputs(instance))
        start = Cursor(problem.reset(instance), carry, jnp.int32(NO_ACTION))
        return dataclasses.replace(decoder, memory=memory, statistics=statistics), start

    def call(self, method: str, arguments: PyTree, t: Array | int = -1) -> tuple[PyTree, PyTree]:
        """`apply_policy`, with a key of its own for step t. Encoding is step -1."""
        key = None if self.dropout_key is None else jax.random.fold_in(self.dropout_key, t + 1)
        return apply_policy(self.policy, self.params, method, arguments, key)

    def propose(self, cursor: Cursor, t: Array | int = 0) -> Step:
        """Runs the network, then clip, temperature, mask and log-softmax."""
        view, allowed = self.problem.observe(self.instance, cursor.state)
        arguments = self.memory, cursor.carry, cursor.previous_action, view, allowed
        (scores, carry), _ = self.call("step", arguments, t)
        return self._step(view, allowed, scores, carry)

    def _step(self, view: PyTree, allowed: Array, scores: Array, carry: PyTree) -> Step:
        check_scores(scores, allowed)
        clip = settings_of(self.policy).logit_clip
        if isinstance(clip, Array):  # In a sweep.
            logits = jnp.where(clip == 0, scores, clip * jnp.tanh(scores))
        else:
            logits = clip * jnp.tanh(scores) if clip else scores
        # The mask comes last: its value would overflow if divided by a low temperature.
        log_probs = masked_log_softmax(logits / self.temperature, allowed)
        return Step(view, allowed, scores, log_probs, carry)

    def take(self, cursor: Cursor, step: Step, action: Array) -> tuple[Cursor, Move]:
        """Applies an action, unless the episode is over."""
        action, live = jnp.asarray(action, jnp.int32), jnp.any(step.allowed)
        state, reward = self.apply(cursor.state, action, live)
        return Cursor(state, step.carry, action), _move(step.log_probs, action, reward, live)

    def apply(self, state: PyTree, action: Array, live: Array) -> tuple[PyTree, Array]:
        """The next state and the reward."""
        stepped = self.problem.step(self.instance, state, action)
        stepped = jax.tree.map(lambda new, old: jnp.where(live, new, old), stepped, state)
        if traits_of(self.problem).scored_at_end:
            return stepped, jnp.zeros(())
        before, after = (self.problem.score(self.instance, s) for s in (state, stepped))
        return stepped, jnp.where(live, after - before, 0.0)

    def play(
        self,
        start: Cursor,
        choose: Chooser,
        key: Array | None,
        steps: int | None,
        record: Callable[[Step], PyTree] | None = None,
    ) -> Trajectory:
        """The rest of `rollout`, once the instance is encoded."""
        steps = self.problem.max_steps(self.instance) if steps is None else steps
        choose = self.with_noise_drawn(start, choose, key, steps)

        def advance(cursor: Cursor, clock: tuple[Array, Array | None]) -> tuple[Cursor, PyTree]:
            t, key = clock
            step = self.propose(cursor, t)
            action = choose(key, t, jax.lax.stop_gradient(step.log_probs))
            cursor, move = self.take(cursor, step, action)
            return cursor, (move, record(step) if record else None)

        if settings_of(self.policy).remat:
            advance = jax.checkpoint(advance, prevent_cse=False)
        clock = (jnp.arange(steps), None if key is None else jax.random.split(key, steps))
        end, (moves, recorded) = jax.lax.scan(advance, start, clock, unroll=steps_per_trip())
        return self.trajectory(end, moves, recorded)

    def with_noise_drawn(
        self, start: Cursor, choose: Chooser, key: Array | None, steps: int | None = None
    ) -> Chooser:
        """`drawn_ahead`. `play` sees to that, but not for a chooser that another one wraps."""
        allowed = self.problem.observe(self.instance, start.state)[1]
        steps = self.problem.max_steps(self.instance) if steps is None else steps
        return drawn_ahead(choose, key, steps, jnp.size(allowed))

    def scores_at_once(self, start: Cursor) -> bool:
        """Whether known actions are scored all at once. Steps would each keep a `Cached` carry."""
        if isinstance(start.carry, Cached) and not has_own_unroll(self.policy):
            raise InputError("a policy with a cache needs an unroll that scores as its step does")
        return isinstance(start.carry, Cached) or unrolls(self.policy)

    def play_to_learn(
        self,
        start: Cursor,
        choose: Chooser,
        key: Array | None,
        steps: int | None,
        record: Callable[[Step], PyTree] | None = None,
        episodes: int = 1,
    ) -> Trajectory:
        """`play`, with a quicker gradient if the policy unrolls: it chooses first, and then scores.

        `episodes` is how many the caller maps this over. Many of them already fill a CPU's steps.
        """
        filled = (
            platform() == "cpu"
            and episodes >= _EPISODES_THAT_FILL_A_CPU
            and not isinstance(start.carry, Cached)
        )
        if filled or not self.scores_at_once(start):
            return self.play(start, choose, key, steps, record)
        params, memory, carry = jax.lax.stop_gradient((self.params, self.memory, start.carry))
        chooser = dataclasses.replace(self, params=params, memory=memory)
        first = start._replace(carry=carry)
        drawn = chooser.play(first, choose, key, steps, lambda step: (step.view, step.allowed))
        seen = *drawn.recorded, drawn.rewards, drawn.mask
        shrinks = traits_of(self.problem).shrinking
        shrinks &= unrolls(self.policy, PolicyWithShrinking.unroll_shrinking)
        method = "unroll_shrinking" if shrinks else "unroll"
        return self._scored(method, start, drawn.final_state, drawn.actions, seen, record)

    def follow(
        self, start: Cursor, actions: Array, record: Callable[[Step], PyTree] | None
    ) -> Trajectory:
        """The rest of `replay` for a policy that unrolls: the problem's steps, then its own."""

        def advance(state: PyTree, action: Array) -> tuple[PyTree, PyTree]:
            view, allowed = self.problem.observe(self.instance, state)
            live = jnp.any(allowed)
            state, reward = self.apply(state, action, live)
            return state, (view, allowed, reward, live)

        end, seen = jax.lax.scan(advance, start.state, actions, unroll=steps_per_trip())
        return self._scored("unroll", start, end, actions, seen, record)

    def _scored(
        self,
        method: str,
        start: Cursor,
        end: PyTree,
        actions: Array,
        seen: PyTree,
        record: Callable[[Step], PyTree] | None,
    ) -> Trajectory:
        views, allowed, rewards, live = seen
        previous = jnp.append(start.previous_action, actions)[:-1]
        arguments = self.memory, start.carry, previous, views, allowed
        (scores, carries), _ = self.call(method, arguments, 0)
        steps = jax.vmap(self._step)(views, allowed, scores, carries)
        moves = jax.vmap(_move)(steps.log_probs, actions, rewards, live)
        recorded = jax.vmap(record)(steps) if record else None
        return self.trajectory(start._replace(state=end), moves, recorded)

    def trajectory(self, end: Cursor, moves: Move, recorded: PyTree = None) -> Trajectory:
        """Sums up an episode from its last cursor and its stacked moves."""
        ended = ~jnp.any(self.problem.observe(self.instance, end.state)[1])
        lawful = ~jnp.any(jnp.isneginf(moves.log_prob))
        finished = ended & lawful & is_feasible(self.problem, self.instance, end.state)
        score = self.problem.score(self.instance, end.state)
        if traits_of(self.problem).scored_at_end:
            moves = moves._replace(reward=at_last_step(score, moves.live))
        return Trajectory(*moves, score, finished, end.state, recorded)


def at_last_step(total: Array, mask: Array) -> Array:
    """Rewards [steps] that are 0 but for the last step of `mask` [steps], which gets the total."""
    return jnp.where(jnp.arange(len(mask)) == jnp.sum(mask) - 1, total, 0.0)


def check_scores(scores: Array, allowed: Array) -> None:
    """Refuses a policy's scores that are not one for each action."""
    check_shapes("the problem's allowed [actions]", allowed)
    check_shapes(f"the policy's scores [{len(allowed)}]", scores, advice="give one for each action")


def _move(log_probs: Array, action: Array, reward: Array, live: Array) -> Move:
    log_prob = jnp.where(live, _select(log_probs, action), 0.0)
    return Move(jnp.where(live, action, NO_ACTION), log_prob, reward, live)


def _select(log_probs: Array, action: Array) -> Array:
    """`log_probs[action]`, but -inf out of range, and with no scatter in its gradient."""
    chosen = jnp.arange(len(log_probs)) == action
    return jnp.where(jnp.any(chosen), jnp.sum(log_probs, where=chosen), -jnp.inf)
