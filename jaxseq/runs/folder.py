"""A run's folder: `config.json`, and the model that it starts from and the one it leaves."""

import json
import platform
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from jaxseq._support.errors import InputError
from jaxseq._support.hosts import is_first_host, wait_for_all
from jaxseq._support.machine import installed_version, usable_cores
from jaxseq._support.paths import local_path, make_folder
from jaxseq.decoding import init_params
from jaxseq.files.disk import naming, read_json
from jaxseq.files.writing import remove_partial_files, write_json
from jaxseq.models.saving import Model, load_params, save_model
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.runs.migration import FORMAT, upgraded
from jaxseq.runs.phases import Save
from jaxseq.training.checkpoints import refuse_kept_model, resume_step
from jaxseq.types import Params, PyTree

_LIBRARIES = ("jaxseq", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "sacrebleu")
# These change no result beyond rounding, so a run may resume with others, as on other hardware.
_FREE_KEYS = ("steps", "chunk_size", "remat", "tensorboard", "profile")
_PHASES = ("likelihood", "critic", "imitation")
_WRITTEN_BY_A_RUN = (
    "checkpoints",
    "model",
    "model.json",
    "seeds",
    "start",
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
    elif (workdir / "config.json").exists():  # An earlier phase may have begun under its defaults.
        content["format"] = read_json(workdir / "config.json")["format"]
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


def _check_same_config(path: Path, saved: dict[str, Any], config: ConfigDict) -> None:
    if saved.get("format") not in (1, FORMAT) or not isinstance(saved.get("config"), dict):
        raise InputError(f"{path}: not the config of a jaxseq run; choose another --workdir")
    now = json.loads(json.dumps(config.to_dict()))
    for key, value in upgraded(saved, config).items():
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


def model_saver(
    policy: Policy, problem: Problem, beside: Callable[[Path], None] | None = None
) -> Save:
    """Makes a `save` for `fit_phase`: a function of a folder, weights and JSON to keep there.

    `beside` writes any other files that the model needs into that folder.
    """

    def save(folder: Path, params: Params, info: dict[str, Any]) -> None:
        if beside:  # First, since `model.json` is what makes a folder a model.
            make_folder(folder)
            beside(folder)
        save_model(folder, Model(policy, params, problem), info)

    return save
