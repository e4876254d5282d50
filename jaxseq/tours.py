"""Between cities on the host and a TSP policy on the device."""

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
    tours: dict[int, np.ndarray] = {}
    by_size = sorted(range(len(instances)), key=lambda i: len(instances[i]))
    for _, group in itertools.groupby(by_size, key=lambda i: len(instances[i]).bit_length()):
        rows = list(group)
        batch = stack_points([instances[i] for i in rows])
        with jax.set_mesh(batch_mesh() if len(rows) > 1 else None):
            decoded = np.asarray(_decode_batch(model.policy, model.problem, model.params, batch))
        tours |= {i: tour[: len(instances[i])] for i, tour in zip(rows, decoded, strict=True)}
    return [tours[i] for i in range(len(instances))]


@functools.partial(jax.jit, static_argnums=(0, 1))
def _decode_batch(policy: Policy, problem: TSP, params: Params, batch: Points) -> jax.Array:
    """Greedy tours [batch, n], with the padding last."""

    def decode(params: Params, instance: Points) -> jax.Array:
        return problem.solution(instance, rollout(policy, params, problem, instance).final_state)

    return map_batch(decode, params, batch, default_chunk_size())
