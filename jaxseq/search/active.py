"""Active search: Algorithm 2 of Bello et al. (2016), which trains on the instance being solved."""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxseq._support.batching import as_own, default_chunk_size, map_batch, mean_gradient
from jaxseq._support.trees import rows
from jaxseq.algorithms.algorithm import descend
from jaxseq.algorithms.dead_ends import IN_SEARCH, ScoreRange, worth
from jaxseq.decoding import Trajectory, sample
from jaxseq.decoding.decoder import Decoder
from jaxseq.networks import Policy, Shuffled
from jaxseq.networks.shuffled import can_shuffle
from jaxseq.problems.examples import explaining_shapes
from jaxseq.problems.problem import Problem, traits_of
from jaxseq.rl import policy_gradient_loss
from jaxseq.search.rounds import Rounds, check_counts, check_selectable
from jaxseq.types import Params, PyTree


@explaining_shapes
def active_search(
    policy: Policy,
    params: Params,
    problem: Problem,
    instance: PyTree,
    key: Array,
    samples: int,
    optimizer: optax.GradientTransformation,
    *,
    batch_size: int = 128,
    average_decay: float = 0.99,
    shuffle: bool | None = None,
    temperature: float | Array = 1.0,
    steps: int | None = None,
) -> tuple[Trajectory, Array]:
    """Samples solutions of one instance, and after each batch moves a copy of the weights.

    For a search from scratch, pass weights from `init_params`. The other arguments are `rollout`'s.
    As in every search there is no dropout, and batch norm keeps its running statistics.

    Args:
        samples: how many solutions to draw, K in the paper.
        optimizer: the paper's is Adam, at a hundredth of the training rate for a trained model.
        batch_size: the solutions between two updates, B in the paper.
        average_decay: of the baseline, a moving average that starts at the first batch's mean.
        shuffle: show the policy the inputs in a new order for each solution, as the paper does.
            By default that is done if the problem has `unordered = True`, and its features and
            view leave no doubt about which axes to move (see `networks.Shuffled`).

    Returns:
        The trajectory with the best score, as in `sample_search`, and the best score so far after
        each batch, [⌈samples / batch_size⌉], which is -inf until an episode is `finished`.

    >>> import jax, optax
    >>> from jaxseq.search import active_search
    >>> from jaxseq import networks, problems
    >>> policy, problem = networks.NearestNeighbour(), problems.WindowedTSP(5)
    >>> cities = problem.generate(key := jax.random.key(0))
    >>> model, adam = (policy, {}, problem), optax.adam(1e-3)
    >>> best, curve = jax.jit(lambda: active_search(*model, cities, key, 8, adam, batch_size=4))()
    >>> curve.shape, bool(curve[-1] == best.score)
    ((2,), True)
    """
    check_counts(samples, batch_size)
    search = active_rounds(
        policy, problem, batch_size, temperature, steps, optimizer, average_decay, shuffle
    )
    return search.with_curve(params, instance, key, samples)


def active_rounds(
    policy: Policy,
    problem: Problem,
    batch_size: int,
    temperature: float | Array,
    steps: int | None,
    optimizer: optax.GradientTransformation,
    average_decay: float = 0.99,
    shuffle: bool | None = None,
) -> Rounds:
    """`active_search`, a batch at a time.

    The carry is the weights, their optimiser's state, b, and with dead ends, the range of scores.
    """
    check_selectable(problem)
    chunk = default_chunk_size()
    unordered = traits_of(problem).unordered

    def play(params: Params, instance: PyTree, key: Array, learning: bool = False) -> Trajectory:
        order_key, key = jax.random.split(key)
        instance = as_own(instance)
        (features, mask), shown = problem.inputs(instance), policy
        view = problem.observe(instance, problem.reset(instance))[0]
        if shuffle or (shuffle is None and unordered and can_shuffle(features, mask, view)):
            shown = Shuffled.at_random(policy, order_key, mask)
        decoder, start = Decoder.begin(shown, params, problem, instance, temperature)
        return (decoder.play_to_learn if learning else decoder.play)(start, sample, key, steps)

    def mean_worth(scale: ScoreRange | None, played: Trajectory) -> Array:
        return jnp.mean(jax.vmap(worth, (None, 0))(scale, played))

    def prepare(params: Params, instance: PyTree, keys: Array) -> PyTree:
        first = map_batch(lambda params, key: play(params, instance, key), params, keys, chunk)
        if scale := ScoreRange.of(problem):
            scale = scale.including(first.score, first.finished, IN_SEARCH)
        return (params, optimizer.init(params), mean_worth(scale, first), scale), rows(first, 0)

    def propose(_: Params, instance: PyTree, carry: PyTree, keys: Array) -> PyTree:
        params, opt_state, baseline, scale = carry

        def loss(params: Params, key: Array) -> tuple[Array, Trajectory]:
            played = play(params, instance, key, learning=True)
            advantages = jnp.full_like(played.log_probs, worth(scale, played) - baseline)
            return policy_gradient_loss(played.log_probs, advantages, played.mask), played

        gradient, played = mean_gradient(loss, params, keys, chunk)
        params, opt_state = descend(optimizer, gradient, params, opt_state)
        baseline = average_decay * baseline + (1 - average_decay) * mean_worth(scale, played)
        if scale:
            scale = scale.including(played.score, played.finished, IN_SEARCH)
        return (params, opt_state, baseline, scale), played

    return Rounds(problem, batch_size, prepare, propose)
