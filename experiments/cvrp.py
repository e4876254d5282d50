"""A windowed pointer learns capacitated vehicle routing from the lengths of its own routes.

With `--config.network=attention`, the Attention Model learns it. The script uses only public
names: copy it to train on a problem of your own.

python cvrp.py --preset cpu
"""

import functools
import operator
from pathlib import Path

import jax
from ml_collections import ConfigDict

from jaxseq import algorithms, check_problem, files, runs, training
from jaxseq.experiments import later_methods
from jaxseq.networks import Policy, WindowPointer
from jaxseq.problems import CVRP, Orders, PlainCVRP, stack_orders


def get_config(preset: str = "quick") -> ConfigDict:
    """None of the papers has this problem, so `paper` is a larger model for an accelerator."""
    quick = runs.shared_config()
    quick.size = 20  # Customers.
    quick.data = ""  # Train on this folder of .vrp files, and not on generated ones.
    quick.network = "window"
    quick.update(later_methods.attention_keys())
    quick.logit_clip = 10.0  # Like the keys above and the next, for the Attention Model alone.
    quick.show_distances = True
    quick.width = 32
    quick.layers = 2
    quick.heads = 2
    quick.algorithm = "reinforce"
    quick.update(later_methods.algorithm_keys())
    quick.steps = 600
    quick.batch_size = 16
    quick.samples = 8
    quick.chunk_size = 1
    quick.optimizer = "muon"
    quick.learning_rate = 5e-3
    quick.weight_decay = 0.0
    quick.max_gradient_norm = 1.0
    quick.warmup_steps = 10
    quick.schedule = "linear"
    quick.decay_steps = 0
    quick.decay_factor = 0.02
    quick.log_every = 50
    quick.validate_every = 100
    quick.validation_size = 256
    quick.checkpoint_every = 200

    cpu = {"size": 30, "layers": 3, "steps": 2000, "decay_steps": 0, "validate_every": 200}
    paper: dict[str, float]
    paper = {"size": 100, "width": 128, "layers": 6, "heads": 8, "batch_size": 64, "chunk_size": 32}
    paper |= {"steps": 50_000, "decay_steps": 0, "learning_rate": 1e-3, "remat": True}
    return ConfigDict(quick.to_dict() | {"quick": {}, "cpu": cpu, "paper": paper}[preset])


def make_policy(config: ConfigDict) -> Policy:
    """A Transformer over the window, or over all the places."""
    if config.network == "attention":
        return later_methods.attention_model(config, 2 * config.show_distances)
    return WindowPointer(config.width, config.layers, config.heads)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: CVRP | PlainCVRP, rate: float | jax.Array
) -> algorithms.Algorithm:
    """By default REINFORCE, with each sample's baseline from the others of its instance."""
    baseline = algorithms.leave_one_out_baseline()
    return later_methods.make_algorithm(config, policy, problem, baseline, rate)


def make_data(config: ConfigDict, problem: CVRP | PlainCVRP) -> tuple[training.Batches, Orders]:
    """The source of training batches, and validation instances that training never sees."""
    if not config.data:
        keys = jax.random.split(jax.random.key(runs.VALIDATION_SEED), config.validation_size)
        validation = jax.vmap(problem.generate)(keys)
        return training.generated_batches(problem.generate, config.batch_size), validation
    found = [customers.for_model() for customers in files.read_routings(config.data)]
    split = len(found) - runs.held_out_count(config, len(found))
    batches = training.resampled_batches(stack_orders(found[:split]), config.batch_size)
    return batches, stack_orders(found[split:])


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """From the first weights to the learning curve."""
    runs.check_shared(config)
    runs.check_range(config, "size width layers heads", 1, 1000)
    runs.check_range(config, "samples", 1 if config.algorithm == "rollout" else 2)
    runs.check_choice(config, "network", ("window", "attention"))
    runs.check_choice(config, "algorithm", ("reinforce", *later_methods.ALGORITHMS))
    later_methods.check_algorithm(config)
    runs.make_optimizer(config)
    later_methods.check_heads(config)
    plain = PlainCVRP(config.size, generated_only=not config.data)
    problem = plain if config.network == "attention" else CVRP(config.size)
    key = jax.random.key(config.seed)
    policy = runs.training_policy(config, make_policy(config))
    first_weights = runs.first_weights(policy, problem, problem.generate(key), workdir, init_from)
    batches, validation = make_data(config, problem)
    check_problem(problem)

    runs.start_run(workdir, config, init_from)
    runs.fit_phase(
        config,
        workdir,
        functools.partial(make_algorithm, config, policy, problem),
        first_weights,
        batches,
        key,
        training.greedy_validation(
            policy, problem, validation, multistart=config.algorithm == "pomo"
        ),
        runs.model_saver(policy, problem),
        lambda score: f"length {-score:.3f}",
    )
    runs.draw_curves(config, workdir, "length", operator.neg)
    print(f"{workdir}: the best model is in model/, the run in curve.png")


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
