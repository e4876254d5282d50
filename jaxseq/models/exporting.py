"""A model's greedy decoder as a program for `jax.export`, which needs only JAX to run."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq import problems
from jaxseq._support.errors import InputError, import_extra
from jaxseq.decoding import rollout
from jaxseq.files.writing import write_file
from jaxseq.models.saving import Model
from jaxseq.problems import Problem
from jaxseq.types import PyTree

PLATFORMS = ("cpu", "cuda", "tpu")
MAX_SIZE = 20_000
_TEXT_SIZE = 50
# Blank arguments for one instance, by name, and a function that makes the instance from them.
_Signature = tuple[dict[str, np.ndarray], Callable[..., PyTree]]


def export_model(
    path: str | Path, model: Model, *, size: int | None = None, example: PyTree = None
) -> dict[str, str]:
    """Writes the greedy decoder, with its weights, for CPUs, CUDA GPUs and TPUs.

    `jax.export.deserialize(data).call(*arrays)` runs it on a batch of any size. That returns the
    solutions [batch, m], padded with -1, and whether each one ended [batch]. It needs the extra
    `export`.

    Args:
        path: the file to write.
        model: from `load_model`.
        size: the points, items, customers or tokens that an instance is padded to. By default, the
            size in training, and 50 for text.
        example: for a problem of your own, one instance. The program takes its leaves.

    Returns:
        The names of the arrays that the program takes, in order, each with its type and shape.
    """
    import_extra("flatbuffers", "export", "Exporting a model")
    policy, params, problem = model
    if size is not None and not 1 <= size <= MAX_SIZE:
        raise InputError(f"the size must be from 1 to {MAX_SIZE}, not {size}")
    if isinstance(problem, problems.SupervisedTSP):
        problem = dataclasses.replace(problem, constrained=True)  # As `solve` decodes it.
    blanks, pose = _built_in(problem, size) if example is None else _leaves(example)

    def decode(*arrays: Array) -> tuple[Array, Array]:
        instance = pose(*arrays)
        played = rollout(policy, params, problem, instance)
        read = getattr(problem, "solution", None)
        solution = read(instance, played.final_state) if read else played.actions
        if example is None and isinstance(problem, problems.WindowedTSP):
            solution //= 2  # From a city's ends to the city.
        if example is None and isinstance(problem, problems.TSP):
            solution = jnp.where(instance.mask[solution], solution, -1)
        return solution, played.finished

    [batch] = jax.export.symbolic_shape("batch")
    shapes = [jax.ShapeDtypeStruct((batch, *x.shape), x.dtype) for x in blanks.values()]
    with jax.set_mesh(None):
        program = jax.export.export(jax.jit(jax.vmap(decode)), platforms=PLATFORMS)(*shapes)
    write_file(Path(path), bytes(program.serialize()))
    return {name: x.str_short() for name, x in zip(blanks, program.in_avals, strict=True)}


def _leaves(example: PyTree) -> _Signature:
    named, structure = jax.tree.flatten_with_path(example)
    blanks = {jax.tree_util.keystr(path).lstrip("."): np.asarray(x) for path, x in named}
    return blanks, lambda *leaves: jax.tree.unflatten(structure, leaves)


def _built_in(problem: Problem, size: int | None) -> _Signature:
    """Plain arrays, without the answer that some instances have room for."""
    n = (size or getattr(problem, "size", _TEXT_SIZE)) + isinstance(problem, problems.CVRP)
    xy, mask = np.zeros((n, 2), np.float32), np.ones(n, bool)
    whole, capacity, unknown = np.zeros(n, np.int32), np.zeros((), np.int32), np.full(3, -1)
    match problem:
        case problems.TSP():
            return {"xy": xy, "mask": mask}, problems.Points
        case problems.WindowedTSP():
            return {"xy": xy, "mask": mask}, lambda xy, mask: problems.Segments(
                jnp.stack([xy, xy], axis=1), mask
            )
        case problems.ConvexHull() | problems.Delaunay() | problems.SupervisedTSP():
            return {"xy": xy, "mask": mask}, lambda xy, mask: problems.LabelledPoints(
                xy, mask, jnp.asarray(unknown)
            )
        case problems.Knapsack():
            blanks = {"weights": whole, "values": xy[:, 0], "capacity": capacity, "mask": mask}
            return blanks, lambda weights, values, capacity, mask: problems.Items(
                weights[:, None], values, capacity[None], mask
            )
        case problems.CVRP():
            return {"xy": xy, "demands": whole, "capacity": capacity, "mask": mask}, problems.Orders
        case problems.Text():
            return {"source": whole}, lambda source: problems.TextPair(source, jnp.asarray(unknown))
    raise InputError(f"to export a model of {type(problem).__name__}, give an example instance")
