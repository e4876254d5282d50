"""What `test_devices.py` runs in processes with other numbers of devices than the suite's."""

import json
import re
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax

from jaxseq import algorithms, training
from jaxseq._support.batching import batch_mesh
from jaxseq.algorithms import QCritic, q_actor_critic, reinforce, supervised
from jaxseq.networks import Critic, Policy, StateCritic
from jaxseq.problems import TSP, Text, stack_texts
from jaxseq.training.stepping import Stepper

KEY, SGD, BATCH = jax.random.key(0), optax.sgd(0.1), 24
TEXTS = stack_texts(*np.random.default_rng(0).integers(1, 4, (2, 101, 3)).tolist())


class Small(Policy):
    """It compiles quickly, and its scores depend on the instance and on the last choice."""

    def encode(self, features, mask):
        return jnp.ravel(features)[:4].astype(float), jnp.zeros(4)

    def step(self, memory, carry, previous_action, view, allowed):
        carry = jnp.tanh(carry + memory + previous_action)
        return carry @ self.variables["params"]["weights"], carry


POLICY, PARAMS = Small(), {"weights": jax.random.normal(KEY, (4, 4))}
TEXT, CITIES = Text(4, cut=1), TSP(4)


def cases():
    """Each algorithm by name, with its first weights and its batches."""
    texts = training.resampled_batches(TEXTS, BATCH)
    cities = training.generated_batches(CITIES.generate, BATCH)
    inputs = CITIES.inputs(CITIES.generate(KEY))
    baselines = {
        "critic": algorithms.critic_baseline(Critic(4, 1), SGD, KEY, inputs),
        "state_value": algorithms.state_value_baseline(StateCritic(4), SGD, KEY, inputs),
        "moving_average": algorithms.moving_average_baseline(),
        "leave_one_out": algorithms.leave_one_out_baseline(),
    }
    for name, baseline in baselines.items():
        yield name, reinforce(POLICY, CITIES, SGD, baseline, samples=2), PARAMS, cities
    linear = algorithms.linear_baseline(4, SGD)
    yield "mixer", reinforce(POLICY, TEXT, SGD, linear, forced_steps=lambda _: 1), PARAMS, texts
    yield "supervised", supervised(POLICY, TEXT, SGD), PARAMS, texts
    parts = POLICY, TEXT, SGD, QCritic(POLICY), PARAMS, SGD
    yield "actor_critic", q_actor_critic(*parts, likelihood_weight=0.1), PARAMS, texts
    yield "reinforce_critic", q_actor_critic(*parts, all_actions=False), PARAMS, texts
    rates = algorithms.sweep(lambda rate: supervised(POLICY, TEXT, optax.sgd(rate)), [0.1, 0.2])
    twice = jax.tree.map(lambda x: jnp.stack([x, x]), PARAMS)
    yield "sweep", rates, twice, training.stacked_batches(texts, 2)


def flat(state):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(state[1:])])


def compare():
    """The step that `fit` compiles for all devices, against a plain update on one."""
    batch_key, update_key = jax.random.split(jax.random.fold_in(KEY, 0))
    for name, algorithm, params, batches in cases():
        state = algorithm.init(params)
        alone, _ = jax.jit(algorithm.update)(state, jax.jit(batches)(0, batch_key), update_key)
        stepper = Stepper(algorithm, batches, KEY, state)
        stepper.advance(1)
        program = stepper.compile().as_text()
        found = {
            "name": name,
            "devices": batch_mesh().size,
            "moved": float(np.abs(flat(alone) - flat(state)).max()),
            "difference": float(np.abs(flat(alone) - flat(stepper.state)).max()),
            "collectives": sorted(set(re.findall(r" (all-[a-z-]+|collective-[a-z]+)\(", program))),
        }
        print(json.dumps(found))


def train(workdir, steps):
    """A batch of 12 is padded on 8 devices."""
    algorithm = supervised(POLICY, TEXT, optax.adam(0.05))
    arguments = algorithm, algorithm.init(PARAMS), training.resampled_batches(TEXTS, 12), steps, KEY
    return training.fit(*arguments, workdir=workdir, progress=False).params["weights"].tolist()


if __name__ == "__main__":
    print(train(sys.argv[1], int(sys.argv[2]))) if sys.argv[1:] else compare()
