"""Batches that the host makes. `fit` traces its source once, so a plain loader would run once."""

import logging
import re
from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from jax.typing import ArrayLike

from jaxseq._support.batching import batch_mesh
from jaxseq._support.callbacks import report_failure
from jaxseq._support.errors import InputError
from jaxseq.training.batches import Batches, Buckets
from jaxseq.types import PyTree

_ADVICE = (
    "pass training.host_batches(load), where load(step) returns that step's NumPy batch; "
    "or training.resampled_batches(instances, batch_size) for data that fits in memory"
)
_TRACES = 32  # Of a source that ignores its arguments, which may pick among only a few batches.
_log = logging.getLogger(__name__)


def host_batches(load: Callable[[int], PyTree]) -> Batches:
    """Batches from plain Python, such as a NumPy loader. The devices wait for it at each step.

    Args:
        load: maps a step's number to its batch: arrays, whose shapes never change. Step 0 is asked
            for once more, now, for those shapes. A run resumes exactly only if the batch follows
            from the number alone, as with `np.random.default_rng(step)`.

    >>> import jax, numpy as np
    >>> from jaxseq.training import host_batches
    >>> batches = host_batches(lambda step: np.arange(3) + step)
    >>> jax.jit(batches)(10, jax.random.key(0)).tolist()
    [10, 11, 12]
    """

    first = jax.tree.map(_as_jax_reads, load(0))

    def loaded(step: np.ndarray) -> PyTree:
        try:
            return jax.tree.map(_checked, first, load(int(step)))
        except Exception as error:
            report_failure("the loader", error)
            return first

    return lambda step, key: jax.pure_callback(loaded, first, step)


def _as_jax_reads(given: ArrayLike) -> np.ndarray:
    array = np.asarray(given)
    return array.astype(jax.dtypes.canonicalize_dtype(array.dtype))


def _checked(first: np.ndarray, given: ArrayLike) -> np.ndarray:
    array = _as_jax_reads(given)
    if (array.shape, array.dtype) != (first.shape, first.dtype):
        raise ValueError(f"{array.dtype}{array.shape} came after {first.dtype}{first.shape}")
    return array


def check_batches(batches: Batches | Buckets, key: Array) -> None:
    """Refuses a source that is no pure function of (step, key): two traces of it would differ."""
    sources = batches.sources if isinstance(batches, Buckets) else (batches,)
    for source in sources:
        if not callable(source):
            kind = type(source).__name__
            raise InputError(f"batches must be a function of (step, key), not a {kind}; {_ADVICE}")
        first = _traced(source, key)
        used = [*first.jaxpr.outvars, *(x for line in first.jaxpr.eqns for x in line.invars)]
        constant = not any(x is y for x in first.jaxpr.invars[-2:] for y in used)
        if not all(_same(first, _traced(source, key)) for _ in range(_TRACES if constant else 1)):
            raise InputError(
                f"batches draws on the host, so its first draw would serve every step; {_ADVICE}"
            )
        if constant and len(sources) == 1:
            _log.warning("batches ignores its step and key, so every step has the same batch")


def _traced(source: Batches, key: Array) -> PyTree:
    def draw(source: Batches, step: Array, key: Array) -> PyTree:  # New, so JAX has no trace of it.
        batch = source(step, key)
        if any(isinstance(leaf, Iterator) for leaf in jax.tree.leaves(batch)):
            raise InputError(f"batches must return a batch, not an iterator; {_ADVICE}")
        return batch

    source = source if isinstance(source, Partial) else Partial(source)
    try:
        with jax.set_mesh(batch_mesh(all_hosts=True)):
            return jax.make_jaxpr(draw)(source, np.int32(0), key)
    except (
        StopIteration,
        jax.errors.ConcretizationTypeError,
        jax.errors.TracerArrayConversionError,
        jax.errors.TracerIntegerConversionError,
    ) as error:
        raise InputError(
            f"batches is compiled, so it cannot read on the host; {_ADVICE}"
        ) from error


def _same(a: PyTree, b: PyTree) -> bool:
    """Whether two traces are one program, with the same arrays inside."""

    def bits(x: Array) -> bytes:
        typed = jnp.issubdtype(x.dtype, jax.dtypes.prng_key)
        return np.asarray(jax.random.key_data(x) if typed else x).tobytes()

    texts = {re.sub("0x[0-9a-f]+", "", str(trace)) for trace in (a, b)}  # A callback's address.
    pairs = zip(a.consts, b.consts, strict=True)
    return len(texts) == 1 and all(x is y or bits(x) == bits(y) for x, y in pairs)
