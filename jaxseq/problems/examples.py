"""What a problem's instances look like, and the message for one that does not."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq._support.shapes import USE_VMAP, described
from jaxseq._support.trees import named_leaves
from jaxseq.problems.problem import Problem, offers
from jaxseq.types import PyTree

_Function = TypeVar("_Function", bound=Callable[..., Any])


def example_of(problem: Problem) -> PyTree:
    """Zeros in the shapes of an instance; None if the problem cannot say what one looks like."""
    if offers(problem, "generate"):
        shapes = jax.eval_shape(problem.generate, jax.random.key(0))
    else:
        shapes = jax.eval_shape(problem.example) if offers(problem, "example") else None
    return jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)


def extra_axes(given: PyTree, example: PyTree) -> set[int]:
    """The axes that its arrays have beyond the example's: {0} for an instance, {1} for a batch."""
    ranks = {path: np.ndim(x) for path, x in named_leaves(given).items()}
    return {ranks[path] - x.ndim for path, x in named_leaves(example).items() if path in ranks}


def explaining_shapes(function: _Function, problem: Problem | None = None) -> _Function:
    """If the function fails because its `instance`, `instances` or `batch` has wrong axes, says so.

    The problem is the function's own argument, unless it is given. A call that works costs nothing.
    """

    @functools.wraps(function)
    def explained(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except Exception as error:
            misfit = None
            with contextlib.suppress(Exception):  # The first error says more than a second would.
                given = inspect.signature(function).bind(*arguments, **options).arguments
                [name] = given.keys() & {"instance", "instances", "batch"}
                misfit = _misfit(given.get("problem", problem), name, given[name])
            if misfit:
                raise misfit from error
            raise

    return cast(_Function, explained)


def _misfit(problem: Any, name: str, given: PyTree) -> InputError | None:
    example, is_batch = example_of(problem), name != "instance"
    extra, cause = extra_axes(given, example), f"the {name} ({described(given)})"
    like = f"instance of {type(problem).__name__}, such as ({described(example)})"
    if not is_batch and extra - {0}:
        return InputError(f"{cause} is not one {like}", USE_VMAP if extra == {1} else "")
    counts = {np.shape(x)[:1] for x in jax.tree.leaves(given)}
    if is_batch and (extra - {1} or len(counts) > 1 or () in counts):
        cause += " must be instances stacked along a first axis"
        return InputError(cause if example is None else f"{cause}, each an {like}")
    return None
