"""What the axes of a problem's features and view run over.

A problem declares that by name. An array at any depth under the dict key or named field `nodes` is
[n, ...], with a row for each input; under `edges`, [n, n, ...], with an entry for each pair; and
under `whole`, of any shape, since it describes the whole instance.
"""

import jax
import jax.numpy as jnp

from jaxseq._support.errors import InputError
from jaxseq.types import PyTree

# How many of an array's first axes run over the inputs.
INPUT_AXES = {"whole": 0, "nodes": 1, "edges": 2}


class AxesError(InputError):
    """An array's axes are not declared, or not as declared."""


def undeclared(name: str, shape: tuple[int, ...]) -> AxesError:
    """The error for an array that could be read in more than one way."""
    return AxesError(
        f"{name} has the shape {shape}, which does not say what it holds",
        "put it in a dict under 'nodes' for [n, ...], 'edges' for [n, n, ...], or 'whole'",
    )


def declared_axes(tree: PyTree) -> list[tuple[str, jax.Array, int | None]]:
    """Each leaf's path, the leaf, and how many of its axes run over the inputs, if declared."""
    found = []
    for path, leaf in jax.tree.leaves_with_path(tree):
        names = [jax.tree_util.keystr((key,), simple=True) for key in reversed(path)]
        axes = next((INPUT_AXES[name] for name in names if name in INPUT_AXES), None)
        found.append((jax.tree_util.keystr(path), jnp.asarray(leaf), axes if jnp.ndim(leaf) else 0))
    return found


def check_axes(name: str, shape: tuple[int, ...], axes: int, n: int) -> None:
    """Raises `AxesError` unless that many of the first axes are n long."""
    if shape[:axes] != (n,) * axes:
        wanted = "a row for each" if axes == 1 else "an entry for each pair"
        raise AxesError(f"{name} has the shape {shape}, but with {n} inputs it needs {wanted}")
