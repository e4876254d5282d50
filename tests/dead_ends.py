"""Problems whose episodes can end before they are solutions."""

import dataclasses

import jax
import jax.numpy as jnp

from jaxseq.networks import Policy


class Table(Policy):
    """A free score for each action after each other one. The last row is the first step's."""

    def encode(self, features, mask):
        return None, None

    def step(self, memory, carry, previous_action, view, allowed):
        return self.variables["params"]["scores"][previous_action], carry


@dataclasses.dataclass(frozen=True)
class BareDeadlines:
    """Visit each place by its deadline. One order surely does, and stopping early is short.

    An instance is rows [n, 3] of x, y and the deadline. The state is (open, place, time).
    """

    size: int = 6
    scale: float = 1.0
    slack: float = 0.2

    def generate(self, key):
        xy_key, order_key = jax.random.split(key)
        xy = jax.random.uniform(xy_key, (self.size, 2))
        times = jnp.cumsum(jnp.linalg.norm(jnp.diff(xy, axis=0, prepend=0.5), axis=1))
        return jax.random.permutation(order_key, jnp.column_stack([xy, times + self.slack]))

    def inputs(self, rows):
        return rows - jnp.array([0.5, 0.5, self.size / 4]), jnp.ones(len(rows), bool)

    def max_steps(self, rows):
        return len(rows)

    def reset(self, rows):
        return jnp.ones(len(rows), bool), jnp.full(2, 0.5, jnp.float32), jnp.zeros(())

    def arrivals(self, rows, state):
        return state[2] + jnp.linalg.norm(rows[:, :2] - state[1], axis=1)

    def observe(self, rows, state):
        return None, state[0] & (self.arrivals(rows, state) <= rows[:, 2])

    def step(self, rows, state, action):
        return state[0].at[action].set(False), rows[action, :2], self.arrivals(rows, state)[action]

    def score(self, rows, state):
        return -self.scale * state[2]


@dataclasses.dataclass(frozen=True)
class Deadlines(BareDeadlines):
    def feasible(self, rows, state):
        return ~jnp.any(state[0])
