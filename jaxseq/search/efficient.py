"""Efficient active search (Hottung et al., 2022), in which only a part of the decoder learns."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxseq._support.batching import default_chunk_size, map_batch
from jaxseq._support.errors import InputError
from jaxseq._support.members import has_method
from jaxseq._support.trees import rows
from jaxseq.algorithms.algorithm import descend
from jaxseq.algorithms.dead_ends import IN_SEARCH, ScoreRange, worth
from jaxseq.decoding import Trajectory, given, sample
from jaxseq.decoding.decoder import Cursor, Decoder
from jaxseq.decoding.starts import first_choices, starting_with
from jaxseq.networks import Policy, PolicyWithAdapters
from jaxseq.problems.examples import explaining_shapes
from jaxseq.problems.problem import Problem, offers
from jaxseq.search.rounds import Rounds, best_of, check_counts, check_selectable
from jaxseq.search.starts import on_instance, variants_of
from jaxseq.types import Params, PyTree

PARTS = ("embeddings", "layer")


class _Learner(NamedTuple):
    """The search under one symmetry."""

    instance: PyTree
    memory: PyTree
    start: Cursor
    adapter: PyTree
    opt_state: optax.OptState


@explaining_shapes
def efficient_active_search(
    policy: Policy,
    params: Params,
    problem: Problem,
    instance: PyTree,
    key: Array,
    samples: int,
    optimizer: optax.GradientTransformation,
    *,
    part: str = "embeddings",
    imitation_weight: float | Array = 0.01,
    batch_size: int = 128,
    temperature: float | Array = 1.0,
    steps: int | None = None,
) -> tuple[Trajectory, Array]:
    """Samples solutions of one instance, and after each batch moves the policy's adapter.

    If the problem has symmetries, they share a batch, each has an adapter of its own, and the first
    choices are forced, as in POMO. The loss is REINFORCE with the batch's mean as its baseline,
    plus the imitation of the best solution so far. The policy needs the methods of
    `networks.PolicyWithAdapters`. The other arguments and the result are those of `active_search`.

    Args:
        part: what learns: the "embeddings" that the policy points at, or one added "layer".
        imitation_weight: λ in the paper, whose scores are tour lengths in the unit square.
    """
    check_counts(samples, batch_size)
    parts = policy, problem, batch_size, temperature, steps, optimizer
    return efficient_rounds(*parts, part, imitation_weight).with_curve(
        params, instance, key, samples
    )


def check_adaptable(policy: Policy) -> None:
    """Raises `InputError` unless the policy has something for this search to move."""
    methods = PolicyWithAdapters.adapter, PolicyWithAdapters.adapted
    if not all(has_method(policy, method) for method in methods):
        raise InputError(
            f"efficient active search needs adapters, and a {type(policy).__name__} has none",
            "use --search active",
        )


def efficient_rounds(
    policy: Policy,
    problem: Problem,
    batch_size: int,
    temperature: float | Array,
    steps: int | None,
    optimizer: optax.GradientTransformation,
    part: str,
    imitation_weight: float | Array = 0.01,
) -> Rounds:
    """A batch at a time. The carry is the learners, the best episode, and the range of scores."""
    check_selectable(problem)
    check_adaptable(policy)
    if part not in PARTS:
        raise ValueError(f"part must be embeddings or layer, not {part!r}")
    forced = int(offers(problem, "symmetries"))  # How many first choices are made for it.

    def prepare(params: Params, instance: PyTree, keys: Array) -> PyTree:
        def begin(variant: PyTree) -> tuple[_Learner, Trajectory]:
            decoder, start = Decoder.begin(policy, params, problem, variant, temperature)
            adapter = policy.adapter(decoder.memory, part, keys[0])
            learner = _Learner(variant, decoder.memory, start, adapter, optimizer.init(adapter))
            return learner, decoder.play(start, sample, keys[0], steps)

        learners, first = jax.vmap(begin)(variants_of(problem, instance, max(1, batch_size // 2)))
        if scale := ScoreRange.of(problem):
            scale = scale.including(first.score, first.finished, IN_SEARCH)
        return jax.lax.stop_gradient((learners, best_of(first), scale)), rows(first, 0)

    def learn(shared: PyTree, own: tuple[_Learner, Array]) -> tuple[_Learner, Trajectory]:
        (params, instance, best, scale), (learner, keys) = shared, own
        decoder = Decoder(policy, params, problem, learner.instance, temperature, None)
        allowed = problem.observe(learner.instance, learner.start.state)[1]
        firsts = first_choices(allowed, len(keys), jax.random.fold_in(keys[0], 1))

        def loss(adapter: PyTree) -> tuple[Array, Trajectory]:
            adapted = dataclasses.replace(decoder, memory=policy.adapted(learner.memory, adapter))

            def play(first: Array, key: Array) -> Trajectory:
                """With no first choice, it replays the best episode."""
                free = adapted.with_noise_drawn(learner.start, sample, key, steps)

                def choose(*step: PyTree) -> Array:
                    drawn = (starting_with(first, free) if forced else free)(*step)
                    return jnp.where(first < 0, given(best.actions)(*step), drawn)

                return adapted.play_to_learn(learner.start, choose, key, steps, None, len(keys))

            played = jax.vmap(play)(
                jnp.append(firsts, -1), keys[jnp.arange(len(keys) + 1) % len(keys)]
            )
            earned = jax.lax.stop_gradient(jax.vmap(worth, (None, 0))(scale, played)[:-1])
            weights = jnp.append((earned - jnp.mean(earned)) / len(keys), imitation_weight)
            likelihoods = jnp.sum(
                jnp.where(played.forbidden, 0, played.log_probs)[:, forced:], axis=1
            )
            return -weights @ likelihoods, rows(played, slice(-1))

        gradient, played = jax.grad(loss, has_aux=True)(learner.adapter)
        adapter, opt_state = descend(optimizer, gradient, learner.adapter, learner.opt_state)
        played = jax.vmap(on_instance, (None, None, 0))(problem, instance, played)
        return learner._replace(adapter=adapter, opt_state=opt_state), played

    def propose(params: Params, instance: PyTree, carry: PyTree, keys: Array) -> PyTree:
        learners, best, scale = carry
        count = len(learners.start.previous_action)
        dealt = keys[jnp.arange(-(-batch_size // count) * count) % batch_size].reshape(-1, count).T
        shared, chunk = (params, instance, best, scale), default_chunk_size(dealt.shape[1])
        learners, played = map_batch(learn, shared, (learners, dealt), chunk)
        played = jax.tree.map(lambda x: jnp.concatenate(x.swapaxes(0, 1))[:batch_size], played)
        best = best_of(jax.tree.map(lambda a, b: jnp.concatenate([a[None], b]), best, played))
        scale = scale and scale.including(played.score, played.finished, IN_SEARCH)
        return (learners, best, scale), played

    return Rounds(problem, batch_size, prepare, propose)
