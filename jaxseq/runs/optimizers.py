"""The optimiser that a config describes. The keys are the same in every experiment."""

import jax
import optax
from ml_collections import ConfigDict

from jaxseq.runs.clipping import make_clipping
from jaxseq.runs.config import check_choice, check_range


def make_schedule(
    config: ConfigDict, learning_rate: float | jax.Array | None = None
) -> optax.Schedule:
    """A warm-up, times a fall by `decay_factor` in `decay_steps`: again and again, or once.

    The keys are `learning_rate`, `warmup_steps`, `schedule` (staircase or linear) and those two.
    If `decay_steps` is 0, the fall takes all of `steps`.
    The argument `learning_rate`, which may be traced, replaces the key.
    """
    check_choice(config, "schedule", ("staircase", "linear"))
    check_range(config, "learning_rate warmup_steps decay_steps", 0)
    check_range(config, "decay_factor", 0, 1)
    rate = config.learning_rate if learning_rate is None else learning_rate
    factor, steps = config.decay_factor, config.decay_steps or config.steps
    if config.schedule == "staircase":
        decay = optax.exponential_decay(1.0, steps, factor, staircase=True)
    else:
        decay = optax.linear_schedule(1.0, factor, steps)
    warmup = optax.linear_schedule(0.0, 1.0, config.warmup_steps + 1)
    return lambda step: rate * warmup(step + 1) * decay(step)


def make_optimizer(
    config: ConfigDict, learning_rate: float | jax.Array | None = None
) -> optax.GradientTransformation:
    """Clips the gradient and steps along it.

    The keys are `optimizer` (sgd, adam or muon), `max_gradient_norm`, `weight_decay` and those of
    `make_schedule`. A config may also have `clipping` (fixed or adaptive), `weight_decay_as_l2`,
    and for adam only, `adam_epsilon`. A value that cannot work raises `InputError`.
    """
    check_choice(config, "optimizer", ("sgd", "adam", "muon"))
    check_range(config, "weight_decay", 0)
    schedule, epsilon = make_schedule(config, learning_rate), config.get("adam_epsilon", 1e-8)
    if "adam_epsilon" in config:
        check_range(config, "adam_epsilon", 1e-30)

    def large_matrices(params: optax.Params) -> optax.Params:
        """Muon orthogonalises the updates of these. The rest, vocabularies too, are Adam's."""
        matrix = optax.contrib.MuonDimensionNumbers()
        return jax.tree.map(
            lambda w: matrix if w.ndim == 2 and 8 < min(w.shape) <= max(w.shape) <= 2048 else None,
            params,
        )

    parts, decay = [make_clipping(config)], config.weight_decay
    if config.get("weight_decay_as_l2"):
        parts, decay = [*parts, optax.add_decayed_weights(decay)], 0.0
    if config.optimizer == "sgd":
        optimizer = optax.chain(optax.add_decayed_weights(decay), optax.sgd(schedule))
    elif config.optimizer == "adam":
        optimizer = optax.adamw(schedule, eps=epsilon, weight_decay=decay)
    else:
        optimizer = optax.contrib.muon(
            schedule,
            weight_decay=decay,
            adam_weight_decay=decay,
            muon_weight_dimension_numbers=large_matrices,
            consistent_rms=0.2,  # Steps of Adam's size, so that one rate serves both.
        )
    return optax.chain(*parts, optimizer)
