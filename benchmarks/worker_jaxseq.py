"""jaxseq's side of `versus.py`: the compiled step that `fit` runs, and two searches."""

import sys
import time

import jax
import optax
import turns

from jaxseq._support.batching import batch_mesh, default_chunk_size, map_batch
from jaxseq._support.console import use_all_cores
from jaxseq._support.trees import rows
from jaxseq.algorithms import moving_average_baseline, reinforce
from jaxseq.decoding import init_params, rollout
from jaxseq.networks import PointerNetwork
from jaxseq.problems import TSP, Points
from jaxseq.search import sample_search
from jaxseq.training import generated_batches
from jaxseq.training.stepping import Stepper
from jaxseq.types import Params


def main(size: int) -> None:
    """Builds and compiles the model, and answers the driver."""
    key, problem = jax.random.key(0), TSP(size)
    policy = PointerNetwork(width=turns.WIDTH, glimpses=1, logit_clip=turns.LOGIT_CLIP)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(turns.LEARNING_RATE))
    algorithm = reinforce(policy, problem, optimizer, moving_average_baseline(turns.AVERAGE_DECAY))
    batches = generated_batches(problem.generate, turns.BATCH)
    state = algorithm.init(init_params(policy, key, problem, problem.generate(key)))
    fixed = jax.jit(batches)(0, key)

    def tour_and_score(params: Params, instance: Points) -> tuple[jax.Array, jax.Array]:
        played = rollout(policy, params, problem, instance)
        return played.actions, played.score

    began = time.perf_counter()
    stepper = Stepper(algorithm, batches, key, state)
    stepper.compile()
    program = jax.jit(map_batch, static_argnums=(0, 3))
    decode = program.lower(tour_and_score, state.params, fixed, default_chunk_size()).compile()
    facts = {
        "compile_seconds": round(time.perf_counter() - began, 1),
        "weights": optax.tree.size(state.params),
        "devices": jax.device_count(),
    }

    def train() -> int:
        stepper.advance(steps := stepper.paced(most=1000))
        return steps

    def greedy() -> int:
        jax.block_until_ready(decode(state.params, fixed))
        return 1

    @jax.jit
    def best_tour(params: Params, key: jax.Array) -> jax.Array:
        samples = turns.SAMPLED_BATCHES * turns.BATCH
        return sample_search(policy, params, problem, rows(fixed, 0), key, samples).actions

    def sample() -> int:
        jax.block_until_ready(best_tour(state.params, key))
        return turns.SAMPLED_BATCHES

    turns.serve({"train": train, "greedy": greedy, "sample": sample}, ["jaxseq", "jax"], facts)


if __name__ == "__main__":
    use_all_cores()
    with jax.set_mesh(batch_mesh()):
        main(int(sys.argv[1]))
