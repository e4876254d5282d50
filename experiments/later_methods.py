"""What the scripts share of the methods that came after the three papers: their keys and parts."""

from typing import Any

import optax
from ml_collections import ConfigDict

from jaxseq import InputError, algorithms, runs
from jaxseq.networks import AttentionModel, Policy
from jaxseq.problems import Problem

__all__ = [
    "ALGORITHMS",
    "algorithm_keys",
    "attention_keys",
    "attention_model",
    "check_algorithm",
    "check_heads",
    "make_algorithm",
]

ALGORITHMS = ("rollout", "pomo", "ppo", "grpo", "minimum_risk", "self_improvement")


def attention_keys() -> dict[str, Any]:
    """With `width` and `logit_clip`, these describe an `AttentionModel`."""
    return {
        "layers": 3,
        "heads": 4,
        "hidden": 0,  # The feed-forward layers' width; 0 for 4 times the network's.
        "normalisation": "instance",
        "graph_context": False,
    }


def check_heads(config: ConfigDict) -> None:
    """Of any Transformer."""
    if config.width % config.heads:
        raise InputError(f"config key 'heads' must divide the width, {config.width}")


def attention_model(config: ConfigDict, coordinates: int = 0) -> Policy:
    """Refuses values that cannot work."""
    runs.check_choice(config, "normalisation", ("batch", "instance", "layer"))
    runs.check_range(config, "width heads", 1)
    runs.check_range(config, "layers hidden logit_clip", 0)
    check_heads(config)
    return AttentionModel(
        width=config.width,
        layers=config.layers,
        heads=config.heads,
        hidden=config.hidden or 4 * config.width,
        normalisation=config.normalisation,
        graph_context=config.graph_context,
        coordinates=coordinates,
        logit_clip=config.logit_clip or None,
    )


def algorithm_keys() -> dict[str, Any]:
    """With `algorithm` and `samples`, these describe any of `ALGORITHMS`."""
    return {
        "epochs": 2,  # Of ppo and grpo, on each batch.
        "ratio_clip": 0.2,
        "sharpness": 0.005,  # Of minimum_risk.
        "rollout_every": 50,  # Steps between two challenges of the rollout baseline.
        "rollout_test_steps": 5,
    }


def check_algorithm(config: ConfigDict) -> None:
    """Refuses values of those keys that cannot work."""
    if config.algorithm not in ALGORITHMS:
        return
    runs.check_range(config, "samples epochs rollout_every", 1)
    runs.check_range(config, "rollout_test_steps", 1, config.rollout_every)
    runs.check_range(config, "ratio_clip sharpness", 0)
    if config.algorithm not in ("rollout", "pomo"):
        for key, only in {"temperature": 1, "entropy_bonus": 0}.items():
            if config.get(key, only) != only:
                raise InputError(f"config key {key!r} must be {only} for {config.algorithm}")
    if config.samples < 2 and config.algorithm not in ("rollout", "ppo"):
        raise InputError(f"config key 'samples' must be at least 2 for {config.algorithm}")


def _optimizer(config: ConfigDict, rate: Any) -> optax.GradientTransformation:
    """That of `runs`, with a schedule that counts batches even where a batch is several steps."""
    epochs = config.epochs if config.algorithm in ("ppo", "grpo") else 1
    slowed = {key: config[key] * epochs for key in ("warmup_steps", "decay_steps", "steps")}
    return runs.make_optimizer(ConfigDict(config.to_dict() | slowed), rate)


def make_algorithm(
    config: ConfigDict,
    policy: Policy,
    problem: Problem,
    baseline: algorithms.Baseline,
    rate: Any = None,
    **sampling: Any,
) -> algorithms.Algorithm:
    """One of `ALGORITHMS`, or else plain REINFORCE. That and PPO use the given baseline.

    `sampling` holds further options of `reinforce`.
    """
    parts = policy, problem, _optimizer(config, rate)
    options: dict[str, Any] = {"samples": config.samples, "chunk_size": config.chunk_size or None}
    if config.algorithm in ("ppo", "grpo"):
        options |= {"epochs": config.epochs, "clip": config.ratio_clip}
    match config.algorithm:
        case "ppo":
            return algorithms.ppo(*parts, baseline, **options)
        case "grpo":
            return algorithms.grpo(*parts, **options)
        case "minimum_risk":
            return algorithms.minimum_risk(*parts, sharpness=config.sharpness, **options)
        case "self_improvement":
            return algorithms.self_improvement(*parts, **options)
        case "pomo":
            baseline, options["multistart"] = algorithms.shared_baseline(), True
        case "rollout":
            baseline = algorithms.rollout_baseline(
                policy, problem, every=config.rollout_every, test_steps=config.rollout_test_steps
            )
    return algorithms.reinforce(*parts, baseline, **options | sampling)
