"""Many updates as one compiled program."""

import math
import time

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial

from jaxseq.algorithms import Algorithm, TrainState
from jaxseq.training.batches import Batches
from jaxseq.types import Metrics, PyTree

_SECONDS_PER_CALL = 1.0


class Stepper:
    """Compiles batch generation and the update into one loop, and paces the calls to it.

    The loop's length is an argument, so one program serves a whole run, and where the calls begin
    and end does not change a bit of the result.
    """

    def __init__(
        self, algorithm: Algorithm, batches: Batches, key: Array, state: TrainState
    ) -> None:
        @jax.jit
        def step(state: TrainState, batches: Batches, key: Array) -> tuple[TrainState, Metrics]:
            batch_key, update_key = jax.random.split(jax.random.fold_in(key, state.step))
            return algorithm.update(state, batches(state.step, batch_key), update_key)

        def run(loop: PyTree, count: int, batches: Batches, key: Array) -> PyTree:
            def add_step(_: Array, loop: tuple[TrainState, Metrics]) -> PyTree:
                state, metrics = step(loop[0], batches, key)
                return state, jax.tree.map(jnp.add, loop[1], metrics)

            return jax.lax.fori_loop(0, count, add_step, loop)

        batches = batches if isinstance(batches, Partial) else Partial(batches)
        self._arguments = replicate((batches, key))
        self._names = list(step.eval_shape(state, *self._arguments)[1])
        self._clear()
        program = jax.jit(run, donate_argnums=0, out_shardings=jax.P())
        self._run = program.lower((state, self._sums), 1, *self._arguments).compile()
        self.rate = 0.0  # Steps a second in the latest call.
        self.seconds = 0.0  # Spent in all calls.

    def advance(self, state: TrainState, most: int) -> TrainState:
        """Takes about a second's worth of steps, and at most `most`. Consumes `state`'s buffers."""
        count = max(1, min(most, math.ceil(self.rate * _SECONDS_PER_CALL)))
        began = time.perf_counter()
        result = self._run((state, self._sums), count, *self._arguments)
        state, self._sums = jax.block_until_ready(result)
        elapsed = time.perf_counter() - began
        self._count += count
        self.rate = count / elapsed
        self.seconds += elapsed
        return state

    def means(self) -> dict[str, float]:
        """Each metric's mean over the steps since `take_means` was last called."""
        return {name: float(total) / self._count for name, total in self._sums.items()}

    def take_means(self) -> dict[str, float]:
        """Returns `means` and starts afresh."""
        means = self.means()
        self._clear()
        return means

    def _clear(self) -> None:
        self._sums = replicate({name: jnp.zeros(()) for name in self._names})
        self._count = 0


def replicate(tree: PyTree) -> PyTree:
    """Puts a fresh copy on every device of the mesh in force, so that it can be donated."""
    return jax.device_put(jax.tree.map(jnp.copy, tree), jax.P())
