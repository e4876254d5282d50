"""Pytrees stacked, indexed, and as the flat dictionaries of named arrays that are stored."""

from collections.abc import Callable, Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.types import PyTree


def to_arrays(tree: PyTree) -> dict[str, np.ndarray]:
    """Copies the leaves to the host, named by their paths. A typed key becomes its data."""
    return {
        name: np.array(jax.random.key_data(leaf) if _is_key(leaf) else leaf, order="C")
        for name, leaf in named_leaves(tree).items()
    }


def from_arrays(arrays: Mapping[str, np.ndarray], like: PyTree, source: str) -> PyTree:
    """Undoes `to_arrays`, after comparing every name and shape with those of the tree `like`."""
    expected = named_leaves(like)
    if missing := sorted(expected.keys() - arrays.keys()):
        raise InputError(f"{source}: the array {missing[0]} is missing")
    if spare := sorted(arrays.keys() - expected.keys()):
        raise InputError(f"{source}: the array {spare[0]!r} has no place in the model")
    leaves = []
    for name, wanted in expected.items():
        leaf = jax.device_put(arrays[name])
        if _is_key(wanted):
            leaf = jax.random.wrap_key_data(leaf, impl=jax.random.key_impl(wanted))
        if leaf.shape != np.shape(wanted):
            raise InputError(f"{source}: {name} has shape {leaf.shape}, not {np.shape(wanted)}")
        leaves.append(leaf)
    return jax.tree.unflatten(jax.tree.structure(like), leaves)


def stack(trees: Sequence[PyTree]) -> PyTree:
    """Joins trees of one shape along a new first axis."""
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *trees)


def rows(tree: PyTree, index: int | slice | jax.Array | np.ndarray) -> PyTree:
    """Indexes the first axis of every leaf."""
    return jax.tree.map(lambda leaf: leaf[index], tree)


def named_leaves(tree: PyTree) -> dict[str, PyTree]:
    """The leaves in order, each under its path."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def same_structure(a: PyTree, b: PyTree) -> bool:
    """Whether two trees have the same containers."""
    return len({jax.tree.structure(a), jax.tree.structure(b)}) == 1


def _is_key(leaf: PyTree) -> bool:
    return isinstance(leaf, jax.Array) and jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def map_rows(function: Callable[..., PyTree], *stacked: PyTree) -> PyTree:
    """`vmap`, but a single row is passed as it is: a CPU's loops are slow with an axis of one."""
    if len(jax.tree.leaves(stacked)[0]) > 1:
        return jax.vmap(function)(*stacked)
    return jax.tree.map(lambda x: jnp.asarray(x)[None], function(*rows(stacked, 0)))
