"""The LSTM, the GRU and the additive attention that the networks are made of."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.nn.initializers import Initializer
from jax.typing import DTypeLike

from jaxseq._support.batching import platform
from jaxseq.networks.products import LoopKernel, dense, times, times_in_loop
from jaxseq.networks.recurrence import recur
from jaxseq.rl import masked_log_softmax
from jaxseq.types import PyTree

LSTMState = tuple[Array, Array]  # the output and the cell, each [width]


def weight_init(scale: float | None) -> Initializer:
    """Uniform in ±scale, as in the papers; or for None, normal with a variance of 1 / fan-in."""
    if scale is None:
        return nn.initializers.variance_scaling(1.0, "fan_in", "normal")

    def uniform(key: Array, shape: tuple[int, ...], dtype: DTypeLike = jnp.float32) -> Array:
        return jax.random.uniform(key, shape, dtype, -scale, scale)

    return uniform  # type: ignore[return-value]


def uniform_or_lecun(scale: float | None) -> Initializer:
    """Like `weight_init`, but for None it is Flax's default, whose normal is truncated."""
    return weight_init(scale) if scale else nn.initializers.lecun_normal()


def homogeneous(features: Array, mask: Array) -> Array:
    """Zeroes the padding of [n, d] and appends a 1 to each row, so that a matrix holds its bias."""
    return jnp.pad(jnp.where(mask[:, None], features, 0.0), ((0, 0), (0, 1)), constant_values=1.0)


class LSTM(nn.Module):
    """An LSTM whose input is `x @ embedding`, for a short vector x such as a point.

    The embedding and the input weights are both linear, so `fold` multiplies them once, and a step
    multiplies by [d, 4 width] and not by [width, 4 width]. That halves the cost of a step, and is
    why this is not Flax's cell.
    """

    width: int
    init_scale: float | None = None

    def setup(self) -> None:
        init, shape = weight_init(self.init_scale), (self.width, 4 * self.width)
        self.input_kernel = self.param("input_kernel", init, shape)
        self.hidden_kernel = self.param("hidden_kernel", init, shape)
        self.bias = self.param("bias", nn.initializers.zeros, shape[1:])

    def fold(self, embedding: Array) -> Array:
        """Maps an embedding [d, width] to the matrix [d + 1, 4 width] from (x, 1) to the gates."""
        return jnp.concatenate([embedding @ self.input_kernel, self.bias[None]])

    def step(self, state: LSTMState, gate_inputs: Array, hidden_kernel: LoopKernel) -> LSTMState:
        """One step, given its inputs to the gates [4 width], and its own hidden kernel."""
        return _lstm_cell(state, gate_inputs, times_in_loop(state[0], hidden_kernel))

    def unroll(self, state: LSTMState, gate_inputs: Array, mask: Array) -> LSTMState:
        """The state after each step, for gate inputs [n, 4 width] in `mask` [n]."""
        return recur(_lstm_cell, state, gate_inputs, mask, self.hidden_kernel)

    def read(self, xs: Array, mask: Array, embedding: Array) -> tuple[Array, LSTMState]:
        """Reads xs [n, d], skipping padding. Returns outputs [n, width] and the last state."""
        gate_inputs = times(homogeneous(xs, mask), self.fold(embedding))
        zeros = jnp.zeros(self.width, gate_inputs.dtype)
        outputs, cells = self.unroll((zeros, zeros), gate_inputs, mask)
        # Under vmap, this also moves the batch's axis to the front, or every glimpse would.
        return jnp.where(mask[:, None], outputs, 0), (outputs[-1], cells[-1])


def _lstm_cell(state: tuple[Array, ...], gate_inputs: Array, recurrent: Array) -> LSTMState:
    write, keep, candidate, show = jnp.split(gate_inputs + recurrent, 4)
    cell = nn.sigmoid(keep) * state[1] + nn.sigmoid(write) * jnp.tanh(candidate)
    return nn.sigmoid(show) * jnp.tanh(cell), cell


class GRU(nn.Module):
    """A GRU with one matrix for its input and one for its state, where Flax's cell has six."""

    width: int
    init_scale: float | None = None

    def setup(self) -> None:
        init, shape = uniform_or_lecun(self.init_scale), (self.width, 3 * self.width)
        self.input = dense(3 * self.width, kernel_init=init)
        self.hidden_kernel = self.param("hidden_kernel", init, shape)

    def step(self, state: Array, x: Array) -> Array:
        """Maps a state [width] and an input [d] to the next state."""
        return _gru_cell((state,), self.input(x), state @ self.hidden_kernel)[0]

    def read(self, xs: Array, mask: Array, reverse: bool = False) -> Array:
        """Maps xs [n, d] to states [n, width], skipping padding."""
        order, zeros = slice(None, None, -1 if reverse else 1), jnp.zeros(self.width, xs.dtype)
        states = recur(_gru_cell, (zeros,), self.input(xs[order]), mask[order], self.hidden_kernel)
        return states[0][order]


def _gru_cell(state: tuple[Array, ...], gate_inputs: Array, product: Array) -> tuple[Array]:
    given, recurrent = jnp.split(gate_inputs, 3), jnp.split(product, 3)
    reset, keep = (nn.sigmoid(given[gate] + recurrent[gate]) for gate in range(2))
    return (keep * state[0] + (1 - keep) * jnp.tanh(given[2] + reset * recurrent[2]),)


class AdditiveAttention(nn.Module):
    """u_j = vᵀ tanh(W_ref r_j + W_q q) (Bello et al., 2016, equation 8).

    Since tanh(a + b) = 1 - 2 / (1 + e²ᵃ e²ᵇ), the keys are kept as exponentials, and a step pays a
    division for each of their entries in place of a tanh. In bfloat16 they are not: the
    exponential of a small number is near 1, and eight bits would keep almost nothing of it.
    """

    width: int
    init_scale: float | None = None

    def setup(self) -> None:
        init = weight_init(self.init_scale)
        self.reference = dense(self.width, kernel_init=init)
        self.query = dense(self.width, use_bias=False, kernel_init=init)
        self.v = self.param("v", init, (self.width, 1))

    def keys(self, references: Array) -> Array:
        """Maps references [n, d] to keys [n, width], once for all queries."""
        return self.as_keys(self.reference(references))

    def as_keys(self, projections: Array) -> Array:
        """The keys [n, width] of references that are projected already."""
        return projections if self.v.dtype == jnp.bfloat16 else _exponential(projections)

    def __call__(self, keys: Array, query: Array) -> Array:
        """Scores keys [n, width] against a query [d] or several [steps, d]: [n] or [steps, n]."""
        score = functools.partial(_additive_scores, keys, v=self.v[:, 0])
        query = self.as_keys(self.query(query))
        if query.ndim == 1:
            return score(query)
        # One query's activations fit a CPU's cache. An accelerator never writes them out.
        if platform() == "cpu" and keys.dtype != jnp.bfloat16:  # A loop would sum in bfloat16.
            return jax.lax.map(score, query)
        return jax.vmap(score)(query)

    def glimpse(self, keys: Array, references: Array, query: Array, mask: Array) -> Array:
        """The mean [..., d] of the references in `mask` [..., n], by attention (equation 12)."""
        weights = jnp.exp(masked_log_softmax(self(keys, query), mask))
        return weights.astype(references.dtype) @ references


def _exponential(projection: Array) -> Array:
    """e²ˣ, with x held within ±30 so that gradients stay finite. Trained models reach about 12."""
    return jnp.exp(2 * jnp.clip(projection, -30, 30))


# Computing the [n, width] activations again on the way back is much faster than keeping them for
# every step, and takes memory from O(n² width) to O(n width).
@functools.partial(jax.checkpoint, prevent_cse=False)
def _additive_scores(keys: Array, query: Array, v: Array) -> Array:
    if v.dtype == jnp.bfloat16:  # Summed in float32: the scores differ by far less than their size.
        return jnp.sum(jnp.tanh(jnp.float32(keys) + query) * v, axis=1)
    if platform() != "cpu":  # Sums fuse with what they sum, and products of matrices do not.
        return _summed_scores(keys, query, v)
    return _exponential_scores(keys, query, v)


@jax.custom_jvp
def _summed_scores(keys: Array, query: Array, v: Array) -> Array:
    return jnp.sum((1 - 2 / (1 + keys * query)) * v, axis=1)


@_summed_scores.defjvp
def _summed_scores_jvp(primals: PyTree, tangents: PyTree) -> tuple[Array, Array]:
    (keys, query, v), (dkeys, dquery, dv) = primals, tangents
    s = 1 / (1 + keys * query)
    moved = s * s * (2 * v) * (dkeys * query + keys * dquery) + (1 - 2 * s) * dv
    return _summed_scores(*primals), jnp.sum(moved, axis=1)


@jax.custom_jvp
def _exponential_scores(keys: Array, query: Array, v: Array) -> Array:
    return (1 - 2 / (1 + keys * query)) @ v


@_exponential_scores.defjvp
def _exponential_scores_jvp(primals: PyTree, tangents: PyTree) -> tuple[Array, Array]:
    """In the gradient, each sum over the keys is a product. jax 0.10 is very slow at plain sums."""
    (keys, query, v), (dkeys, dquery, dv) = primals, tangents
    s = 1 / (1 + keys * query)
    by_keys = jnp.sum(dkeys * (s * s) * (2 * v * query), axis=1)
    by_query = keys / (1 + keys * query) ** 2 @ (2 * v * dquery)
    return _exponential_scores(*primals), by_keys + by_query + jnp.sum(dv) - s @ (2 * dv)
