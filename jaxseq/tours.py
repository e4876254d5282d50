"""Between cities on the host and a TSP policy on the device."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence

import jax
import numpy as np

from jaxseq.batching import batch_mesh, default_chunk_size, map_batch
from jaxseq.decoding import rollout
from jaxseq.errors import InputError
from jaxseq.files.models import Model
from jaxseq.networks import Policy
from jaxseq.problems import TSP, Points, stack_points
from jaxseq.types import Params


def greedy_tours(model: Model, instances: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Decodes a tour [n] for each array of coordinates [n, 2]. Similar sizes share a batch."""
    if not isinstance(model.problem, TSP):
        raise InputError(f"the model was trained on {type(model.problem).__name__}, not on TSP")
    program = _Program(model.policy, model.problem)
    sizes = [len(xy) for xy in instances]
    tours: dict[int, np.ndarray] = {}
    by_size = sorted(range(len(sizes)), key=sizes.__getitem__)
    for _, group in itertools.groupby(by_size, key=lambda i: sizes[i].bit_length()):
        rows = list(group)
        batch = stack_points([instances[i] for i in rows])
        with jax.set_mesh(batch_mesh() if len(rows) > 1 else None):
            decoded = np.asarray(_decode_batch(program, model.params, batch))
        for i, tour in zip(rows, decoded, strict=True):
            tours[i] = tour[: sizes[i]]
    return [tours[i] for i in range(len(sizes))]


@dataclasses.dataclass(frozen=True)
class _Program:
    """What a compiled decoder is cached under."""

    policy: Policy
    problem: TSP

    def __hash__(self) -> int:
        return hash(type(self.policy))  # A user's policy may have a list among its fields.


@functools.partial(jax.jit, static_argnums=0)
def _decode_batch(program: _Program, params: Params, batch: Points) -> jax.Array:
    """Greedy tours [batch, n], with the padding last."""

    def decode(params: Params, instance: Points) -> jax.Array:
        played = rollout(program.policy, params, program.problem, instance)
        return program.problem.solution(instance, played.final_state)

    return map_batch(decode, params, batch, default_chunk_size())
