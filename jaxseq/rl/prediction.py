"""Estimating a policy's values: Monte Carlo, TD(0) and LSTD (Sutton and Barto, 2018)."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.rl.values import discounted_returns

_EPISODE = "values [states], s_t [steps], r_t [steps], discount [steps |]"


def td_error(v_tm1: Array, r_t: Array, discount_t: Array | float, v_t: Array) -> Array:
    """δ = r + discount * V(s') - V(s), elementwise. No gradient flows into V(s').

    The discount is 0 on a step that ends the episode.

    >>> import jax.numpy as jnp
    >>> from jaxseq.rl import td_error
    >>> float(td_error(jnp.array(1.0), jnp.array(2.0), 0.5, jnp.array(4.0)))
    3.0
    """
    check_shapes("v_tm1 [...], r_t [...], v_t [...]", v_tm1, r_t, v_t)
    return jax.lax.stop_gradient(r_t + discount_t * v_t) - v_tm1


def monte_carlo_update(
    values: Array, s_t: Array, r_t: Array, step_size: float | Array, discount: float | Array = 1.0
) -> Array:
    """V(s) ← V(s) + step_size * (G - V(s)), for each visit of one episode in turn.

    Args:
        values: [states]
        s_t: [steps], the states visited, then -1 after the end.
        r_t: [steps], the reward on leaving each of them.
        discount: a scalar or [steps].

    Returns:
        [states]
    """
    check_shapes(_EPISODE, values, s_t, r_t, discount)

    def visit(values: Array, step: tuple[Array, Array]) -> tuple[Array, None]:
        state, total = step
        return _moved(values, state, step_size * (total - values[state])), None

    return_t = discounted_returns(jnp.where(s_t >= 0, r_t, 0.0), discount)
    return jax.lax.scan(visit, values, (s_t, return_t))[0]


def td_update(
    values: Array, s_t: Array, r_t: Array, step_size: float | Array, discount: float | Array = 1.0
) -> Array:
    """TD(0): V(s) ← V(s) + step_size * δ, for each step of one whole episode in turn.

    The arguments are those of `monte_carlo_update`. Nothing follows the last state.
    """
    check_shapes(_EPISODE, values, s_t, r_t, discount)

    def visit(values: Array, step: tuple[Array, ...]) -> tuple[Array, None]:
        state, reward, discount, following = step
        error = td_error(values[state], reward, discount * (following >= 0), values[following])
        return _moved(values, state, step_size * error), None

    steps = s_t, r_t, jnp.broadcast_to(discount, len(r_t)), jnp.append(s_t[1:], -1)
    return jax.lax.scan(visit, values, steps)[0]


def lstd(
    x_tm1: Array, r_t: Array, discount_t: Array, x_t: Array, ridge: float | Array = 0.0
) -> Array:
    """The weights w of V(s) = w · x(s) at which TD(0) would rest (Bradtke and Barto, 1996).

    Args:
        x_tm1: [steps, features], of the states left, from any number of episodes. A row of zeros
            is padding.
        r_t: [steps]
        discount_t: [steps], 0 on a step that ends an episode.
        x_t: [steps, features], of the states reached.
        ridge: is added to the diagonal, for features that the data does not tell apart.

    Returns:
        [features]
    """
    shapes = "x_tm1 [steps, features], r_t [steps], discount_t [steps], x_t [steps, features]"
    check_shapes(shapes, x_tm1, r_t, discount_t, x_t)
    with jax.default_matmul_precision("highest"):  # Solving magnifies an accelerator's rounding.
        matrix = x_tm1.T @ (x_tm1 - discount_t[:, None] * x_t) + ridge * jnp.eye(x_t.shape[1])
        return jnp.linalg.solve(matrix, x_tm1.T @ r_t)


def _moved(values: Array, state: Array, change: Array) -> Array:
    return values.at[state].add(jnp.where(state >= 0, change, 0.0))
