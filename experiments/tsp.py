"""A pointer network learns the TSP from the lengths of its own tours (Bello et al., 2016).

    python tsp.py --preset quick --config.size=50

Copy this file anywhere, and change `make_policy` or `make_algorithm` to try your own.
"""

import functools
import operator
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
import optax
from ml_collections import ConfigDict

from jaxseq import InputError, algorithms, load_model, plots, runs, training
from jaxseq.decoding import rollout
from jaxseq.experiments import later_methods
from jaxseq.files import read_dataset
from jaxseq.networks import Critic, DuelingPointer, PointerNetwork, Policy, StateCritic
from jaxseq.problems import TSP, Knapsack, Points, stack_points
from jaxseq.types import PyTree

__all__ = [
    "actor_critic",
    "check_config",
    "get_config",
    "make_algorithm",
    "make_policy",
    "train",
    "train_tours",
]

ALGORITHMS = ("reinforce", "q_actor_critic", *later_methods.ALGORITHMS)
BASELINES = ("critic", "moving_average", "leave_one_out", "state_value")


def get_config(preset: str = "quick") -> ConfigDict:
    """The paper's settings, and what the other presets change."""
    paper = runs.shared_config()
    # Instances
    paper.size = 20
    paper.min_size = 0  # If not 0, sizes are drawn from min_size to size.
    paper.data = ""  # Train on this file or folder, and not on uniform cities.
    paper.center = False
    paper.show_surroundings = False  # Tell the network how the other cities lie around each.
    # Network
    paper.width = 128
    paper.glimpses = 1
    paper.logit_clip = 10.0  # 0 for none.
    paper.init_scale = 0.08  # 0 to scale by fan-in.
    # In its place, the Attention Model
    paper.network = "pointer"
    paper.update(later_methods.attention_keys())
    paper.show_distances = False
    # Algorithm 1
    paper.steps = 250_000
    paper.batch_size = 128  # Instances in a step.
    paper.samples = 1  # Tours for each instance.
    paper.temperature = 1.0
    paper.entropy_bonus = 0.0
    paper.baseline = "critic"
    paper.critic_width = 128
    paper.process_steps = 3
    paper.average_decay = 0.99
    # In its place, the critic of Bahdanau et al. (2016), or a later algorithm
    paper.algorithm = "reinforce"
    paper.delay_rate = 0.3
    paper.variance_weight = 0.03
    paper.update(later_methods.algorithm_keys())
    # Optimiser
    paper.optimizer = "adam"
    paper.learning_rate = 1e-3  # The paper lowers it to 1e-4 for 100 cities.
    paper.weight_decay = 0.0
    paper.max_gradient_norm = 1.0
    paper.warmup_steps = 0
    paper.schedule = "staircase"
    paper.decay_steps = 5000
    paper.decay_factor = 0.96

    quick = {
        "center": True,
        "width": 64,
        "glimpses": 0,
        "init_scale": 0.0,
        "steps": 2500,
        "batch_size": 64,
        "samples": 4,
        "baseline": "leave_one_out",
        "critic_width": 32,
        "average_decay": 0.9,
        "optimizer": "muon",
        "learning_rate": 1e-2,
        "warmup_steps": 50,
        "schedule": "linear",
        "decay_steps": 0,
        "decay_factor": 0.01,
        "log_every": 50,
        "validate_every": 250,
    }
    cpu = quick | {
        "width": 96,
        "steps": 30_000,
        "batch_size": 128,
        "learning_rate": 5e-3,
        "weight_decay": 0.02,
        "warmup_steps": 200,
        "decay_steps": 0,
        "log_every": 250,
        "validate_every": 1000,
    }
    return ConfigDict(paper.to_dict() | {"quick": quick, "cpu": cpu, "paper": {}}[preset])


def check_config(config: ConfigDict) -> None:
    """Refuses values that cannot work, before anything is written."""
    runs.check_shared(config)
    runs.check_choice(config, "algorithm", ALGORITHMS)
    runs.check_choice(config, "baseline", BASELINES)
    if "network" in config:
        runs.check_choice(config, "network", ("pointer", "attention"))
    later_methods.check_algorithm(config)
    runs.check_range(config, "size", 1, 1000)
    runs.check_range(config, "samples width critic_width", 1)
    runs.check_range(config, "glimpses process_steps", 0)
    runs.check_range(config, "logit_clip init_scale entropy_bonus variance_weight", 0)
    runs.check_range(config, "temperature", 1e-6)
    runs.check_range(config, "average_decay delay_rate", 0, 1)
    if config.algorithm == "q_actor_critic":
        for key, only in {"samples": 1, "temperature": 1, "entropy_bonus": 0}.items():
            if config[key] != only:
                raise InputError(f"config key {key!r} must be {only} for q_actor_critic")
    elif (
        config.algorithm in ("reinforce", "ppo")
        and config.baseline == "leave_one_out"
        and config.samples < 2
    ):
        raise InputError("config key 'samples' must be at least 2 for the leave_one_out baseline")
    runs.make_optimizer(config)


def make_policy(config: ConfigDict) -> Policy:
    """The network that builds tours."""
    if config.get("network") == "attention":
        return later_methods.attention_model(config, 2 * config.get("show_distances", False))
    return PointerNetwork(
        width=config.width,
        glimpses=config.glimpses,
        init_scale=config.init_scale or None,
        logit_clip=config.logit_clip or None,
    )


def make_baseline(
    config: ConfigDict,
    optimizer: optax.GradientTransformation,
    key: jax.Array,
    inputs: tuple[jax.Array, jax.Array],
) -> algorithms.Baseline:
    """What a tour's length is compared with."""
    if config.baseline == "critic":
        critic = Critic(config.critic_width, config.process_steps, config.init_scale or None)
        return algorithms.critic_baseline(critic, optimizer, key, inputs)
    if config.baseline == "state_value":
        values = StateCritic(config.critic_width)
        return algorithms.state_value_baseline(values, optimizer, key, inputs)
    if config.baseline == "moving_average":
        return algorithms.moving_average_baseline(config.average_decay)
    return algorithms.leave_one_out_baseline()


def make_algorithm(
    config: ConfigDict,
    key: jax.Array,
    policy: Policy,
    problem: TSP | Knapsack,
    example: PyTree,
    rate: float | jax.Array | None = None,
) -> algorithms.Algorithm:
    """Algorithm 1 or a later one; or a second pointer network, whose scores value the choices."""
    optimizer, chunk_size = runs.make_optimizer(config, rate), config.chunk_size or None
    if config.algorithm == "q_actor_critic":
        critic = algorithms.QCritic(DuelingPointer(config.critic_width))
        return algorithms.q_actor_critic(
            policy,
            problem,
            optimizer,
            critic,
            critic.init(key, policy, problem, example),
            optimizer,
            actor_delay_rate=config.delay_rate,
            critic_delay_rate=config.delay_rate,
            variance_weight=config.variance_weight,
            chunk_size=chunk_size,
        )
    baseline = make_baseline(config, optimizer, key, problem.inputs(example))
    sampling = {"entropy_bonus": config.entropy_bonus, "temperature": config.temperature}
    return later_methods.make_algorithm(config, policy, problem, baseline, rate, **sampling)


def make_data(
    config: ConfigDict, problem: TSP | Knapsack, instances: PyTree | None
) -> tuple[training.Batches, PyTree]:
    """The source of training batches, and validation instances that training never sees."""
    if instances is None:
        # The same for every seed, so that runs can be compared.
        keys = jax.random.split(jax.random.key(runs.VALIDATION_SEED), config.validation_size)
        batches = training.generated_batches(problem.generate, config.batch_size)
        return batches, jax.vmap(problem.generate)(keys)
    held_out = runs.held_out_count(config, len(instances.mask))
    batches = training.resampled_batches(
        jax.tree.map(lambda x: x[:-held_out], instances), config.batch_size
    )
    return batches, jax.tree.map(lambda x: x[-held_out:], instances)


def actor_critic(
    config: ConfigDict,
    problem: TSP | Knapsack,
    instances: PyTree | None,
    workdir: Path,
    init_from: Path | None,
    describe_score: Callable[[float], str],
    policy: Policy | None = None,
    algorithm: Callable[..., algorithms.Algorithm] | None = None,
) -> PyTree:
    """Trains on the user's instances or on generated ones. Returns the validation set.

    Another script may give its own policy, and its own function like `make_algorithm`.
    """
    critic_key, key = jax.random.split(jax.random.key(config.seed))
    policy = runs.training_policy(config, policy or make_policy(config))
    batches, validation = make_data(config, problem, instances)
    example = jax.tree.map(lambda x: x[0], validation)
    first_weights = runs.first_weights(policy, problem, example, workdir, init_from)

    runs.start_run(workdir, config, init_from)
    runs.fit_phase(
        config,
        workdir,
        functools.partial(
            algorithm or make_algorithm, config, critic_key, policy, problem, example
        ),
        first_weights,
        batches,
        key,
        training.greedy_validation(
            policy, problem, validation, multistart=config.algorithm == "pomo"
        ),
        runs.model_saver(policy, problem),
        describe_score,
    )
    return validation


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """From the first weights to the pictures."""
    train_tours(config, workdir, init_from, make_policy, make_algorithm)


def train_tours(
    config: ConfigDict,
    workdir: Path,
    init_from: Path | None,
    policy_of: Callable[[ConfigDict], Policy],
    algorithm: Callable[..., algorithms.Algorithm],
) -> None:
    """`train`, with any functions like `make_policy` and `make_algorithm`."""
    check_config(config)
    runs.check_range(config, "min_size", 0, config.size)
    show_surroundings = config.get("show_surroundings", False)  # An older script lacks the key.
    problem = TSP(config.size, config.min_size or None, config.center, show_surroundings)
    instances = stack_points(read_dataset(config.data).for_model()) if config.data else None
    policy = policy_of(config)
    validation = actor_critic(
        config,
        problem,
        instances,
        workdir,
        init_from,
        lambda x: f"length {-x:.3f}",
        policy,
        algorithm,
    )
    runs.draw_curves(config, workdir, "tour length", operator.neg)
    if runs.is_first_host():
        draw(workdir, policy, problem, validation)
    print(f"{workdir}: the best model is in model/, its tours in tours.png, the run in curve.png")


def draw(workdir: Path, policy: Policy, problem: TSP, validation: Points) -> None:
    """Draws the saved model's greedy tours of validation instances."""
    shown = jax.tree.map(lambda x: x[:8], validation)
    model = load_model(workdir, policy=policy, problem=problem)
    played = jax.jit(jax.vmap(lambda instance: rollout(*model, instance)))(shown)
    tours = [actions[actions >= 0] for actions in np.asarray(played.actions)]
    titles = [f"length {-score:.3f}" for score in played.score.tolist()]
    plots.save_figure(plots.plot_tours(list(shown.xy), tours, titles), workdir / "tours.png")


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
