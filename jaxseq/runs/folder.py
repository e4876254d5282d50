"""A run's folder: `config.json`, and the model that it starts from and the one it leaves."""

import importlib.metadata
import json
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from jaxseq.console import usable_cores
from jaxseq.decoding import init_params
from jaxseq.errors import InputError
from jaxseq.files.disk import naming, read_json, write_json
from jaxseq.files.models import Model, load_model, save_model
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.training.checkpoints import resume_step
from jaxseq.types import Params, PyTree

FORMAT = 1
_LIBRARIES = ("jaxseq", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")
_WRITTEN_BY_A_RUN = ("checkpoints", "model", "metrics.jsonl", "curve.png", "tours.png")


def start_run(workdir: Path, config: ConfigDict, init_from: Path | None = None) -> None:
    """Creates the folder and its `config.json`, or checks that the run in it is this one.

    Only `steps` may differ from the run that is there. Call this after all other checks of the
    user's input, so that bad input leaves nothing behind.
    """
    path = workdir / "config.json"
    origin = None if init_from is None else str(init_from)
    with naming(workdir):
        if path.exists():
            _check_same_run(path, config, origin)
            resume_step(workdir / "checkpoints", config.steps)
        elif taken := [name for name in _WRITTEN_BY_A_RUN if (workdir / name).exists()]:
            raise InputError(f"{workdir}: holds {taken[0]} but no run; choose another --workdir")
        workdir.mkdir(parents=True, exist_ok=True)
    content = {"format": FORMAT, "config": config.to_dict(), "init_from": origin}
    write_json(path, content | environment())


def _check_same_run(path: Path, config: ConfigDict, origin: str | None) -> None:
    saved = read_json(path)
    if saved.get("format") != FORMAT or not isinstance(saved.get("config"), dict):
        raise InputError(f"{path}: not the config of a jaxseq run; choose another --workdir")
    # Keys that the saved config lacks were added to the experiment after the run began.
    before = {**saved["config"], "steps": config.steps, "--init-from": saved.get("init_from")}
    now = {**json.loads(json.dumps(config.to_dict())), "--init-from": origin}
    for key, value in before.items():
        if now.get(key) != value:
            raise InputError(
                f"{path}: this run has {key}={value!r}, not {now.get(key)!r}; "
                "give the same value to resume, or another --workdir"
            )


def environment() -> dict[str, Any]:
    """The versions and the hardware that a figure was measured with."""
    versions = {name: _version(name) for name in _LIBRARIES}
    return {
        "versions": {"python": platform.python_version(), **versions},
        "devices": [device.device_kind for device in jax.devices()],
        "processor": f"{_processor()}, {usable_cores()} cores",
    }


def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def initial_params(
    policy: Policy, key: jax.Array, problem: Problem, instance: PyTree, init_from: Path | None
) -> Params:
    """Fresh weights, or those of the model in `init_from`, which must fit `policy`."""
    if init_from is None:
        return init_params(policy, key, problem, instance)
    return load_model(init_from, policy=policy, problem=problem).params


def model_saver(
    workdir: Path, policy: Policy, problem: Problem
) -> Callable[[Params, int, float], None]:
    """Makes an `on_best` for `fit` that keeps the best weights in `workdir/model`."""

    def save(params: Params, step: int, score: float) -> None:
        info = {"step": step, "validation_score": score}
        save_model(workdir / "model", Model(policy, params, problem), info)

    return save
