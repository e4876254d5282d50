"""A problem's own pytrees as instances: from Python, and from files."""

import dataclasses
import functools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq._support.trees import named_leaves, rows, same_structure
from jaxseq.files.disk import naming
from jaxseq.files.inputs import Input
from jaxseq.files.npz import read_npz
from jaxseq.problems import Graph, Named, Problem, bucket_graphs
from jaxseq.problems.examples import example_of, extra_axes
from jaxseq.problems.problem import offers
from jaxseq.tasks.codec import Signature
from jaxseq.tasks.task import MAX_TEST_SIZE
from jaxseq.types import PyTree


class OwnInstance(NamedTuple):
    """One of the problem's own instances, on the host."""

    tree: PyTree
    size: int
    name: str
    names: Sequence[str] | None = None


def leaves_signature(example: PyTree) -> Signature:
    """For a program that takes the leaves of an instance like this one."""
    named, structure = jax.tree.flatten_with_path(example)
    blanks = {jax.tree_util.keystr(path).lstrip("."): np.asarray(x) for path, x in named}
    return Signature(blanks, lambda *leaves: jax.tree.unflatten(structure, leaves))


def is_like(given: PyTree, example: PyTree) -> bool:
    """Whether it has the example's containers. A named tuple's fields may be None in either."""
    named = isinstance(example, tuple) and type(given) is type(example) is not tuple
    return named or same_structure(given, example)


def resized(problem: Any, size: int) -> Problem:
    """The problem with another `size`."""
    fields = (
        [x.name for x in dataclasses.fields(problem)] if dataclasses.is_dataclass(problem) else []
    )
    if not ("size" in fields and isinstance(problem.size, int)):
        raise InputError(f"size cannot go with {type(problem).__name__}, which has no such field")
    if not 1 <= size <= MAX_TEST_SIZE:
        raise InputError(f"the test set's size must be 1 to {MAX_TEST_SIZE}, not {size}")
    return dataclasses.replace(problem, size=size)


def own_instances(problem: Problem, given: PyTree, name: str) -> list[OwnInstance]:
    """One instance, a list of them, or a batch of them stacked along a first axis."""
    example, parts = example_of(problem), given if isinstance(given, list) else [given]
    trees: list[PyTree] = []
    names = {}
    for part in parts:
        if isinstance(part, Named):
            part, names[len(trees)] = part
        part = jax.device_get(part)
        if example is None:  # Then only a list, or a file's one instance, is no batch.
            extra = {int(part is given and not isinstance(given, list))}
        else:
            extra = extra_axes(part, example) if is_like(part, example) else set()
        if extra == {1} and len(counts := set(map(len, jax.tree.leaves(part)))) == 1:
            trees += [rows(part, row) for row in range(counts.pop())]
        elif extra == {0}:
            trees.append(part)
        else:
            wanted = "" if example is None else f", like {jax.tree.map(np.shape, example)}"
            raise InputError(
                f"{name}: not an instance of {type(problem).__name__} or a batch of them{wanted}"
            )
    size = functools.cache(lambda shapes: _size(problem, kinds[shapes], name))
    kinds = {shapes_of(tree): tree for tree in trees}
    names = {i: x for i, x in names.items() if _lists_named_actions(problem, trees[i], x)}
    found = [OwnInstance(x, size(shapes_of(x)), name, names.get(i)) for i, x in enumerate(trees)]
    return _bucketed(found)


def _lists_named_actions(problem: Problem, tree: PyTree, names: Sequence[str]) -> bool:
    """Whether an answer is a list of actions, each of which has one of these names."""
    allowed = jax.eval_shape(lambda x: problem.observe(x, problem.reset(x))[1], tree)
    return len(allowed) == len(names) and not offers(problem, "solution")


def _bucketed(instances: list[OwnInstance]) -> list[OwnInstance]:
    """Graphs are padded to a few shapes. Nothing else says how it is padded."""
    if {type(instance.tree) for instance in instances} != {Graph}:
        return instances
    graphs = bucket_graphs([instance.tree for instance in instances])
    return [x._replace(tree=graph) for x, graph in zip(instances, graphs, strict=True)]


def _size(problem: Problem, tree: PyTree, name: str) -> int:
    try:
        return len(jax.eval_shape(problem.inputs, tree)[1])
    except (AssertionError, AttributeError, IndexError, TypeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name}: {type(problem).__name__}.inputs fails on it: {cause}") from error


def read_own(problem: Problem, source: Input) -> list[OwnInstance]:
    """The instances in a folder, a file or the arrays that stand for one."""
    kind = type(problem).__name__
    for option in source.chosen_options():
        raise InputError(f"--{option} cannot go with {kind}, which reads its own files")
    if source.given is not None:
        return own_instances(problem, [source.given], "the instance")
    if source.is_folder:
        return _bucketed([one for file in source.files() for one in read_own(problem, file)])
    example, reads = example_of(problem), offers(problem, "read")
    if source.suffix == ".npz" and example is not None:
        arrays = read_npz(source.path, [name or "arr_0" for name in named_leaves(example)])
        tree = jax.tree.unflatten(jax.tree.structure(example), arrays)
    elif reads:
        try:
            with naming(source.path):
                tree = problem.read(source.path)  # type: ignore[attr-defined]
        except InputError:
            raise
        except (ValueError, LookupError) as error:
            raise InputError(f"{source}: {kind}.read fails on it: {error!r}") from error
    elif source.suffix == ".npy":
        tree = source.array
    else:
        other = "example() for a .npz file" if example is None else "give a .npz file"
        raise InputError(f"{source}: give {kind} a method read(path), or {other}")
    return own_instances(problem, tree if isinstance(tree, list) else [tree], source.name)


def shapes_of(tree: PyTree) -> Hashable:
    """Equal for the instances that can be stacked."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, *map(np.shape, leaves)
