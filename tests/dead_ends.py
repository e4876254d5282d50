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


@dataclasses.dataclass(frozen=True)
class DueJobs:
    """Order 7 jobs for the least total finishing time. At least one order keeps every deadline.

    An instance is rows [7, 2] of a duration and a deadline. The state is each job's end, or 0.
    A job that would be late is either masked, or left for `feasible` to find.
    """

    masked: bool
    unit: float = 1.0
    slack: float = 4.0

    def generate(self, key):
        duration_key, slack_key, order_key = jax.random.split(key, 3)
        durations = jax.random.uniform(duration_key, (7,), minval=0.1)
        deadlines = jnp.cumsum(durations) + self.slack * jax.random.uniform(slack_key, (7,))
        return jax.random.permutation(order_key, jnp.column_stack([durations, deadlines]))

    def inputs(self, jobs):
        return jobs, jnp.ones(7, bool)

    def max_steps(self, jobs):
        return 7

    def reset(self, jobs):
        return jnp.zeros(7)

    def observe(self, jobs, ends):
        in_time = ends.max() + jobs[:, 0] <= jobs[:, 1]
        return None, (ends == 0) & (in_time | (not self.masked))

    def step(self, jobs, ends, job):
        return ends.at[job].set(ends.max() + jobs[job, 0])

    def score(self, jobs, ends):
        return -self.unit * ends.sum()

    def feasible(self, jobs, ends):
        return jnp.all((ends > 0) & (ends <= jobs[:, 1]))
