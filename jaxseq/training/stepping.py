"""Many updates as one compiled program."""

import functools
import math
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxseq.algorithms import Algorithm, TrainState
from jaxseq.training.batches import Batches, Buckets
from jaxseq.types import Metrics, PyTree

_SECONDS_PER_CALL = 1.0
_CHOICE_STREAM = 2**31  # Past every step number.


class Stepper:
    """Compiles batch generation and the update into one loop, and paces the calls to it.

    The loop's length is an argument, so one program serves a whole run, and where the calls begin
    and end does not change a bit of the result.
    """

    def __init__(
        self, algorithm: Algorithm, batches: Batches | Buckets, key: Array, state: TrainState
    ) -> None:
        @jax.jit
        def step(state: TrainState, buckets: Buckets, key: Array) -> tuple[TrainState, Metrics]:
            batch_key, update_key = jax.random.split(jax.random.fold_in(key, state.step))

            def update(source: Batches) -> tuple[TrainState, Metrics]:
                return algorithm.update(state, source(state.step, batch_key), update_key)

            choice_key = jax.random.fold_in(jax.random.fold_in(key, _CHOICE_STREAM), state.step)
            choice = jax.random.categorical(choice_key, jnp.log(buckets.shares))
            return jax.lax.switch(choice, [functools.partial(update, s) for s in buckets.sources])

        def run(loop: PyTree, count: int, buckets: Buckets, key: Array) -> PyTree:
            def add_step(_: Array, loop: tuple[TrainState, Metrics]) -> PyTree:
                state, metrics = step(loop[0], buckets, key)
                return state, jax.tree.map(jnp.add, loop[1], metrics)

            return jax.lax.fori_loop(0, count, add_step, loop)

        sources, shares = batches if isinstance(batches, Buckets) else ((batches,), jnp.ones(1))
        sources = tuple(s if isinstance(s, Partial) else Partial(s) for s in sources)
        self._arguments = replicate((Buckets(sources, jnp.asarray(shares)), key))
        self._names = list(step.eval_shape(state, *self._arguments)[1])
        self._program = jax.jit(
            run, donate_argnums=0, out_shardings=jax.P(), compiler_options=_compiler_options()
        )
        self._compiled: jax.stages.Compiled | None = None
        self.rate = 0.0  # Steps a second in the latest call.
        self.seconds = 0.0  # Spent in all calls, without compilation.
        self.clear_means()

    def clear_means(self) -> None:
        """Starts the averaging of metrics afresh."""
        self._sums: Metrics = replicate({name: jnp.zeros(()) for name in self._names})
        self._count = 0

    def compile(self, state: TrainState) -> jax.stages.Compiled:
        """Compiles the loop, the first time only."""
        if self._compiled is None:
            self._compiled = self._program.lower((state, self._sums), 1, *self._arguments).compile()
        return self._compiled

    def advance(self, state: TrainState, most: int) -> TrainState:
        """Takes about a second's worth of steps, and at most `most`. Consumes `state`'s buffers."""
        run, first = self.compile(state), int(state.step)
        count = max(1, min(most, math.ceil(self.rate * _SECONDS_PER_CALL)))
        began = time.perf_counter()
        state, self._sums = jax.block_until_ready(run((state, self._sums), count, *self._arguments))
        elapsed = time.perf_counter() - began
        self._count += count
        self.rate = count / elapsed
        self.seconds += elapsed

        last = first + count
        if int(state.step) != last:
            raise ValueError("the algorithm's update must add 1 to state.step")
        for name, mean in self.means().items():
            if not math.isfinite(mean):
                raise FloatingPointError(f"{name} became {mean} between steps {first} and {last}")
        # Metrics are taken before the update, so they miss a last update that went wrong.
        if not all(np.isfinite(weights).all() for weights in jax.tree.leaves(state.params)):
            raise FloatingPointError(f"the weights are not finite at step {last}")
        return state

    def means(self) -> dict[str, float]:
        """Each metric's mean over the steps since `clear_means`."""
        return {name: float(total) / self._count for name, total in self._sums.items()}


def _compiler_options() -> dict[str, bool] | None:
    """In jax 0.10 the CPU's fusion emitters take 300 MB to compile this loop, and gain no speed."""
    if jax.default_backend() == "cpu" and jax.__version_info__ < (0, 11):
        return {"xla_cpu_use_fusion_emitters": False}
    return None


def replicate(tree: PyTree) -> PyTree:
    """Puts a fresh copy on every device of the mesh in force, so that it can be donated."""
    return jax.device_put(jax.tree.map(jnp.copy, tree), jax.P())
