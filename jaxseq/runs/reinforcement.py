"""The algorithms and baselines of reinforcement learning that a config can name."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import optax
from ml_collections import ConfigDict

from jaxseq import algorithms
from jaxseq._support.errors import InputError
from jaxseq.networks import Critic, DuelingPointer, Policy, StateCritic
from jaxseq.problems import Problem
from jaxseq.runs.config import Key
from jaxseq.runs.data import any_instance
from jaxseq.runs.networks import ATTENTION_KEYS
from jaxseq.runs.optimizers import make_optimizer

_COMPARING_SAMPLES = ("pomo", "grpo", "minimum_risk", "self_improvement")
# Those that came after the three papers.
LATER_ALGORITHMS = ("rollout", "pomo", "ppo", "grpo", "minimum_risk", "self_improvement")
_BASELINES = ("critic", "moving_average", "leave_one_out", "state_value")


def _check_algorithm(config: ConfigDict) -> None:
    name = config.algorithm
    fixed = (
        {} if name in ("reinforce", "rollout", "pomo") else {"temperature": 1, "entropy_bonus": 0}
    )
    for key, only in (fixed | ({"samples": 1} if name == "q_actor_critic" else {})).items():
        if config.get(key, only) != only:
            raise InputError(f"config key {key!r} must be {only} for {name}")
    if name in ("reinforce", "ppo"):
        name = config.get("baseline")
    if config.samples < 2 and name in ("leave_one_out", *_COMPARING_SAMPLES):
        raise InputError(f"config key 'samples' must be at least 2 for {name}")


def algorithm_key(*names: str, without: Sequence[str] = ()) -> Key:
    """The key `algorithm`, for these and the later algorithms. The first is its default."""
    choices = (*names, *(name for name in LATER_ALGORITHMS if name not in (*names, *without)))
    return Key(names[0], "what moves the policy", choices=choices, check=_check_algorithm)


ALGORITHM_KEYS = {
    "algorithm": algorithm_key("reinforce"),
    "samples": Key(8, "episodes of each instance", 1),
    "kl_weight": Key(0.0, "of the penalty on the KL divergence from the first policy", 0),
    "epochs": Key(2, "of ppo and grpo, on each batch", 1),
    "ratio_clip": Key(0.2, "of ppo and grpo", 0),
    "sharpness": Key(0.005, "the power of the probabilities in minimum_risk", 0),
    "rollout_every": Key(50, "steps between two challenges of the rollout baseline", 1),
    "rollout_test_steps": Key(5, "batches in a challenge", 1, "rollout_every"),
}
"""Those of `named_algorithm`."""
COMBINATORIAL_KEYS = {
    **ATTENTION_KEYS,
    **ALGORITHM_KEYS,
    "network": Key("pointer", "or the Attention Model", choices=("pointer", "attention")),
    "glimpses": Key((0, 0, 1), "a pointer network's rounds of attention before it points", 0),
    "init_scale": Key((0.0, 0.0, 0.08), "its weights start within ± this; 0 for fan-in", 0),
    "algorithm": algorithm_key("reinforce", "q_actor_critic"),
    "temperature": Key(1.0, "of the samples", 1e-6),
    "entropy_bonus": Key(0.0, "the weight of an episode's entropy", 0),
    "entropy_share": Key(0.0, "if not 0, the share of the steps in which that falls to 0", 0, 1),
    "baseline": Key(("leave_one_out", "leave_one_out", "critic"), "of a score", choices=_BASELINES),
    "critic_width": Key((32, 32, 128), "any critic's hidden units", 1),
    "process_steps": Key(3, "the critic's rounds of attention", 0),
    "average_decay": Key((0.9, 0.9, 0.99), "of the moving average", 0, 1),
    "delay_rate": Key(0.3, "how fast q_actor_critic's target networks follow", 0, 1),
    "variance_weight": Key(0.03, "of its penalty on the variance of its values", 0),
    "optimizer": ("muon", "muon", "adam"),
    "learning_rate": (1e-2, 5e-3, 1e-3),  # The paper lowers it to 1e-4 for 100 cities.
    "warmup_steps": (50, 200, 0),
    "schedule": ("linear", "linear", "staircase"),
    "decay_steps": (0, 0, 5000),
    "decay_factor": (0.01, 0.01, 0.96),
    "weight_decay": (0.0, 0.02, 0.0),
    "log_every": (50, 250, 100),
    "validate_every": (250, 1000, 1000),
}
"""Those, and the keys of the networks and baselines of Bello et al. (2016), with their settings."""


def sampling_options(config: ConfigDict) -> dict[str, Any]:
    """The arguments of `algorithms.reinforce` that the config has."""
    names = "samples", "temperature", "entropy_bonus", "kl_weight"
    options = {name: config[name] for name in names if name in config}
    if config.get("entropy_share") and config.entropy_bonus:
        steps = math.ceil(config.entropy_share * config.steps)
        options["entropy_bonus"] = optax.linear_schedule(config.entropy_bonus, 0.0, steps)
    return options | {"chunk_size": config.chunk_size or None}


def _critic_key(config: ConfigDict) -> jax.Array:
    return jax.random.split(jax.random.key(config.seed))[0]


def named_baseline(config: ConfigDict, problem: Problem, rate: Any) -> algorithms.Baseline:
    """What a score is compared with. Without the key `baseline`, the instance's other samples."""
    name = config.get("baseline", "leave_one_out" if config.samples > 1 else "moving_average")
    if name == "leave_one_out":
        return algorithms.leave_one_out_baseline()
    if name == "moving_average":
        return algorithms.moving_average_baseline(config.get("average_decay", 0.99))
    inputs = problem.inputs(any_instance(config, problem))
    parts = make_optimizer(config, rate), _critic_key(config), inputs
    if name == "state_value":
        return algorithms.state_value_baseline(StateCritic(config.critic_width), *parts)
    critic = Critic(config.critic_width, config.process_steps, config.init_scale or None)
    return algorithms.critic_baseline(critic, *parts)


def named_algorithm(
    config: ConfigDict,
    policy: Policy,
    problem: Problem,
    rate: Any,
    baseline: algorithms.Baseline | None = None,
) -> algorithms.Algorithm:
    """The one that the key `algorithm` names. `baseline` replaces that of `named_baseline`."""
    # The schedule counts batches, even where a batch is several steps of the optimiser.
    epochs = config.epochs if config.algorithm in ("ppo", "grpo") else 1
    slowed = {key: config[key] * epochs for key in ("warmup_steps", "decay_steps", "steps")}
    optimizer = make_optimizer(ConfigDict(config.to_dict() | slowed), rate)
    parts, chunk_size = (policy, problem, optimizer), config.chunk_size or None
    kl_weight = config.get("kl_weight", 0.0)
    options = {"samples": config.samples, "kl_weight": kl_weight, "chunk_size": chunk_size}
    clipped = options | {"epochs": config.epochs, "clip": config.ratio_clip}
    match config.algorithm:
        case "ppo":
            baseline = baseline or named_baseline(config, problem, rate)
            return algorithms.ppo(*parts, baseline, **clipped)
        case "grpo":
            return algorithms.grpo(*parts, **clipped)
        case "minimum_risk":
            return algorithms.minimum_risk(*parts, sharpness=config.sharpness, **options)
        case "self_improvement":
            return algorithms.self_improvement(*parts, **options)
        case "q_actor_critic":
            critic = algorithms.QCritic(DuelingPointer(config.critic_width))
            return algorithms.q_actor_critic(
                *parts,
                critic,
                critic.init(_critic_key(config), policy, problem, any_instance(config, problem)),
                optimizer,
                actor_delay_rate=config.delay_rate,
                critic_delay_rate=config.delay_rate,
                variance_weight=config.variance_weight,
                kl_weight=kl_weight,
                chunk_size=chunk_size,
            )
        case "pomo":
            baseline = algorithms.shared_baseline()
        case "rollout":
            baseline = algorithms.rollout_baseline(
                policy, problem, every=config.rollout_every, test_steps=config.rollout_test_steps
            )
    baseline = baseline or named_baseline(config, problem, rate)
    options = sampling_options(config) | {"multistart": config.algorithm == "pomo"}
    return algorithms.reinforce(*parts, baseline, **options)
