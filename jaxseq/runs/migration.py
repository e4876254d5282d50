"""The one migration: how a run that an earlier release began goes on under today's scripts."""

import logging
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from jaxseq.files.disk import naming, read_json

FORMAT = 2

# Keys that a `config.json` of format 1 may lack, with what its run did. Never change a value.
_IMPLIED = {
    "algorithm": "reinforce",
    "show_surroundings": False,
    "whole_lines": False,
    "init_scale": 0.0,
    "adam_epsilon": 1e-8,
    "clipping": "fixed",
    "critic_encoder": "same",
    "critic_bias": False,
    "critic_bias_from_actor": False,
    "authors_protocol": False,
    "control_steps": 0,
    "weight_decay_as_l2": False,
}
# Values that presets have got since. A run that began with another keeps its own.
_NEW_DEFAULTS: dict[str, tuple[Any, ...]] = {
    "init_scale": (0.05,),
    "adam_epsilon": (1e-6,),
    "clipping": ("adaptive",),
    "max_gradient_norm": (1e9, 500.0),
    "critic_encoder": ("bidirectional",),
    "critic_bias": (False,),
    "critic_bias_from_actor": (True,),
    "authors_protocol": (True,),
    "critic_steps": (72_000,),
    "control_steps": (200_000,),
    "decay_steps": (0,),
    "final_decay_steps": (0,),
    "weight_decay_as_l2": (True,),
}
_SHAPE_OF_A_CRITIC = ("critic_encoder", "critic_bias", "critic_bias_from_actor")


def upgraded(saved: dict[str, Any], config: ConfigDict) -> dict[str, Any]:
    """The config that a `config.json` holds, in the terms of the script that made `config`."""
    keys = saved["config"]
    if saved["format"] == FORMAT:
        return keys
    implied = _IMPLIED | {"network": "pointer" if "glimpses" in keys else "window"}
    keys = {key: value for key, value in implied.items() if key in config} | keys
    decay = "final_decay_steps" if "final_decay_steps" in keys else "decay_steps"
    if config.get(decay) == 0 and keys.get(decay) == keys.get("steps"):
        keys[decay] = 0  # The same schedule, which now follows `steps`.
    return keys


def migrate(config: ConfigDict, workdir: Path, init_from: Path | None) -> None:
    """Gives `config` the defaults with which the run in `workdir` began, where today's differ.

    A new run that takes its critic from an earlier release's run gets that critic's shape.
    """
    own = _earlier_config(workdir, config)
    if init_from and any(Path(init_from, x, "critic.safetensors").exists() for x in (".", "model")):
        for folder in (init_from, *init_from.parents[:2]):
            origin = _earlier_config(folder, config)
            own = {key: origin[key] for key in _SHAPE_OF_A_CRITIC if key in origin} | own
    changed = [key for key, new in _NEW_DEFAULTS.items() if key in own and config.get(key) in new]
    if kept := {key: own[key] for key in changed if own[key] != config[key]}:
        config.update(kept)
        listed = ", ".join(f"{key}={value}" for key, value in kept.items())
        logging.getLogger(__name__).warning(f"{workdir}: keeps an earlier release's {listed}")


def _earlier_config(folder: Path, config: ConfigDict) -> dict[str, Any]:
    with naming(folder):
        saved = read_json(folder / "config.json") if (folder / "config.json").exists() else {}
    is_earlier = saved.get("format") == 1 and isinstance(saved.get("config"), dict)
    return upgraded(saved, config) if is_earlier else {}
