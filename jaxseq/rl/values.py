"""Returns, and how well a value function predicts them."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes


def discounted_returns(r_t: Array, discount: float | Array = 1.0) -> Array:
    """G_t = r_t + discount * G_{t+1}, with nothing after the last step.

    Args:
        r_t: [steps], the reward for the action at each step.
        discount: a scalar; or [steps], each step's discount of what follows it.

    Returns:
        [steps]

    >>> import jax.numpy as jnp
    >>> from jaxseq.rl import discounted_returns
    >>> discounted_returns(jnp.array([1.0, 2.0, 4.0]), 0.5).tolist()
    [3.0, 4.0, 4.0]
    >>> discounted_returns(jnp.array([1.0, 2.0, 4.0]), jnp.array([1.0, 0.0, 1.0])).tolist()
    [3.0, 2.0, 4.0]
    """
    check_shapes("r_t [steps], discount [steps |]", r_t, discount)

    def accumulate(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        total = step[0] + step[1] * later
        return total, total

    nothing = jnp.zeros((), jnp.result_type(r_t, discount))
    steps = r_t, jnp.broadcast_to(discount, len(r_t)).astype(nothing.dtype)
    return jax.lax.scan(accumulate, nothing, steps, reverse=True)[1]


def generalized_advantages(
    r_t: Array,
    v_t: Array,
    mask_t: Array,
    discount: float | Array = 1.0,
    lambda_: float | Array = 1.0,
    last_value: float | Array = 0.0,
) -> Array:
    """GAE (Schulman et al., 2016, equation 16): A_t = δ_t + discount * λ * A_{t+1}.

    Args:
        r_t: [steps]
        v_t: [steps], the value of the state before each action.
        mask_t: [steps], False after the episode's end.
        discount: a scalar or [steps], as in `discounted_returns`.
        lambda_: a scalar or [steps]. At 0 this is the TD error, and at 1 the return less the value.
        last_value: of the state after the last step, if the episode was cut short there.

    Returns:
        [steps], 0 after the end. It has no gradient.

    >>> import jax.numpy as jnp
    >>> from jaxseq.rl import generalized_advantages
    >>> r_t, v_t, mask_t = jnp.array([0.0, 4.0]), jnp.array([1.0, 2.0]), jnp.ones(2, bool)
    >>> generalized_advantages(r_t, v_t, mask_t, lambda_=0.5).tolist()
    [2.0, 2.0]
    """
    shapes = "r_t [steps], v_t [steps], mask_t [steps], discount [steps |], lambda_ [steps |]"
    check_shapes(shapes, r_t, v_t, mask_t, discount, lambda_)
    following = jnp.where(jnp.append(mask_t[1:], False), jnp.roll(v_t, -1), last_value)
    error_t = jnp.where(mask_t, r_t + discount * following - v_t, 0.0)
    decay_t = jnp.where(mask_t, discount * lambda_, 0.0)
    return jax.lax.stop_gradient(discounted_returns(error_t, decay_t))


def lambda_returns(
    r_t: Array,
    v_t: Array,
    mask_t: Array,
    discount: float | Array = 1.0,
    lambda_: float | Array = 1.0,
    last_value: float | Array = 0.0,
) -> Array:
    """G_t = r_t + discount * ((1 - λ) V_{t+1} + λ G_{t+1}) (Sutton and Barto, 2018, chapter 12).

    The arguments and the shape are those of `generalized_advantages`. It has no gradient.

    >>> import jax.numpy as jnp
    >>> from jaxseq.rl import lambda_returns
    >>> r_t, v_t, mask_t = jnp.array([0.0, 4.0]), jnp.array([1.0, 2.0]), jnp.ones(2, bool)
    >>> lambda_returns(r_t, v_t, mask_t, lambda_=0.5).tolist()
    [3.0, 4.0]
    """
    advantage_t = generalized_advantages(r_t, v_t, mask_t, discount, lambda_, last_value)
    return advantage_t + jax.lax.stop_gradient(jnp.where(mask_t, v_t, 0.0))


def value_loss(v_t: Array, return_t: Array, mask_t: Array) -> Array:
    """The mean squared error of predicted returns (Bello et al., 2016, equation 6).

    Args:
        v_t: [steps], the predictions.
        return_t: [steps], the targets. No gradient flows into them.
        mask_t: [steps], False after the episode's end. Those steps are left out of the mean.

    Returns:
        A scalar.

    >>> import jax.numpy as jnp
    >>> from jaxseq.rl import value_loss
    >>> float(value_loss(jnp.zeros(3), jnp.array([1.0, 3.0, 9.0]), jnp.array([True, True, False])))
    5.0
    """
    check_shapes("v_t [steps], return_t [steps], mask_t [steps]", v_t, return_t, mask_t)
    error_t = jnp.where(mask_t, v_t - jax.lax.stop_gradient(return_t), 0.0)
    return jnp.sum(error_t**2) / jnp.maximum(jnp.sum(mask_t), 1)


def explained_variance(values: Array, returns: Array) -> Array:
    """1 - Var(returns - values) / Var(returns): 1 is perfect, and 0 no better than a constant.

    Args:
        values: any shape.
        returns: the same shape.

    Returns:
        A scalar; 0 if the returns do not vary.
    """
    check_shapes("values [...], returns [...]", values, returns)
    variance = jnp.var(returns)
    varies = variance > 0
    return jnp.where(varies, 1 - jnp.var(returns - values) / jnp.where(varies, variance, 1), 0.0)
