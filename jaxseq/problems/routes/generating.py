"""Random routing instances of many shapes."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.problems.routes.instance import NEIGHBOURS, NEVER, RoutingInstance, remoteness

_SIDE = 10_000


def random_instance(key: Array, size: int) -> RoutingInstance:
    """Each of these is drawn by itself, so that they come in all combinations.

    Places are uniform or in towns, and the depot is anywhere. A third have one-way costs. A route
    takes 3 to 30 customers, with like or unlike demands. A third have time windows, from narrow to
    wide, and a sixth are plain tours.
    """
    keys = iter(jax.random.split(key, 20))

    def uniform(*shape: int) -> Array:
        return jax.random.uniform(next(keys), shape)

    rows, kind = jnp.arange(size), uniform()
    tour, timed = kind < 1 / 6, kind > 2 / 3
    towns = uniform(8, 2)[jnp.int32(uniform(size) * (2 + 6 * uniform()))]
    in_town = (uniform(size, 1) < 2 * uniform() - 0.5) & (rows > 0)[:, None]
    xy = jnp.where(
        in_town, towns + 0.05 * jax.random.normal(next(keys), (size, 2)), uniform(size, 2)
    )
    one_way = jnp.maximum(1.5 * uniform() - 1, 0)
    lengths = jnp.sqrt(jnp.sum((xy[:, None] - xy) ** 2, axis=-1))
    costs = jnp.int32(_SIDE * lengths * (1 + one_way * uniform(size, size)) + 0.5)

    demands = jnp.int32(1 + 99 * uniform(size) ** (4 * uniform() ** 2)) * (rows > 0)
    per_route = 3 * 10 ** uniform() * jnp.where(timed, 2, 1)
    capacity = jnp.maximum(jnp.int32(per_route * jnp.mean(demands)), jnp.max(demands))
    service = jnp.int32(0.1 * _SIDE * uniform()) * (rows > 0)
    day = jnp.max(costs[0] + costs[:, 0] + service) * (1.1 + 4 * uniform() ** 2)
    middle = costs[0] + uniform(size) * (day - costs[0] - costs[:, 0] - service)
    half = day * 0.02 * 15 ** uniform() * jnp.where(uniform(size) < 0.4 + uniform(), 1, 100)
    windows = jnp.clip(jnp.stack([middle - half, middle + half + 1], axis=1), 0, day + 1)
    windows = jnp.where(rows[:, None] > 0, windows, jnp.array([0, day + 1]))
    windows = jnp.where(timed, jnp.int32(windows), jnp.array([0, NEVER], jnp.int32))

    angles = jnp.arctan2(*(xy - xy[0]).T)
    far = jnp.stack(remoteness(jnp, costs, costs.T, rows, service, windows), axis=1)
    far += jnp.stack([costs.T, costs], axis=1)
    far = jnp.where((rows == 0) | (rows == rows[:, None, None]), jnp.inf, far)
    nearness, near = jax.lax.top_k(
        -jnp.pad(far, ((0, 0), (0, 0), (0, NEIGHBOURS)), constant_values=jnp.inf), NEIGHBOURS
    )
    return RoutingInstance(
        costs,
        one_way == 0,
        jnp.where(jnp.isfinite(nearness), near, 0).swapaxes(1, 2),
        jnp.int32(jnp.argsort(jnp.where(rows > 0, angles, -4))),
        jnp.int32(size),
        jnp.int32(jnp.where(tour, 0, demands)),
        capacity,
        jnp.int32(jnp.where(tour, 1, size)),
        jnp.int32(service),
        windows,
    )
