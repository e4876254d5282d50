"""Saved models: `weights.safetensors` beside `model.json`. Loading one runs no code from it."""

import dataclasses
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import safetensors.numpy
from flax import traverse_util

from jaxseq._support.errors import InputError
from jaxseq._support.trees import from_arrays, to_arrays
from jaxseq.decoding import init_params, rollout
from jaxseq.files.disk import naming, read_json
from jaxseq.files.writing import write_file, write_json
from jaxseq.models import shipped
from jaxseq.networks import (
    NearestNeighbour,
    PointerNetwork,
    Policy,
    Seq2SeqGRU,
    Seq2SeqLSTM,
    WindowPointer,
)
from jaxseq.problems import (
    CVRP,
    TSP,
    ConvexHull,
    Delaunay,
    Knapsack,
    Problem,
    SupervisedTSP,
    Text,
    WindowedTSP,
)
from jaxseq.types import Params

FORMAT = 1
_BUILT_IN = {
    "policy": (PointerNetwork, Seq2SeqLSTM, Seq2SeqGRU, WindowPointer, NearestNeighbour),
    "problem": (TSP, ConvexHull, Delaunay, SupervisedTSP, Knapsack, Text, WindowedTSP, CVRP),
}


class Model(NamedTuple):
    """A policy, its weights and the problem that it was trained on."""

    policy: Policy
    params: Params
    problem: Problem


Models = str | Path | Model | Sequence[str | Path | Model]


def save_model(directory: str | Path, model: Model, info: dict[str, Any] | None = None) -> None:
    """Writes a model into `directory`. `info` is any JSON to keep with it, such as its step."""
    directory = Path(directory)
    description = {
        "format": FORMAT,
        "policy": _describe(model.policy, "policy"),
        "problem": _describe(model.problem, "problem"),
        "info": info or {},
    }
    with naming(directory):
        directory.mkdir(parents=True, exist_ok=True)
    save_weights(directory / "weights.safetensors", model.params)
    write_json(directory / "model.json", description)


def load_model(
    directory: str | Path, *, policy: Policy | None = None, problem: Problem | None = None
) -> Model:
    """Reads a saved model.

    Args:
        directory: a model's folder, the folder of the run that made it, or a shipped model's name.
        policy: replaces the saved one. It is needed if that was a class of your own.
        problem: likewise.

    Raises:
        InputError: if there is no model, or if its weights do not fit the policy. They are compared
            on an instance from `problem.generate` or `problem.example`, if there is either.
    """
    path = model_folder(Path(directory)) / "model.json"
    description = read_json(path)
    if description.get("format") != FORMAT:
        found = description.get("format")
        raise InputError(f"{path}: format {found!r} is unknown; this jaxseq reads format {FORMAT}")
    # Comparing shapes traces the network, which is slow, and a shipped model's are known to fit.
    known = policy is None and problem is None and path.parent.parent == shipped.FOLDER
    policy = _rebuild(description, "policy", path) if policy is None else policy
    problem = _rebuild(description, "problem", path) if problem is None else problem
    like = None if known else _expected_weights(policy, problem, path)
    return Model(policy, load_weights(path.with_name("weights.safetensors"), like), problem)


def save_weights(path: Path, params: Params) -> None:
    """Writes a safetensors file."""
    write_file(path, safetensors.numpy.save(to_arrays(params)))


def load_weights(path: Path, like: Params | None) -> Params:
    """Reads one, whose names and shapes must be those of `like` if that is given."""
    arrays = _read_weights(path)
    like = traverse_util.unflatten_dict(arrays, sep=".") if like is None else like
    return from_arrays(arrays, like, str(path))


def load_models(models: Models) -> tuple[str, list[Model]]:
    """A name for one model or several, and each of them loaded. They must differ only in weights.

    A folder that is no model or run, but whose sub-folders are, stands for all of those.
    """
    if not (listed := _listed(models)):
        raise InputError("the list of models is empty")
    named: list[tuple[str, Model]] = []
    for item in listed:
        if isinstance(item, Model):
            named.append((type(item.policy).__name__, item))
        else:
            named += [(str(folder), load_model(folder)) for folder in _members(Path(item))]
    if len(named) > 1:
        kinds = [(m.policy, _rules(m.problem), jax.tree.map(np.shape, m.params)) for _, m in named]
        for (name, _), kind in zip(named, kinds, strict=True):
            if kind != kinds[0]:
                raise InputError(f"{name}: its network or problem is not that of {named[0][0]}")
    names = (type(x.policy).__name__ if isinstance(x, Model) else str(x) for x in listed)
    return ", ".join(dict.fromkeys(names)), [model for _, model in named]


def is_shipped(models: Models) -> bool:
    """Whether they all come with the package. A user's folder goes before a shipped name."""
    return all(
        not isinstance(item, Model)
        and model_folder(_members(Path(item))[0]).parent == shipped.FOLDER
        for item in _listed(models)
    )


def _listed(models: Models) -> list[Model | str | Path]:
    return [models] if isinstance(models, Model | str | os.PathLike) else list(models)


def _rules(problem: Problem) -> tuple[type, dict[str, Any]]:
    """A problem without the fields that only `generate` reads."""
    fields = _describe(problem, "problem")["fields"]
    return type(problem), {k: v for k, v in fields.items() if not k.endswith(("size", "capacity"))}


def _members(directory: Path) -> list[Path]:
    with naming(directory):
        many = directory.is_dir() and not _description_in(directory)
        inside = sorted(filter(_description_in, directory.iterdir())) if many else []
    return inside or [directory]


def _description_in(directory: Path) -> Path | None:
    paths = directory / "model.json", directory / "model" / "model.json"
    return next((path for path in paths if path.is_file()), None)


def model_folder(directory: Path) -> Path:
    """The folder that holds `model.json`: this one, its `model/`, or a shipped one of that name."""
    with naming(directory):
        if path := _description_in(directory):
            return path.parent
        if str(directory) in shipped.shipped_names():
            return shipped.FOLDER / directory
        if directory.is_dir():
            raise InputError(f"{directory}: no model here (no model.json or model/model.json)")
    names = ", ".join(shipped.shipped_names())
    raise InputError(f"{directory}: no such model folder, and not a shipped model ({names})")


def _describe(part: Any, role: str) -> dict[str, Any]:
    """A policy's or problem's class and fields. Only those of a built-in class are read back."""
    declared = dataclasses.fields(part) if dataclasses.is_dataclass(part) else ()
    names = [field.name for field in declared if field.metadata.get("saved", True)]
    fields = {name: getattr(part, name) for name in names if name not in ("parent", "name")}
    return {
        "class": type(part).__name__,
        "built_in": type(part) in _BUILT_IN[role],
        "fields": json.loads(json.dumps(fields, default=_plain)),
    }


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else repr(value)


def _rebuild(description: dict[str, Any], role: str, path: Path) -> Any:
    try:
        saved = description[role]
        for built_in in _BUILT_IN[role]:
            if saved["built_in"] and saved["class"] == built_in.__name__:
                json.dumps(saved["fields"], allow_nan=False)  # Raises on NaN and infinity.
                return built_in(**saved["fields"])
        name = saved["class"]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: the entry {role!r} is damaged: {error}") from None
    raise InputError(
        f"{path}: the {role} {name!r} is not part of jaxseq; "
        f"load it in Python with jaxseq.load_model(directory, {role}=...)"
    )


def _read_weights(path: Path) -> dict[str, np.ndarray]:
    try:
        with naming(path):
            path.stat()  # The loader's own message for a missing file repeats the path.
            arrays = safetensors.numpy.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: the file is damaged: {error}") from None
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise InputError(f"{path}: {name!r} holds values that are not finite")
    return arrays


def _expected_weights(policy: Policy, problem: Problem, path: Path) -> Params | None:
    generate, example = getattr(problem, "generate", None), getattr(problem, "example", None)
    if generate is None and example is None:
        return None

    def build_and_run(key: jax.Array) -> Params:
        instance = generate(key) if generate else example()  # type: ignore[misc]
        params = init_params(policy, key, problem, instance)
        rollout(policy, params, problem, instance)  # Only traced: it tries the other fields.
        return params

    try:
        return jax.eval_shape(build_and_run, jax.random.key(0))
    except (TypeError, ValueError, IndexError, ZeroDivisionError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: the model cannot be built as described: {cause}") from error
