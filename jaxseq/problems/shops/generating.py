"""Random shops of both kinds."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq.problems.shops.instance import Shop, completed


@functools.partial(jax.jit, static_argnums=(1, 2, 3, 4))
def random_shop(
    key: Array, size: int, machines: tuple[int, int], choices: int, flexible: float
) -> Shop:
    """Draws a number of machines from a range. `JobShop` describes the arguments."""
    count_key, kind_key, length_key, key = jax.random.split(key, 4)
    fewest, most = machines
    total, choices = size * fewest, min(choices, most)
    count = jax.random.randint(count_key, (), fewest, most + 1, jnp.int32)
    jobs, exists = total // count, jnp.arange(most) < count
    offsets = jnp.minimum(jnp.arange(size + 1, dtype=jnp.int32), jobs) * count
    routes, durations = _plain(key, size, total, exists, choices)
    if choices > 1:
        is_flexible = jax.random.bernoulli(kind_key, flexible)
        others = _flexible(key, total, exists, choices)
        routes, durations = jnp.where(
            is_flexible, jnp.stack(others), jnp.stack([routes, durations])
        )
        shifts = jax.random.randint(length_key, offsets.shape, 0, count // 2, jnp.int32)
        offsets -= shifts * (is_flexible & (offsets > 0) & (offsets < offsets[-1]))
    used = (jnp.arange(total) < offsets[-1])[:, None] & (routes >= 0)
    return completed(jnp.where(used, routes, -1), jnp.where(used, durations, 0), offsets, most)


def _plain(key: Array, size: int, total: int, exists: Array, choices: int) -> tuple[Array, Array]:
    """As Taillard's (1993): each job visits every machine once, for 1 to 99 units of time."""
    route_key, duration_key = jax.random.split(key)
    routes = jnp.argsort(jnp.where(exists, jax.random.uniform(route_key, (size, len(exists))), 2))
    machines = jnp.int32(routes[jnp.divmod(jnp.arange(total), jnp.sum(exists))])
    durations = jax.random.randint(duration_key, (total, choices), 1, 100, jnp.int32)
    return jnp.where(jnp.arange(choices) == 0, machines[:, None], -1), durations


def _flexible(key: Array, total: int, exists: Array, choices: int) -> tuple[Array, Array]:
    """Some machines are more in demand, and a shop's choices differ in speed little or much."""
    demand_key, route_key, count_key, duration_key, spread_key = jax.random.split(key, 5)
    demand = jnp.where(exists, 0.4 * jax.random.normal(demand_key, exists.shape), -jnp.inf)
    luck = jax.random.gumbel(route_key, (total, len(exists)))
    machines = jax.lax.top_k(demand + luck, choices)[1]
    counts = jax.random.randint(count_key, (total, 1), 1, jnp.minimum(choices, exists.sum()) + 1)
    used = jnp.arange(choices) < counts
    drawn = jax.random.randint(duration_key, (total, choices), 10, 130)
    spread = jnp.minimum(jax.random.uniform(spread_key, maxval=2), 1)
    durations = jnp.int32(drawn[:, :1] + spread * (drawn - drawn[:, :1]))
    return jnp.where(used, machines, -1), jnp.sort(jnp.where(used, durations, 130), axis=1)
