"""How much of a device's memory a function needs, from its trace alone."""

import math
from collections.abc import Callable

import jax
from jax.extend.core import Jaxpr, Var, jaxprs_in_params

from jaxseq.types import PyTree

_USUAL_BYTES = 12 * 2**30  # What JAX takes of a 16 GB device; for one that does not say.
_SHARE = 3  # The compiler adds copies and padding, and the caller holds arrays of its own.


def parts_that_fit(function: Callable[..., PyTree], *arguments: PyTree) -> int:
    """Into how many parts to divide a batch, so that the call on one part fits a device."""
    return max(1, math.ceil(share_of_memory(function, *arguments)))


def share_of_memory(function: Callable[..., PyTree], *arguments: PyTree) -> float:
    """The call's need, over what one call may take. Arguments may be `ShapeDtypeStruct`s."""
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", _USUAL_BYTES)
    return _peak_bytes(jax.make_jaxpr(function)(*arguments).jaxpr) * _SHARE / limit


def _peak_bytes(jaxpr: Jaxpr) -> int:
    """The most that is held at once if nothing is fused, without the arguments."""
    uses = [*(equation.invars for equation in jaxpr.eqns), jaxpr.outvars]
    last_use = {x: place for place, used in enumerate(uses) for x in used if isinstance(x, Var)}
    live: dict[Var, int] = {}
    peak = 0
    for place, equation in enumerate(jaxpr.eqns):
        made = {x: _bytes(x) for x in equation.outvars}
        inner = max(map(_peak_bytes, jaxprs_in_params(equation.params)), default=0)
        # A loop holds its results beside a round's arrays. A call's results are among its own.
        own = sum(made.values())
        own = own + inner if equation.primitive.name in ("scan", "while") else max(own, inner)
        peak = max(peak, sum(live.values()) + own)
        live = {x: size for x, size in (live | made).items() if last_use.get(x, 0) > place}
    return peak


def _bytes(variable: Var) -> int:
    kind = variable.aval
    return kind.size * kind.dtype.itemsize if isinstance(kind, jax.core.ShapedArray) else 0
