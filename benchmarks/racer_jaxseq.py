"""jaxseq's side of `time_to_length.py`: the compiled loop that `fit` runs."""

import jax
import race
import turns

from jaxseq import algorithms, runs
from jaxseq._support.batching import batch_mesh
from jaxseq._support.console import use_all_cores
from jaxseq._support.trees import rows
from jaxseq.decoding import init_params
from jaxseq.experiments import tsp
from jaxseq.networks import PointerNetwork
from jaxseq.problems import TSP, stack_points
from jaxseq.training import generated_batches, greedy_validation
from jaxseq.training.stepping import Stepper


def main() -> None:
    """Tracing and compilation are on the clock."""
    settings, seed, _ = race.arguments()
    held_out, began = stack_points(race.cities(seed)), race.clock()
    config = tsp.get_config("paper")
    config.update(optimizer=settings.optimizer, learning_rate=settings.learning_rate)
    config.update(warmup_steps=race.WARMUP_STEPS - 1, decay_factor=1.0)
    policy_key, key = jax.random.split(jax.random.key(seed))
    problem = TSP(race.SIZE)
    policy = PointerNetwork(width=turns.WIDTH, glimpses=1, logit_clip=turns.LOGIT_CLIP)
    baseline = algorithms.moving_average_baseline(turns.AVERAGE_DECAY)
    if settings.samples > 1:
        baseline = algorithms.leave_one_out_baseline()
    algorithm = algorithms.reinforce(
        policy, problem, runs.make_optimizer(config), baseline, samples=settings.samples
    )
    state = algorithm.init(init_params(policy, policy_key, problem, rows(held_out, 0)))
    batches = generated_batches(problem.generate, settings.batch_size)
    stepper = Stepper(algorithm, batches, key, state)
    stepper.compile()
    setup, validate = race.clock() - began, greedy_validation(policy, problem, held_out)
    race.run(stepper.advance, lambda: -float(validate(stepper.state.params)), setup)


if __name__ == "__main__":
    use_all_cores()
    with jax.set_mesh(batch_mesh()):
        main()
