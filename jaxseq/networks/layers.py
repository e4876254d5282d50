"""The LSTM, the GRU and the additive attention that the networks are made of."""

import functools
from typing import NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.nn.initializers import Initializer
from jax.typing import DTypeLike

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


class LoopKernel(NamedTuple):
    """A matrix that a loop multiplies by, with the transpose that the loop's gradient needs.

    Left to itself, XLA transposes it again at every step, which took a quarter of a CPU's time.
    """

    matrix: Array
    transposed: Array

    @classmethod
    def of(cls, matrix: Array) -> Self:
        """Call this outside the loop."""
        return cls(matrix, matrix.T)


@jax.custom_jvp
def _times(x: Array, kernel: LoopKernel) -> Array:
    return x @ kernel.matrix


@_times.defjvp
def _times_jvp(primals: PyTree, tangents: PyTree) -> tuple[Array, Array]:
    (x, kernel), (dx, dkernel) = primals, tangents
    return _times(x, kernel), jnp.einsum("i,ji->j", dx, kernel.transposed) + x @ dkernel.matrix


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
        """Maps an embedding [d, width] to the matrix [d, 4 width] that takes x to the gates."""
        return embedding @ self.input_kernel

    def step(self, state: LSTMState, gate_inputs: Array, hidden_kernel: LoopKernel) -> LSTMState:
        """One step, given `x @ fold(embedding)`, [4 width], and its own hidden kernel."""
        return _lstm_step(state, gate_inputs + self.bias, hidden_kernel)

    def read(self, xs: Array, mask: Array, embedding: Array) -> tuple[Array, LSTMState]:
        """Reads xs [n, d], skipping padding. Returns outputs [n, width] and the last state."""
        folded, bias = self.fold(embedding), self.bias
        hidden_kernel = LoopKernel.of(self.hidden_kernel)

        def read_one(state: LSTMState, row: tuple[Array, Array]) -> tuple[LSTMState, Array]:
            x, real = row
            output, cell = _lstm_step(state, x @ folded + bias, hidden_kernel)
            return (jnp.where(real, output, state[0]), jnp.where(real, cell, state[1])), output

        zeros = jnp.zeros(self.width, folded.dtype)
        state, outputs = jax.lax.scan(read_one, (zeros, zeros), (xs, mask))
        # Under vmap, this also moves the batch's axis to the front, or every glimpse would.
        return jnp.where(mask[:, None], outputs, 0), state


def _lstm_step(state: LSTMState, gate_inputs: Array, hidden_kernel: LoopKernel) -> LSTMState:
    output, cell = state
    write, keep, candidate, show = jnp.split(gate_inputs + _times(output, hidden_kernel), 4)
    cell = nn.sigmoid(keep) * cell + nn.sigmoid(write) * jnp.tanh(candidate)
    return nn.sigmoid(show) * jnp.tanh(cell), cell


class GRU(nn.Module):
    """A GRU with one matrix for its input and one for its state, where Flax's cell has six."""

    width: int
    init_scale: float | None = None

    def setup(self) -> None:
        init, shape = uniform_or_lecun(self.init_scale), (self.width, 3 * self.width)
        self.input = nn.Dense(3 * self.width, kernel_init=init)
        self.hidden_kernel = self.param("hidden_kernel", init, shape)

    def step(self, state: Array, x: Array) -> Array:
        """Maps a state [width] and an input [d] to the next state."""
        return _gru_step(state, self.input(x), self.hidden_kernel)

    def read(self, xs: Array, mask: Array, reverse: bool = False) -> Array:
        """Maps xs [n, d] to states [n, width], skipping padding."""
        hidden_kernel = self.hidden_kernel

        def read_one(state: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
            state = jnp.where(row[1], _gru_step(state, row[0], hidden_kernel), state)
            return state, state

        zeros = jnp.zeros(self.width, xs.dtype)
        return jax.lax.scan(read_one, zeros, (self.input(xs), mask), reverse=reverse)[1]


def _gru_step(state: Array, gate_inputs: Array, hidden_kernel: Array) -> Array:
    given, recurrent = jnp.split(gate_inputs, 3), jnp.split(state @ hidden_kernel, 3)
    reset, keep = (nn.sigmoid(given[gate] + recurrent[gate]) for gate in range(2))
    return keep * state + (1 - keep) * jnp.tanh(given[2] + reset * recurrent[2])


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
        self.reference = nn.Dense(self.width, kernel_init=init)
        self.query = nn.Dense(self.width, use_bias=False, kernel_init=init)
        self.v = self.param("v", init, (self.width, 1))

    def keys(self, references: Array) -> Array:
        """Maps references [n, d] to keys [n, width], once for all queries."""
        return self.as_keys(self.reference(references))

    def as_keys(self, projections: Array) -> Array:
        """The keys [n, width] of references that are projected already."""
        return projections if self.v.dtype == jnp.bfloat16 else _exponential(projections)

    def __call__(self, keys: Array, query: Array) -> Array:
        """Scores keys [n, width] against a query [d]: [n]."""
        return _additive_scores(keys, self.query(query), self.v[:, 0])

    def glimpse(self, keys: Array, references: Array, query: Array, mask: Array) -> Array:
        """The mean [d] of the references in `mask` [n], weighted by attention (equation 12)."""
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
    return _exponential_scores(keys, _exponential(query), v)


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
