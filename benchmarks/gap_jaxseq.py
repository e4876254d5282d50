"""jaxseq's side of `time_to_gap.py`: `tsp_attention`'s quick network, by self-improvement."""

import gap_settings
import jax

from jaxseq import algorithms, runs
from jaxseq._support.batching import batch_mesh
from jaxseq._support.console import use_all_cores
from jaxseq.decoding import init_params
from jaxseq.experiments import tsp_attention
from jaxseq.problems import TSP, stack_points
from jaxseq.training import generated_batches, greedy_validation


def main() -> None:
    """Tracing and compilation are on the clock, but in tuning."""
    (settings, seed, _), began = gap_settings.arguments(), gap_settings.clock()
    config, problem, key = tsp_attention.get_config(), TSP(gap_settings.SIZE), jax.random.key(seed)
    config.update(optimizer=settings.optimizer, warmup_steps=0, decay_factor=1.0)
    policy = tsp_attention.make_policy(config)
    batches = generated_batches(problem.generate, settings.batch_size)

    def learner(rate: float) -> algorithms.Algorithm:
        optimizer = runs.make_optimizer(config, rate)
        return algorithms.self_improvement(policy, problem, optimizer, samples=settings.samples)

    @jax.jit
    def update(state: algorithms.TrainState, rate: float) -> algorithms.TrainState:
        batch_key, own = jax.random.split(jax.random.fold_in(key, state.step))
        return learner(rate).update(state, batches(state.step, batch_key), own)[0]

    state = jax.jit(
        lambda: learner(0).init(init_params(policy, key, problem, problem.generate(key)))
    )()

    def step(rate: float) -> None:
        nonlocal state
        state = jax.block_until_ready(update(state, rate))

    step(0.0)
    setup = gap_settings.clock() - began if seed else 0.0
    validate = greedy_validation(policy, problem, stack_points(gap_settings.cities(seed)))
    gap_settings.run_out(step, lambda: -float(validate(state.params)), setup)


if __name__ == "__main__":
    use_all_cores()
    with jax.set_mesh(batch_mesh()):
        main()
