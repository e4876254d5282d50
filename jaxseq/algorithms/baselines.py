"""What REINFORCE subtracts from the return to lower its variance.

Every baseline is a predictor of returns with an optimiser that fits it by least squares.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.tree_util import Partial

from jaxseq.algorithms.algorithm import TrainState, descend
from jaxseq.algorithms.dead_ends import IN_TRAINING, ScoreRange, rewards_of, surprise_bonus
from jaxseq.algorithms.kl import reference_for
from jaxseq.algorithms.q_critic import flat_states
from jaxseq.decoding import Trajectory
from jaxseq.problems import Problem
from jaxseq.rl import discounted_returns
from jaxseq.types import Params, PyTree


class Episodes(NamedTuple):
    """What a baseline may read of the episodes sampled for one instance.

    Attributes:
        features: from `problem.inputs`.
        mask: [n]
        actions: [samples, steps]
        allowed: [samples, steps, actions]
        returns: [samples, steps]
        carries: the policy's, as it made each choice; leaves are [samples, steps, ...].
        instance: the problem's.
        params: the policy's weights. The baseline's gradient does not reach them.
        rewards_of: maps a trajectory of your own, such as a greedy one, to its rewards [steps] as
            training counts them. They differ from `rewards` if the problem has dead ends.
        followed: the state of the baseline's `follower`, if it has one.
    """

    features: PyTree
    mask: Array
    actions: Array
    allowed: Array
    returns: Array
    carries: PyTree
    instance: PyTree = None
    params: Params = None
    rewards_of: Callable[[Trajectory], Array] = None  # type: ignore[assignment]
    followed: PyTree = None


class Follower(NamedTuple):
    """State that a baseline keeps beside its weights, such as a copy of the policy.

    Attributes:
        init: maps the policy's first weights to the state.
        update: maps (that state, the `TrainState` before a step, the step's batch, and
            `Episodes.rewards_of`) to the next.
    """

    init: Callable[[Params], PyTree]
    update: Callable[[PyTree, TrainState, PyTree, Callable[[Trajectory], Array]], PyTree]


class Baseline(NamedTuple):
    """A predictor of returns.

    Attributes:
        params: its first weights.
        optimizer: moves them down the gradient of the mean squared error.
        predict: maps (params, `Episodes`) to values that broadcast to [samples, steps]. The policy
            gradient is unbiased if no value depends on its own episode's action at that step or
            after it.
        returns: maps rewards [steps] to the returns [steps] that are predicted and reinforced.
        follower: keeps what no gradient moves.
    """

    params: Params
    optimizer: optax.GradientTransformation
    predict: Callable[[Params, Episodes], Array]
    returns: Callable[[Array], Array]
    follower: Follower | None = None


class BaselineState(NamedTuple):
    """What an algorithm keeps for its baseline, and with dead ends, the range of the scores."""

    params: Params
    opt_state: optax.OptState
    scale: ScoreRange | None = None
    followed: PyTree = None
    reference: Params | None = None  # For a KL penalty.

    def packed(self) -> tuple[PyTree, ...]:
        """As `TrainState.extra`: a pair, unless there is more to keep."""
        last = max(i for i, x in enumerate(self) if x is not None or i < 2)
        return self[: last + 1]

    @staticmethod
    def network_in(extra: PyTree) -> Params | None:
        """The baseline's weights, if `extra` is from `packed` and the baseline is a network."""
        return extra[0] if type(extra) is tuple and extra and isinstance(extra[0], dict) else None

    def predict(
        self,
        baseline: Baseline,
        params: Params,
        problem: Problem,
        instance: PyTree,
        played: Trajectory,
        costs: Array | float = 0.0,
    ) -> tuple[Array, Array]:
        """Returns and values [samples, steps] of episodes that recorded (..., allowed, carry).

        `costs` are taken from the rewards.
        """
        scale = self.scale and self.scale.around(played.score, played.finished)
        (*_, allowed, carries), counted = played.recorded, Partial(rewards_of, scale)
        rewards = jax.vmap(counted)(played) - costs
        if scale:
            rewards += jax.vmap(surprise_bonus)(played)
        returns = jax.vmap(baseline.returns)(rewards)
        episodes = Episodes(
            *problem.inputs(instance), played.actions, allowed, returns, carries,
            instance, jax.lax.stop_gradient(params), counted, self.followed,
        )  # fmt: skip
        return returns, jnp.broadcast_to(baseline.predict(self.params, episodes), returns.shape)

    def after(
        self,
        baseline: Baseline,
        gradient: Params,
        state: TrainState,
        batch: PyTree,
        scores: Array,
        finished: Array,
        wanted: float = IN_TRAINING,
    ) -> Self:
        """After the step from `state`, whose episodes ended so. `wanted` is `ScoreRange`'s."""
        followed, counted = self.followed, Partial(rewards_of, self.scale)
        if baseline.follower:
            followed = baseline.follower.update(followed, state, batch, counted)
        moved = descend(baseline.optimizer, gradient, self.params, self.opt_state)
        scale = self.scale and self.scale.including(scores, finished, wanted)
        return type(self)(*moved, scale, followed, self.reference)


def first_state(
    baseline: Baseline,
    problem: Problem,
    optimizer: optax.GradientTransformation,
    kl_weight: float | Array,
    params: Params,
) -> TrainState:
    """The `init` of an algorithm that has a baseline."""
    followed = baseline.follower and baseline.follower.init(params)
    opt_state = baseline.optimizer.init(baseline.params)
    reference = reference_for(params, kl_weight)
    kept = BaselineState(baseline.params, opt_state, ScoreRange.of(problem), followed, reference)
    return TrainState(jnp.int32(0), params, optimizer.init(params), kept.packed())


def critic_baseline(
    critic: nn.Module,
    optimizer: optax.GradientTransformation,
    key: Array,
    inputs: tuple[PyTree, Array],
) -> Baseline:
    """A network that predicts the whole return from the instance (Bello et al., Algorithm 1).

    Args:
        critic: a module like `Critic`.
        optimizer: for its weights.
        key: draws its first weights.
        inputs: `problem.inputs` of any one instance, for the shapes.
    """

    def predict(params: Params, episodes: Episodes) -> Array:
        return jnp.asarray(critic.apply({"params": params}, episodes.features, episodes.mask))

    return Baseline(jax.jit(critic.init)(key, *inputs)["params"], optimizer, predict, _whole_return)


def state_value_baseline(
    critic: nn.Module,
    optimizer: optax.GradientTransformation,
    key: Array,
    inputs: tuple[PyTree, Array],
    discount: float | Array = 1.0,
) -> Baseline:
    """Episodic REINFORCE with a baseline: each step is reinforced by δ = G_t - v(S_t).

    Args:
        critic: a module like `StateCritic`.
        optimizer: for its weights.
        key: draws its first weights.
        inputs: `problem.inputs` of any one instance, for the shapes.
        discount: of the returns G_t. Step t is not weighted by a further discount ** t.
    """

    def predict(params: Params, episodes: Episodes) -> Array:
        values = functools.partial(
            critic.apply, {"params": params}, episodes.features, episodes.mask
        )
        return jnp.asarray(jax.vmap(values)(episodes.actions, episodes.allowed))

    variables = jax.jit(critic.init)(key, *inputs, jnp.zeros(1, jnp.int32), inputs[1][None])
    returns = functools.partial(discounted_returns, discount=discount)
    return Baseline(variables["params"], optimizer, predict, returns)


def linear_baseline(size: int, optimizer: optax.GradientTransformation) -> Baseline:
    """A linear map from the policy's carry to the return still to come (Ranzato et al., 2015).

    Args:
        size: how many numbers a carry holds. The baseline's gradient does not reach them.
        optimizer: for its weights, which start at 0.
    """

    def predict(params: Params, episodes: Episodes) -> Array:
        return jax.vmap(flat_states)(episodes.carries) @ params["kernel"] + params["bias"]

    zeros = {"kernel": jnp.zeros(size), "bias": jnp.zeros(())}
    return Baseline(zeros, optimizer, predict, discounted_returns)


def moving_average_baseline(decay: float | Array = 0.99) -> Baseline:
    """b ← decay * b + (1 - decay) * mean return. The first batch sees 0, and sets b to its mean."""
    # The squared error's gradient is 2 (b - mean return), so this update is plain descent.
    optimizer = optax.sgd(lambda step: jnp.where(step == 0, 1.0, 1.0 - decay) / 2)
    return Baseline(jnp.zeros(()), optimizer, lambda average, _: average, _whole_return)


def leave_one_out_baseline() -> Baseline:
    """The mean return of the other samples of the same instance (Kool et al., 2019).

    >>> import jax.numpy as jnp
    >>> from jaxseq.algorithms import Episodes, leave_one_out_baseline
    >>> episodes = Episodes(None, None, None, None, jnp.array([[1.0], [2.0], [6.0]]), None)
    >>> leave_one_out_baseline().predict((), episodes).tolist()
    [[4.0], [3.5], [1.5]]
    """

    def predict(params: Params, episodes: Episodes) -> Array:
        others = len(episodes.returns) - 1
        if not others:
            raise ValueError("the leave-one-out baseline needs reinforce(..., samples=2) or more")
        return (jnp.sum(episodes.returns, axis=0) - episodes.returns) / others

    return Baseline((), optax.identity(), predict, _whole_return)


def shared_baseline() -> Baseline:
    """The mean return of all the samples of an instance, as in POMO (Kwon et al., 2020).

    It includes an episode's own return, which scales the gradient by 1 - 1 / samples.
    """

    def predict(params: Params, episodes: Episodes) -> Array:
        if len(episodes.returns) < 2:
            raise ValueError("the shared baseline needs reinforce(..., samples=2) or more")
        return jnp.mean(episodes.returns, axis=0)

    return Baseline((), optax.identity(), predict, _whole_return)


def _whole_return(rewards: Array) -> Array:
    return jnp.full_like(rewards, jnp.sum(rewards))
