"""The running statistics of a policy that has batch norm."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.decoding.decoder import Cursor, Decoder
from jaxseq.networks.policy import STATISTICS, Policy
from jaxseq.problems import Problem
from jaxseq.types import Params, PyTree


def running_statistics(
    policy: Policy,
    params: Params,
    problem: Problem,
    instance: PyTree,
    actions: Array,
    dropout_key: Array | None,
) -> PyTree:
    """Batch norm's statistics after one episode of training, whose actions [steps] are known.

    A layer in `step` moves once, by the mean over the episode's steps. An algorithm hands the
    results of a whole batch to `algorithms.descend`.

    Returns:
        A tree like `params["batch_stats"]`; or None, at no cost, if there is none or no key.
    """
    if STATISTICS not in params or dropout_key is None:
        return None
    decoder, start = Decoder.begin(policy, params, problem, instance, 1.0, dropout_key)
    return statistics_after(decoder, start, actions)


def statistics_after(decoder: Decoder, start: Cursor, actions: Array) -> PyTree:
    """`running_statistics` for an instance that training has encoded already."""
    if decoder.statistics is None:
        return None
    problem, instance = decoder.problem, decoder.instance

    def advance(cursor: Cursor, clock: tuple[Array, Array]) -> tuple[Cursor, PyTree]:
        t, action = clock
        view, allowed = problem.observe(instance, cursor.state)
        arguments = decoder.memory, cursor.carry, cursor.previous_action, view, allowed
        (_, carry), statistics = decoder.call("step", arguments, t)
        state, _ = decoder.apply(cursor.state, action, live := jnp.any(allowed))
        return Cursor(state, carry, action), (statistics, live)

    _, (stepped, live) = jax.lax.scan(advance, start, (jnp.arange(len(actions)), actions))

    def moved(old: Array, encoded: Array, stepped: Array) -> Array:
        change = jnp.sum(jnp.moveaxis(stepped - old, 0, -1), axis=-1, where=live)
        return encoded + change / jnp.maximum(jnp.sum(live), 1)

    before = decoder.params[STATISTICS]
    return jax.lax.stop_gradient(jax.tree.map(moved, before, decoder.statistics, stepped))
