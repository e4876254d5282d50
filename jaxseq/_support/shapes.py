"""Checks arrays against their shapes as docstrings write them. It adds nothing to a program."""

import re
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxseq._support.errors import InputError

USE_VMAP = "for a batch, use jax.vmap"


def check_shapes(wanted: str, *arrays: Any, advice: str | None = None) -> None:
    """Raises `InputError` for the first array that is not as in "xy [n, 2], mask [n]".

    A name stands for one length wherever it comes, and [...] for one whole shape. [n |] is [n] or a
    scalar. For too many axes, the default `advice` is to use `vmap`.
    """
    known: dict[str, Any] = {}
    for (name, forms), array in zip(re.findall(r"(\w.*?) \[(.*?)]", wanted), arrays, strict=True):
        if (shape := _shape(array)) is None:
            raise InputError(f"{name} must be one array, with rows of one length")
        options = [re.findall(r"[\w.]+", form) for form in forms.split("|")]
        axes = next((x for x in options if len(x) == len(shape)), options[0])
        lengths: list[Any] = [list(shape)] if forms == "..." else list(shape)
        found = dict(zip(axes, lengths, strict=False)) | known
        if lengths != [int(x) if x.isdigit() else found.get(x) for x in axes]:
            form = ", ".join(str(known.get(x, x)) for x in axes).strip("[]")
            usual = USE_VMAP if len(lengths) > len(axes) else ""
            cause = f"{name} must have the shape [{form}], not {list(shape) or described(array)}"
            raise InputError(cause, usual if advice is None else advice)
        known = found


def check_each(wanted: str, instances: Sequence[Sequence[Any]]) -> None:
    """`check_shapes` for the parts of each of a list of instances, which must not be empty."""
    if not len(instances):
        raise InputError(f"a batch needs at least one instance of {wanted}")
    passed = set()  # A corpus has millions of instances, but few shapes.
    for number, parts in enumerate(instances):
        if not hasattr(parts, "__len__") or len(parts) != wanted.count("["):
            raise InputError(f"instance {number} must consist of {wanted}")
        if (shapes := tuple(map(_shape, parts))) not in passed:
            try:
                check_shapes(wanted, *parts)
            except InputError as error:
                raise InputError(f"instance {number}: {error.cause}") from None
            passed.add(shapes)


def _shape(array: Any) -> tuple[int, ...] | None:
    try:
        return np.shape(array)
    except (TypeError, ValueError):
        return None


def described(tree: Any) -> str:
    """Each array's name and shape, as in "xy [5, 2], mask [5]"."""
    named = ((jax.tree_util.keystr(path), x) for path, x in jax.tree.leaves_with_path(tree))
    return ", ".join(f"{key} {list(np.shape(x))}".lstrip(". ") for key, x in named) or "None"
