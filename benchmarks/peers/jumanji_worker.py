"""Jumanji's worker: its A2C agent and its network for TSP, with its own settings."""

import time

import jax
import jax.numpy as jnp
import optax
from jumanji.environments.routing.tsp import TSP
from jumanji.environments.routing.tsp.generator import UniformGenerator
from jumanji.training.agents.a2c import A2CAgent
from jumanji.training.networks import make_actor_critic_networks_tsp
from jumanji.training.types import ActingState, TrainingState
from jumanji.wrappers import VmapAutoResetWrapper

from benchmarks.peers import rules


def training(size: int) -> rules.Job:
    """An update takes one whole tour of each instance. There is one device, with all threads."""
    tsp, key = TSP(UniformGenerator(size)), jax.random.PRNGKey(0)
    env = VmapAutoResetWrapper(tsp)
    networks = make_actor_critic_networks_tsp(tsp, 2, 8, 16, [512], mean_cities_in_query=True)
    agent = A2CAgent(
        env, size, rules.BATCH, networks, optax.adam(1e-4), normalize_advantage=False,
        discount_factor=1.0, bootstrapping_factor=0.95, l_pg=1.0, l_td=1.0, l_en=0.005,
    )  # fmt: skip
    start = env.reset(jax.random.split(key, rules.BATCH))
    state = TrainingState(agent.init_params(key), ActingState(*start, key, 0.0, 0.0))
    actor = state.params_state.params.actor

    def tours(actor: dict, start: tuple) -> jax.Array:
        def step(now: tuple, _: None) -> tuple[tuple, jax.Array]:
            action, _ = agent.make_policy(actor, stochastic=False)(now[1].observation, key)
            return jax.vmap(tsp.step)(now[0], action), action

        return jax.lax.scan(step, start, length=size)[1]

    began, states = time.perf_counter(), [jax.tree.map(lambda x: jnp.asarray(x)[None], state)]
    update = jax.pmap(agent.run_epoch, "devices").lower(states[0]).compile()
    decode = jax.jit(tours).lower(actor, start).compile()
    facts = {
        "compile_seconds": round(time.perf_counter() - began, 1),
        "weights": optax.tree.size(actor),
    }

    def train() -> int:
        states[0], _ = jax.block_until_ready(update(states[0]))
        return 1

    def greedy() -> int:
        jax.block_until_ready(decode(actor, start))
        return 1

    return rules.Job({"train": train, "greedy": greedy}, facts)


if __name__ == "__main__":
    rules.serve([training], ["jumanji", "jax"])
