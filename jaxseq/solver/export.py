"""A model's greedy decoder as a program for `jax.export`, which needs only JAX to run."""

from pathlib import Path

import jax
from jax import Array

from jaxseq._support.errors import InputError
from jaxseq.decoding import rollout
from jaxseq.files.writing import write_file
from jaxseq.models.saving import Model
from jaxseq.search.programs import solution_of
from jaxseq.solver.preparation import support_of, tasks_of
from jaxseq.tasks.own.instances import leaves_signature
from jaxseq.types import PyTree

PLATFORMS = ("cpu", "cuda", "tpu")
MAX_SIZE = 20_000


def export_model(
    path: str | Path, model: Model, *, size: int | None = None, example: PyTree = None
) -> dict[str, str]:
    """Writes the greedy decoder, with its weights, for CPUs, CUDA GPUs and TPUs.

    `jax.export.deserialize(data).call(*arrays)` runs it on a batch of any size. That returns the
    solutions [batch, m], padded with -1, and whether each one ended [batch]. JAX promises to run
    the file only under releases up to six months newer.

    - Tours, hulls and triangulations take `xy` in the unit square and `mask`. They give the points
      in order, or three for each triangle.
    - A knapsack takes `weights` as int32 below 2**30, `values`, `capacity` and `mask`. It gives the
      packed items.
    - Routes take `xy`, `demands`, `capacity` and `mask`, with the depot first. They give a number a
      for each visit: the customer is a // 2, and an odd a starts a new route.
    - A job shop takes a `Shop`'s `machines`, `durations` and `offsets`, padded to `size` jobs, 20
      times as many operations, and the model's `choices`. It may have 20 machines. It gives rows
      of operation and machine, in order of dispatch.
    - Text takes `source`, the tokens of `text.json` padded with -1, and gives tokens.

    Args:
        path: the file to write.
        model: from `load_model`.
        size: the points, items, customers or tokens that an instance is padded to. By default, the
            size in training, and 50 for text.
        example: one instance, whose leaves the program is to take. For a problem of your own, the
            default is one from its `generate`.

    Returns:
        The names of the arrays that the program takes, in order, each with its type and shape.
    """
    policy, params, problem = model
    if size is not None and not 1 <= size <= MAX_SIZE:
        raise InputError(f"the size must be from 1 to {MAX_SIZE}, not {size}")
    signature = support_of(tasks_of(model, inherit=example is None)[0], problem).signature
    if example is not None:
        blanks, pose, read, decoded = leaves_signature(example)
    elif signature:
        blanks, pose, read, decoded = signature(problem, size)
    else:
        raise InputError("this model has no greedy decoder of use by itself, so it is not exported")
    problem = decoded or problem

    def decode(*arrays: Array) -> tuple[Array, Array]:
        played = rollout(policy, params, problem, instance := pose(*arrays))
        return read(instance, solution_of(problem, instance, played)), played.finished

    [batch] = jax.export.symbolic_shape("batch")
    shapes = [jax.ShapeDtypeStruct((batch, *x.shape), x.dtype) for x in blanks.values()]
    with jax.set_mesh(None):
        program = jax.export.export(jax.jit(jax.vmap(decode)), platforms=PLATFORMS)(*shapes)
    write_file(Path(path), bytes(program.serialize()))
    return {name: x.str_short() for name, x in zip(blanks, program.in_avals, strict=True)}
