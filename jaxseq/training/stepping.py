"""Many updates as one compiled program, on the devices of all hosts."""

import functools
import math
import time
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding
from jax.tree_util import Partial

from jaxseq._support.batching import AXIS, batch_mesh, compiler_options
from jaxseq._support.callbacks import raising_failures
from jaxseq._support.hosts import own_copy
from jaxseq.algorithms import Algorithm, TrainState
from jaxseq.training.batches import Batches, Buckets, Strata
from jaxseq.types import Metrics, PyTree

_SECONDS_PER_CALL = 1.0
_CHOICE_STREAM = 2**31  # Past every step number.


class Tally(NamedTuple):
    """The sums of the metrics over the steps since the log's last row."""

    sums: Metrics
    steps: Array


class Stepper:
    """Compiles batch generation and the update into one loop, and paces the calls to it.

    The loop's length is an argument, so one program serves a whole run, and where the calls begin
    and end does not change a bit of the result.

    Attributes:
        rate: steps a second in the latest call.
        seconds: spent in all calls, without compilation.
    """

    def __init__(
        self, algorithm: Algorithm, batches: Batches | Buckets, key: Array, state: TrainState
    ) -> None:
        @jax.jit
        def step(
            state: TrainState, learn: Partial, buckets: Buckets, key: Array
        ) -> tuple[TrainState, Metrics]:
            batch_key, update_key = jax.random.split(jax.random.fold_in(key, state.step))

            def update(source: Batches) -> tuple[TrainState, Metrics]:
                return learn(state, source(state.step, batch_key), update_key)

            choice_key = jax.random.fold_in(jax.random.fold_in(key, _CHOICE_STREAM), state.step)
            choice = jax.random.categorical(choice_key, jnp.log(buckets.shares))
            return jax.lax.switch(choice, [functools.partial(update, s) for s in buckets.sources])

        def run(state: TrainState, tally: Tally, count: Array, *arguments: PyTree) -> PyTree:
            """Stops after a step that leaves anything not finite."""

            def add_step(loop: PyTree) -> PyTree:
                state, tally, _ = loop
                state, metrics = step(state, *arguments)
                tally = Tally(jax.tree.map(jnp.add, tally.sums, metrics), tally.steps + 1)
                leaves = jax.tree.leaves((tally.sums, state.params))
                return state, tally, jnp.all(jnp.array([jnp.isfinite(x).all() for x in leaves]))

            last, start = tally.steps + count, (state, tally, jnp.bool_(True))
            return jax.lax.while_loop(
                lambda loop: loop[2] & (loop[1].steps < last), add_step, start
            )

        given, shares = batches if isinstance(batches, Buckets) else ((batches,), jnp.ones(1))
        # What a Partial holds, be it data or frozen weights, is an argument and not a constant.
        learn, *sources = (
            f if isinstance(f, Partial) else Partial(f) for f in (algorithm.update, *given)
        )
        self._mesh = batch_mesh(all_hosts=True)
        arguments = state, learn, Buckets(tuple(sources), shares), key
        self._state, *self._arguments = _placed(arguments, self._mesh)
        with jax.set_mesh(self._mesh):
            metrics = step.eval_shape(self._state, *self._arguments)[1]
        self._zeros = {name: np.zeros(x.shape, np.float32) for name, x in metrics.items()}
        self._run = run
        self._compiled: jax.stages.Compiled | None = None
        self.rate = self.seconds = 0.0
        self.restart_tally()

    @property
    def state(self) -> TrainState:
        """The latest state in which all was finite."""
        return own_copy(self._state)

    @property
    def step(self) -> int:
        """That state's step."""
        return int(self._state.step)

    @property
    def tally(self) -> Tally:
        """The metrics up to that state, on the host."""
        return jax.device_get(self._tally)

    def restart_tally(self, saved: Tally | None = None) -> None:
        """Starts the sums of the metrics afresh, or from those that a checkpoint kept."""
        kept, steps = saved or ({}, 0)
        sums = {name: np.float32(kept.get(name, zero)) for name, zero in self._zeros.items()}
        self._tally = _placed(Tally(sums, np.int32(steps)), self._mesh)  # type: ignore[arg-type]

    def trace(self, mesh: Mesh | None = None) -> jax.stages.Traced:
        """The loop, for this run's devices or for others, which need not be attached."""
        mesh = mesh or self._mesh

        def moved(x: Array) -> jax.ShapeDtypeStruct:
            sharding = NamedSharding(mesh, cast(NamedSharding, x.sharding).spec)
            return jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding)

        state, tally, arguments = jax.tree.map(moved, (self._state, self._tally, self._arguments))
        with jax.set_mesh(None), jax.sharding.use_abstract_mesh(mesh.abstract_mesh):
            everywhere, options = NamedSharding(mesh, jax.P()), compiler_options()
            program = jax.jit(self._run, out_shardings=everywhere, compiler_options=options)
            return program.trace(state, tally, np.int32(1), *arguments)

    def compile(self) -> jax.stages.Compiled:
        """Compiles the loop, the first time only."""
        if self._compiled is None:
            self._compiled = self.trace().lower().compile()
        return self._compiled

    def paced(self, most: int) -> int:
        """About a second's worth of steps, and at most `most`."""
        return max(1, min(most, math.ceil(self.rate * _SECONDS_PER_CALL)))

    def advance(self, count: int) -> None:
        """Takes `count` steps. Every host must give the same number.

        Raises:
            FloatingPointError: after taking the steps before one that left a metric or a weight
                that is not finite.
            CallbackError: with no step taken, if a reward or a loader in plain Python has raised.
        """
        run, first, began = self.compile(), self.step, time.perf_counter()
        with raising_failures(all_hosts=True):
            results = run(self._state, self._tally, np.int32(count), *self._arguments)
            state, tally, finite = jax.block_until_ready(results)
        taken = int(tally.steps) - int(self._tally.steps)
        if int(state.step) != first + taken:
            raise ValueError("the algorithm's update must add 1 to state.step")
        if not finite:
            if taken > 1:
                self.advance(taken - 1)  # Playing them again spares every step a copy of the state.
            raise FloatingPointError(f"{_not_finite(tally)} at step {first + taken}")
        elapsed = time.perf_counter() - began
        self._state, self._tally = state, tally
        self.rate, self.seconds = count / elapsed, self.seconds + elapsed


def _not_finite(tally: Tally) -> str:
    sums = jax.device_get(tally.sums)
    for name in sorted(sums, key=lambda name: name != "loss"):
        for member in np.flatnonzero(~np.isfinite(sums[name])):
            whose = f" of model {member}" if sums[name].ndim else ""
            return f"{name}{whose} became {sums[name].flat[member]}"
    return "the weights are not finite"


def _placed(tree: PyTree, mesh: Mesh) -> PyTree:
    """Deals out `Strata` among the devices if they divide evenly. Each gets all of the rest."""

    def put(x: Array, spec: jax.P) -> Array:
        if isinstance(x, Array) and jnp.issubdtype(x.dtype, jax.dtypes.prng_key):
            data = put(jax.random.key_data(x), spec)
            return jax.random.wrap_key_data(data, impl=jax.random.key_impl(x))
        host = np.asarray(x)
        return jax.make_array_from_callback(host.shape, NamedSharding(mesh, spec), host.__getitem__)

    def place(node: PyTree) -> PyTree:
        dealt = isinstance(node, Strata) and len(node.offsets) % mesh.size == 0
        return jax.tree.map(lambda x: put(x, jax.P(AXIS) if dealt else jax.P()), node)

    with jax.set_mesh(None):
        return jax.tree.map(place, tree, is_leaf=lambda node: isinstance(node, Strata))
