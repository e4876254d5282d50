"""A run's folder: `config.json`, and the model that it starts from and the one it leaves."""

import json
import logging
import platform
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from jaxseq._support.console import installed_version, usable_cores
from jaxseq._support.errors import InputError
from jaxseq._support.hosts import is_first_host, wait_for_all
from jaxseq._support.paths import local_path, make_folder
from jaxseq.decoding import init_params
from jaxseq.files.disk import naming, read_json
from jaxseq.files.writing import remove_partial_files, write_json
from jaxseq.models.saving import Model, load_params, save_model
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.training.checkpoints import refuse_kept_model, resume_step
from jaxseq.types import Params, PyTree

FORMAT = 1
_LIBRARIES = ("jaxseq", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")
# These change no result beyond rounding, so a run may resume with others, as on other hardware.
_FREE_KEYS = ("steps", "chunk_size", "remat", "tensorboard", "profile")
# What a run had if it began before there was a choice.
_ONCE_FIXED = {
    "network": ("pointer", "window"),
    "algorithm": ("reinforce",),
    "show_surroundings": (False,),
}
# Defaults that changed when `clipping` became a key. A run from before then keeps its own values.
_NEW_DEFAULTS: dict[str, list[float]] = {"critic_steps": [72_000], "max_gradient_norm": [1e9, 500]}
_PHASES = ("likelihood", "critic", "imitation")
_WRITTEN_BY_A_RUN = (
    "checkpoints",
    "model",
    "model.json",
    "seeds",
    *_PHASES,
    "searched.txt",
    "tensorboard",
    "profile",
    "text.json",
    "metrics.jsonl",
    "curve.png",
    "tours.png",
    "answers.png",
    "attention.png",
)


def start_run(workdir: Path, config: ConfigDict, init_from: Path | None = None) -> None:
    """Creates the folder and its `config.json`, or checks that the run in it is this one.

    Only `steps` and the keys of memory and monitoring may differ from the run that is there. Call
    this after all other checks of the input, so that bad input leaves nothing behind.
    """
    origin = None if init_from is None else str(init_from)
    content = {"format": FORMAT, "config": config.to_dict(), "init_from": origin, **environment()}
    if saved := check_folder(workdir, config, init_from):
        content = saved | {"config": content["config"], "last_resumed_on": environment()}
    wait_for_all()
    if is_first_host():
        make_folder(workdir)
        with naming(workdir):
            remove_partial_files(workdir)
        write_json(workdir / "config.json", content)


def check_folder(
    workdir: Path, config: ConfigDict, init_from: Path | None = None
) -> dict[str, Any] | None:
    """Makes the checks of `start_run` and writes nothing, for use before slow preparation.

    Returns:
        What `config.json` holds, if there is a checkpoint to resume from.
    """
    path = local_path(workdir) / "config.json"
    with naming(workdir):
        if resume_step(workdir / "checkpoints", sys.maxsize) is None:
            for folder in (workdir, *(workdir / phase for phase in _PHASES)):
                refuse_kept_model(folder)
        if not path.exists():
            if taken := [name for name in _WRITTEN_BY_A_RUN if (workdir / name).exists()]:
                raise InputError(
                    f"{workdir}: holds {taken[0]} but no run; choose another --workdir, "
                    "and give --init-from to start from a model"
                )
            return None
        saved = read_json(path)
        _check_same_config(path, saved, config)
        resuming = resume_step(workdir / "checkpoints", config.steps) is not None
    # Once there is a checkpoint, the first weights no longer matter and need not be named.
    if init_from or not resuming:
        _check_same(path, "--init-from", saved.get("init_from"), init_from and str(init_from))
    return saved if resuming else None


def as_begun(config: ConfigDict, workdir: Path, added: Mapping[str, Any]) -> ConfigDict:
    """The config with which a run goes on, if it began before its script had some keys.

    Args:
        config: as it is today.
        workdir: the run's folder.
        added: keys that came in one release, with the values that runs had before it. The result
            lacks them, so read each with `config.get(key, added[key])`.
    """
    path = local_path(workdir) / "config.json"
    with naming(workdir):
        saved = read_json(path).get("config") if path.exists() else None
    if not isinstance(saved, dict) or any(key in saved for key in added):
        return config
    if others := [f"{key}={x}" for key, x in added.items() if config.get(key, x) != x]:
        note = f"{workdir}: this run began in an earlier release, and keeps {', '.join(others)}"
        logging.getLogger(__name__).warning(note)
    kept = {key: value for key, value in config.to_dict().items() if key not in added}
    return ConfigDict(kept | _earlier_defaults(config.to_dict(), saved))


def _earlier_defaults(now: dict[str, Any], saved: dict[str, Any]) -> dict[str, Any]:
    if "clipping" not in now or "clipping" in saved:
        return {}
    return {k: saved[k] for k, new in _NEW_DEFAULTS.items() if k in saved and now.get(k) in new}


def _check_same_config(path: Path, saved: dict[str, Any], config: ConfigDict) -> None:
    if saved.get("format") != FORMAT or not isinstance(saved.get("config"), dict):
        raise InputError(f"{path}: not the config of a jaxseq run; choose another --workdir")
    now = json.loads(json.dumps(config.to_dict()))
    now |= _earlier_defaults(now, saved["config"])  # A script may check before it calls `as_begun`.
    # Keys that the saved config lacks were added to the experiment after the run began.
    for key, first in _ONCE_FIXED.items():
        if key not in saved["config"] and now.get(key, first[0]) not in first:
            raise InputError(
                f"{path}: this run did not have {key}={now[key]!r}; choose another --workdir"
            )
    for key, value in saved["config"].items():
        if key not in _FREE_KEYS:
            _check_same(path, key, value, now.get(key))


def _check_same(path: Path, key: str, before: Any, now: Any) -> None:
    if before != now:
        raise InputError(
            f"{path}: this run has {key}={before!r}, not {now!r}; "
            "give the same value to resume, or another --workdir"
        )


def environment() -> dict[str, Any]:
    """The versions and the hardware that a figure was measured with."""
    versions = {name: installed_version(name) for name in _LIBRARIES}
    return {
        "versions": {"python": platform.python_version(), **versions},
        "devices": [device.device_kind for device in jax.devices()],
        "hosts": jax.process_count(),
        "processor": f"{_processor()}, {usable_cores()} cores",
    }


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def first_weights(
    policy: Policy, problem: Problem, instance: PyTree, workdir: Path, init_from: Path | None
) -> Callable[[jax.Array], Params]:
    """Maps a key to fresh weights, or to those of the model in `init_from`, which is read now.

    If `workdir` has a checkpoint, which `fit` will restore, that model need not exist any more.
    """
    if init_from is None or resume_step(workdir / "checkpoints", sys.maxsize) is not None:
        return lambda key: init_params(policy, key, problem, instance)
    params = load_params(init_from, policy, problem)
    return lambda _: params


def model_saver(policy: Policy, problem: Problem) -> Callable[[Path, Params, dict[str, Any]], None]:
    """Makes a `save` for `fit_phase`: a function of a folder, weights and JSON to keep there."""
    return lambda folder, params, info: save_model(folder, Model(policy, params, problem), info)
