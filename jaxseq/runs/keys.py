"""The keys that every script has, and how a script adds its own."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ml_collections import ConfigDict

from jaxseq._support.errors import InputError, import_extra, nearest
from jaxseq._support.training_flags import PRESETS
from jaxseq.runs.config import Config, Key, check_keys, check_range

MAX_MODELS = 256
_IN_A_TUPLE = PRESETS[:3]


def listed_rates(config: ConfigDict) -> list[float]:
    """The numbers in `learning_rates`."""
    try:
        rates = [float(word) for word in config.learning_rates.replace(",", " ").split()]
    except ValueError:
        rates = [math.nan]
    if not all(0 <= rate < math.inf for rate in rates) or len(rates) > MAX_MODELS:
        raise InputError(
            f"config key 'learning_rates' must be up to {MAX_MODELS} numbers such as 1e-3,3e-3, "
            f"not {config.learning_rates[:40]!r}"
        )
    return rates


def _check_sweep(config: ConfigDict) -> None:
    check_range(config, "seeds", 1, MAX_MODELS // max(1, len(listed_rates(config))))


def _check_tensorboard(config: ConfigDict) -> None:
    if config.tensorboard:
        import_extra("tensorboardX", "tensorboard", "TensorBoard output")


BATCH_KEYS = {
    "steps": Key((500, 10_000, 100_000), "updates", 1),
    "batch_size": Key(32, "instances in an update", 1),
}
OPTIMIZER_KEYS = {
    "optimizer": Key("adam", "of the policy and any critic", choices=("sgd", "adam", "muon")),
    "learning_rate": Key(1e-2, "before its warm-up and its decay", 0),
    "warmup_steps": Key(0, "over which the rate rises from 0", 0),
    "schedule": Key("linear", "a fall once, or again and again", choices=("staircase", "linear")),
    "decay_steps": Key(0, "the length of that fall; 0 for all the steps of the phase", 0),
    "decay_factor": Key(0.02, "the share of the rate that it leaves", 0, 1),
    "weight_decay": Key(0.0, "times the rate, the share of each weight that a step takes", 0),
    "max_gradient_norm": Key(1.0, "a longer gradient is clipped", 1e-6),
    "clipping": Key("fixed", "adaptive follows the recent norms", choices=("fixed", "adaptive")),
    "weight_decay_as_l2": Key(False, "add the decay to the gradient, as PyTorch's Adam does"),
    "adam_epsilon": Key(1e-8, "for adam alone", 1e-30),
}
LOOP_KEYS = {
    "seed": Key(0, "fixes the first weights, the batches and the sampling", 0),
    "seeds": Key(1, "models to train at once, at each of learning_rates", 1, check=_check_sweep),
    "learning_rates": Key("", "to sweep, such as 1e-3,3e-3"),
    "bfloat16": Key(False, "the policy computes in bfloat16"),
    "remat": Key(False, "save memory by computing each decoding step again"),
    "chunk_size": Key(0, "instances that a device differentiates at once; 0 to choose", 0),
    "log_every": Key(100, "steps between rows of metrics", 1),
    "validate_every": Key(1000, "steps between validations", 1),
    "validation_size": Key(2000, "instances that training never sees", 1),
    "checkpoint_every": Key(1000, "steps between checkpoints", 1),
    "tensorboard": Key(False, "write event files to tensorboard/", check=_check_tensorboard),
    "profile": Key(False, "write a trace of two steps to profile/"),
}
LAST_PHASE_KEYS = {
    "final_learning_rate": Key(1e-3, "learning_rate, in the last phase", 0),
    "final_decay_steps": Key(0, "decay_steps, in the last phase", 0),
}
"""For a script of several phases."""
_DATA_KEY = {"data": Key("", "train on this file or folder, and not on generated instances")}
SHARED_KEYS = _DATA_KEY | BATCH_KEYS | OPTIMIZER_KEYS | LOOP_KEYS
GPU_RECIPE = {
    "optimizer": "muon",
    "init_scale": 0.0,
    "warmup_steps": 200,
    "schedule": "linear",
    "decay_steps": 0,
    "decay_factor": 0.01,
    "weight_decay": 0.02,
    "checkpoint_every": 5000,
}
"""What the `gpu` presets share. With it, the papers' networks learn far sooner."""


def presets(*groups: Mapping[str, Any], **own: Any) -> Callable[..., ConfigDict]:
    """Makes a script's `get_config`, from the keys that all scripts have and those given here.

    An entry is a `Key`; or another default for a key that is declared before it; or None, to do
    without that key. A default is one value, or a tuple of those for quick, cpu and paper. A
    dictionary `gpu` adds a preset of that name: `paper`, with the values in it.

    >>> from jaxseq.runs import Key, presets
    >>> get_config = presets(size=Key(20, "jobs", 1, 100), steps=(50, 500, 5000))
    >>> get_config("cpu").steps, get_config("cpu").size
    (500, 20)
    """
    keys, on_gpu = dict(SHARED_KEYS), own.pop("gpu") if isinstance(own.get("gpu"), dict) else None
    for name, entry in (item for group in (*groups, own) for item in group.items()):
        if isinstance(entry, Key):
            keys[name] = entry
        elif name not in keys:
            raise InputError(f"{name!r} needs a Key, unless you mean {nearest(name, keys)!r}")
        elif entry is None:
            del keys[name]
        else:
            keys[name] = keys[name]._replace(default=entry)

    if unknown := [name for name in on_gpu or () if name not in keys]:
        raise InputError(
            f"gpu sets {unknown[0]!r}; the nearest key is {nearest(unknown[0], keys)!r}"
        )

    def get_config(preset: str = "quick") -> ConfigDict:
        if preset == "gpu" and on_gpu is not None:
            config = Config(defaults(keys, "paper") | on_gpu)
        else:
            config = Config(defaults(keys, preset))
        object.__setattr__(config, "declared", keys)  # Its own `setattr` would add a key.
        return config

    return get_config


def defaults(keys: Mapping[str, Key], preset: str = "quick") -> dict[str, Any]:
    """Each key's value in a preset. An unknown preset raises `KeyError`."""

    def value(default: Any) -> Any:
        each = default if isinstance(default, tuple) else (default,) * len(_IN_A_TUPLE)
        return dict(zip(_IN_A_TUPLE, each, strict=True))[preset]

    return {name: value(key.default) for name, key in keys.items()}


def shared_config() -> ConfigDict:
    """The keys of `fit_phase`, for a script that builds its config without `presets`."""
    return ConfigDict(defaults(LOOP_KEYS))


def check_shared(config: ConfigDict) -> None:
    """Refuses values that cannot work: of those keys, `steps`, `batch_size` and any `Key`."""
    check_keys(config, BATCH_KEYS | LOOP_KEYS | getattr(config, "declared", {}))
