"""A run's training batches and validation instances: generated, or from the key `data`."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxseq import training
from jaxseq._support.errors import InputError
from jaxseq._support.trees import rows
from jaxseq.files.inputs import Input
from jaxseq.problems.problem import Problem, offers
from jaxseq.tasks.own.instances import read_own
from jaxseq.types import PyTree

VALIDATION_SEED = 2**31
"""For generated validation instances. It is above any `seed` that a flag can set."""

_MOST_SHAPES = 16  # Each is compiled.


def training_data(
    config: ConfigDict, problem: Any, instances: PyTree = None
) -> tuple[training.Batches | training.Buckets, PyTree]:
    """The source of training batches, and validation instances that training never sees.

    Args:
        config: with no `data`, both come from `problem.generate`, and every seed validates alike.
        problem: reads `data` as for `evaluate --data`: by its method `read`, or from `.npz` files.
            Where the shapes differ, validation takes instances of the commonest.
        instances: those of `data`, stacked, from a script that reads them itself.
    """
    if not config.get("data"):
        if not offers(problem, "generate"):
            raise InputError(f"{type(problem).__name__} has no method generate: give --config.data")
        batches = training.generated_batches(problem.generate, config.batch_size)
        return batches, generated_validation(config, problem)
    commonest, *others = _own_instances(config, problem) if instances is None else [instances]
    held_out = held_out_count(config, len(jax.tree.leaves(commonest)[0]))
    groups = [rows(commonest, slice(-held_out)), *others]
    validation = rows(commonest, slice(-held_out, None))
    return training.bucketed_batches(groups, config.batch_size), validation


def generated_validation(config: ConfigDict, problem: Any) -> PyTree:
    """`validation_size` instances, which are the same for every seed."""
    keys = jax.random.split(jax.random.key(VALIDATION_SEED), config.validation_size)
    return jax.vmap(problem.generate)(keys)


def held_out_count(config: ConfigDict, instances: int) -> int:
    """How many instances of `data` are kept for validation: a tenth, up to `validation_size`."""
    if instances < 2:
        raise InputError(f"{config.data}: training needs 2 instances or more, and this holds 1")
    return min(config.validation_size, max(1, instances // 10))


def any_instance(config: ConfigDict, problem: Any) -> PyTree:
    """One that gives the weights their shapes."""
    if offers(problem, "generate"):
        return problem.generate(jax.random.key(0))
    if offers(problem, "example"):
        return problem.example()
    return rows(training_data(config, problem)[1], 0)


def _own_instances(config: ConfigDict, problem: Problem) -> list[PyTree]:
    """A stack for each shape, with the commonest first."""
    groups: dict[str, list[PyTree]] = {}
    for instance in read_own(problem, Input(Path(config.data))):
        groups.setdefault(str(jax.tree.map(np.shape, instance.tree)), []).append(instance.tree)
    ordered = sorted(groups.values(), key=len, reverse=True)
    if not 1 <= len(ordered) <= _MOST_SHAPES or len(ordered[0]) == 1 < len(ordered):
        raise InputError(
            f"{config.data}: its instances have {len(ordered)} shapes, where training takes 1 to "
            f"{_MOST_SHAPES} and needs two instances of one; pad them in your method read"
        )
    return [jax.tree.map(lambda *leaves: np.stack(leaves), *group) for group in ordered]
