"""Orienteering: leave home, collect the largest prizes, and be back within a length of 2.

jaxseq train orienteering.py
jaxseq evaluate runs/orienteering-quick --code orienteering.py --baseline ratio
jaxseq solve prizes.csv --model runs/orienteering-quick --code orienteering.py --plot trip.png
"""

import dataclasses
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from jaxseq import algorithms, check_problem, files, networks, runs, training


class Places(NamedTuple):
    xy: jax.Array  # [n, 2], with home first
    prizes: jax.Array  # [n]


class Trip(NamedTuple):
    visited: jax.Array  # [n]
    at: jax.Array
    length: jax.Array


def distances(places):
    return jnp.linalg.norm(places.xy[:, None] - places.xy, axis=-1)


@dataclasses.dataclass(frozen=True)
class Orienteering:
    size: int = 20
    budget: float = 2.0

    def generate(self, key):
        numbers = jax.random.uniform(key, (self.size + 1, 3))
        return Places(numbers[:, :2], numbers[:, 2].at[0].set(0))

    def inputs(self, places):
        return distances(places) / self.budget, jnp.ones(len(places.xy), bool)

    def max_steps(self, places):
        return len(places.xy) - 1

    def reset(self, places):
        return Trip(jnp.arange(len(places.xy)) == 0, jnp.int32(0), jnp.zeros(()))

    def observe(self, places, trip):
        """The view has a row for each place. One is allowed if home can be reached from it."""
        there, home = distances(places)[trip.at], distances(places)[0]
        spare = self.budget - trip.length - there - home
        allowed = ~trip.visited & (spare >= 0)
        prizes = allowed * places.prizes / (places.prizes.max() + 1e-9)
        lengths = jnp.stack([there, home, there + home - home[trip.at], spare], axis=1)
        return (prizes, 4 * lengths / self.budget), allowed

    def step(self, places, trip, place):
        length = trip.length + distances(places)[trip.at, place]
        return Trip(trip.visited.at[place].set(True), place, length)

    def score(self, places, trip):
        return jnp.sum(places.prizes[1:], where=trip.visited[1:])

    # The rest is optional: for --baseline, for solving a file, and for --plot.

    def rules(self):
        return {"ratio": lambda x, trip: x.prizes / (distances(x)[trip.at] + 1e-9)}

    def read(self, path):
        x, y, prizes = np.float32(files.read_columns(path, ["x", "y", "prize"]))
        return Places(np.stack([x, y], axis=1), prizes)

    def draw(self, axes, places, visits):
        axes.scatter(*places.xy.T, s=10 + 150 * places.prizes / (places.prizes.max() + 1e-9))
        axes.plot(*places.xy[[0, *visits, 0]].T, color="tab:orange")
        axes.plot(*places.xy[0], "ks")


class Prospector(networks.Policy):
    """Scores each place by its own figures, and by the prizes that are left around it."""

    width: int = 32

    def encode(self, features, mask):
        return jnp.exp(-features[..., None] * jnp.array([4.0, 8.0, 20.0])), None

    @nn.compact
    def step(self, nearness, carry, previous_action, view, allowed):
        prizes, lengths = view
        around = jnp.log1p(jnp.sum(nearness * prizes[:, None], axis=1))
        hidden = jnp.column_stack([prizes, lengths, around, around - around[previous_action]])
        for _ in range(2):
            hidden = nn.relu(nn.Dense(self.width)(hidden))
        return nn.Dense(1)(hidden)[:, 0], carry


def get_config(preset="quick"):
    config = runs.shared_config().to_dict() | {"validate_every": 100, "validation_size": 500}
    steps = {"quick": 500, "cpu": 10_000, "paper": 100_000}[preset]
    config |= {"size": 20, "width": 32, "steps": steps, "batch_size": 32, "samples": 8}
    config |= {"optimizer": "adam", "learning_rate": 1e-2, "weight_decay": 0.0}
    config |= {"max_gradient_norm": 1.0, "warmup_steps": 0, "schedule": "linear"}
    return ConfigDict(config | {"decay_steps": steps, "decay_factor": 0.02})


def train(config, workdir, init_from=None):
    runs.check_shared(config)
    runs.check_range(config, "size width samples", 2)
    runs.make_optimizer(config)
    problem, key = Orienteering(config.size), jax.random.key(config.seed)
    check_problem(problem)
    policy = runs.training_policy(config, Prospector(config.width))
    weights = runs.first_weights(policy, problem, problem.generate(key), workdir, init_from)
    keys = jax.random.split(jax.random.key(runs.VALIDATION_SEED), config.validation_size)
    validate = training.greedy_validation(policy, problem, jax.vmap(problem.generate)(keys))
    batches = training.generated_batches(problem.generate, config.batch_size)

    def make_algorithm(rate):
        optimizer, baseline = runs.make_optimizer(config, rate), algorithms.leave_one_out_baseline()
        options = {"samples": config.samples, "chunk_size": config.chunk_size or None}
        return algorithms.reinforce(policy, problem, optimizer, baseline, **options)

    runs.start_run(workdir, config, init_from)
    save = runs.model_saver(policy, problem)
    runs.fit_phase(config, workdir, make_algorithm, weights, batches, key, validate, save)
    runs.draw_curves(config, workdir, "prize")  # For a cost, add from_score=lambda x: -x.
    print(f"{workdir}: the best model is in model/, the run in curve.png")


if __name__ == "__main__":
    raise SystemExit(runs.run_script("orienteering", get_config, train))
