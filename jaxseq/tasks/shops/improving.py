"""The default search: each lane draws samples, and goes on from its best by tabu search."""

import functools
import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq._support.traces import kept_jit
from jaxseq._support.trees import rows
from jaxseq.decoding import rollout
from jaxseq.models.saving import Model
from jaxseq.problems import Shop
from jaxseq.problems.shops.tabu import TabuSearch, begin_tabu, best_order, tabu_search
from jaxseq.search.lanes import map_lanes, on_lanes
from jaxseq.search.programs import Program, solution_of
from jaxseq.tasks.codec import Answer, LocalSearch
from jaxseq.tasks.shops.codec import as_answer, bucket, padded
from jaxseq.tasks.shops.instance import Workshop
from jaxseq.types import Params

_MOST_SAMPLES = 32  # For each lane.
_SAMPLING_WORK = 2**21  # Jobs times operations times samples, for each lane.


def _posed(instance: Workshop) -> Shop:
    """Padding costs tabu search little, so all small shops share two sizes."""
    is_flexible = bucket(instance)[2] > 1
    return rows(padded([instance], (32, 256, 8 if is_flexible else 1, 32)), 0)


def _starts(
    model: Model, instance: Workshop, seeds: np.ndarray, temperature: float
) -> list[Answer]:
    """The first sample of all is greedy. A policy without weights is a rule, and is followed."""
    shop = _posed(instance)
    if jax.tree.leaves(model.params):
        samples = _SAMPLING_WORK // math.prod(bucket(instance)[:2])
        noises = np.full((len(seeds), np.clip(samples, 1, _MOST_SAMPLES)), temperature, np.float32)
        noises[0, 0] = 0
    else:
        noises = np.zeros((len(seeds), 1), np.float32)
    program, params = Program(model.policy, model.problem), jax.device_get(model.params)
    orders = _best_samples(program, (params, shop), on_lanes((seeds, noises)))
    return [as_answer(order) for order in np.asarray(orders)]


@kept_jit
def _best_samples(
    program: Program, shared: tuple[Params, Shop], lanes: tuple[Array, Array]
) -> Array:
    """Gumbel noise of any strength makes greedy search and sampling one program to trace."""

    def best(shared: tuple[Params, Shop], lane: tuple[Array, Array]) -> Array:
        (params, shop), (seed, noises) = shared, lane

        def play(key: Array, noise: Array) -> tuple[Array, Array]:
            def choose(key: Array | None, step: Array, log_probs: Array) -> Array:
                assert key is not None
                return jnp.argmax(log_probs + noise * jax.random.gumbel(key, log_probs.shape))

            played = rollout(program.policy, params, program.problem, shop, choose, key)
            return played.score, solution_of(program.problem, shop, played)

        scores, orders = jax.vmap(play)(jax.random.split(jax.random.key(seed), len(noises)), noises)
        return orders[jnp.argmax(scores)]

    return map_lanes(best, shared, lanes)


def _begin(
    instance: Workshop, starts: Sequence[Answer], seeds: np.ndarray
) -> Callable[[int], tuple[Answer, bool]]:
    shop = _posed(instance)
    orders = np.full((len(starts), len(shop.machines), 2), -1, np.int32)
    orders[:, : instance.size] = [start.indices for start in starts]
    searches, placed_seeds = _begin_lanes(shop, on_lanes(orders)), on_lanes(seeds)

    def advance(reached: int) -> tuple[Answer, bool]:
        nonlocal searches
        searches, orders = _advance_lanes((shop, np.int32(reached)), (searches, placed_seeds))
        makespans, bounds, iterations = jax.device_get(searches[:3])
        best = as_answer(np.asarray(orders)[np.argmin(makespans)])
        return best._replace(candidates=int(iterations.sum())), makespans.min() <= bounds.max()

    return advance


@functools.partial(kept_jit, static=0)
def _begin_lanes(shop: Shop, orders: Array) -> TabuSearch:
    return map_lanes(begin_tabu, shop, orders)


@functools.partial(kept_jit, static=0)
def _advance_lanes(
    shared: tuple[Shop, Array], lanes: tuple[TabuSearch, Array]
) -> tuple[TabuSearch, Array]:
    def advance(shared: tuple[Shop, Array], lane: tuple[TabuSearch, Array]) -> tuple:
        (shop, reached), (search, seed) = shared, lane
        search = tabu_search(shop, search, jax.random.key(seed), reached - search.iterations)
        return search, best_order(search)

    return map_lanes(advance, shared, lanes)


def _usual_seconds(instance: Workshop) -> float:
    """1 for 36 operations, 2.5 for 225, and 17 for the largest shop."""
    return math.sqrt(instance.size) / 6


TABU_SEARCH = LocalSearch("tabu search", _starts, _begin, _usual_seconds)
