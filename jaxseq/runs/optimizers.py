"""The optimiser that a config describes. The keys are the same in every experiment."""

import jax
import optax
from ml_collections import ConfigDict

from jaxseq.runs.clipping import clip_adaptively
from jaxseq.runs.config import check_keys
from jaxseq.runs.keys import OPTIMIZER_KEYS, defaults


def make_schedule(
    config: ConfigDict, learning_rate: float | jax.Array | None = None
) -> optax.Schedule:
    """A warm-up, times a fall by `decay_factor` in `decay_steps`, or else in all of `steps`."""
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
    """Clips the gradient and steps along it, as the optimiser's keys in `--help` describe.

    The argument `learning_rate`, which may be traced, replaces the key. A key that the config lacks
    has its default, and a value that cannot work raises `InputError`.

    Muon orthogonalises the updates of matrices with sides up to 2,048, and leaves the other weights
    to Adam. The schedule `staircase` multiplies the rate by `decay_factor` every `decay_steps`, and
    `linear` lowers it steadily to that share.
    """
    config = ConfigDict(defaults(OPTIMIZER_KEYS) | config.to_dict())
    check_keys(config, OPTIMIZER_KEYS)
    schedule, epsilon = make_schedule(config, learning_rate), config.adam_epsilon

    def large_matrices(params: optax.Params) -> optax.Params:
        """Muon orthogonalises the updates of these. The rest, vocabularies too, are Adam's."""
        matrix = optax.contrib.MuonDimensionNumbers()
        return jax.tree.map(
            lambda w: matrix if w.ndim == 2 and 8 < min(w.shape) <= max(w.shape) <= 2048 else None,
            params,
        )

    clip = clip_adaptively if config.clipping == "adaptive" else optax.clip_by_global_norm
    parts, decay = [clip(config.max_gradient_norm)], config.weight_decay
    if config.weight_decay_as_l2:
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
