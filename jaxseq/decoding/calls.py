"""Runs a policy's methods in the precision that it asks for."""

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxseq.networks.policy import Policy, settings_of
from jaxseq.types import Params, PyTree


def apply_policy(policy: Policy, params: Params, method: str, *arguments: PyTree) -> PyTree:
    """Calls a method. With `policy.bfloat16`, floats are narrowed going in and widened coming out.

    So whatever is summed over decoding steps, a gradient too, is summed in float32.
    """
    if not settings_of(policy).bfloat16:
        return policy.apply({"params": params}, *arguments, method=method)
    params, arguments = _cast((params, arguments), jnp.bfloat16)
    return _cast(policy.apply({"params": params}, *arguments, method=method), jnp.float32)


def _cast(tree: PyTree, dtype: DTypeLike) -> PyTree:
    def cast(x: jax.Array) -> jax.Array:
        return jnp.asarray(x, dtype) if jnp.issubdtype(jnp.result_type(x), jnp.floating) else x

    return jax.tree.map(cast, tree)
