"""Calls a policy's methods: in the precision that it asks for, and in training or not."""

import jax
import jax.numpy as jnp
from flax.errors import ScopeCollectionNotFound, ScopeParamNotFoundError, ScopeParamShapeError
from jax.typing import DTypeLike

from jaxseq._support.errors import InputError
from jaxseq._support.shapes import described
from jaxseq.networks.policy import STATISTICS, Policy, settings_of
from jaxseq.types import Params, PyTree


def apply_policy(
    policy: Policy, params: Params, method: str, arguments: PyTree, dropout_key: jax.Array | None
) -> tuple[PyTree, PyTree]:
    """Calls a method, which is in training if there is a key.

    With `policy.bfloat16`, floats are narrowed going in and widened coming out. So whatever is
    summed over decoding steps, a gradient too, is summed in float32.

    Returns:
        Its result; and in training, batch norm's statistics as the call leaves them, or else None.
    """
    narrow = settings_of(policy).bfloat16
    variables = {"params": {name: x for name, x in params.items() if name != STATISTICS}}
    if narrow:
        variables, arguments = _cast((variables, arguments), jnp.bfloat16)
    if STATISTICS in params:
        variables[STATISTICS] = jax.lax.stop_gradient(params[STATISTICS])
    rngs = {} if dropout_key is None else {"dropout": dropout_key}
    mutable = [STATISTICS] if rngs and STATISTICS in params else []
    try:
        result, changed = policy.apply(
            variables, *arguments, method=method, rngs=rngs, mutable=mutable
        )
    except (ScopeParamShapeError, ScopeParamNotFoundError, ScopeCollectionNotFound) as error:
        name, read = ("features", arguments[0]) if method == "encode" else ("view", arguments[3])
        cause = f"the weights do not fit {type(policy).__name__} on the {name} ({described(read)})"
        raise InputError(cause, "they were drawn for other widths or another network") from error
    return _cast(result, jnp.float32) if narrow else result, changed.get(STATISTICS)


def _cast(tree: PyTree, dtype: DTypeLike) -> PyTree:
    def cast(x: jax.Array) -> jax.Array:
        return jnp.asarray(x, dtype) if jnp.issubdtype(jnp.result_type(x), jnp.floating) else x

    return jax.tree.map(cast, tree)
