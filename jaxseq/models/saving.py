"""Saved models: `weights.safetensors` beside `model.json`. Loading runs no code unasked."""

import logging
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq._support.paths import local_path, make_folder
from jaxseq._support.scripts import import_script
from jaxseq._support.trees import to_arrays
from jaxseq.decoding import init_params, rollout
from jaxseq.files.disk import naming, read_json
from jaxseq.files.writing import write_json
from jaxseq.models import shipped
from jaxseq.models.describing import (
    Description,
    describe,
    differences,
    rebuild,
    restored,
    upgraded,
    without_sizes,
)
from jaxseq.models.published import is_published, load_published, published_folder
from jaxseq.models.weights import array_names, checksum, load_weights, read_arrays, save_weights
from jaxseq.networks import LanguageModel, Policy
from jaxseq.networks.axes import AxesError
from jaxseq.problems import Problem
from jaxseq.problems.examples import example_of
from jaxseq.types import Params, PyTree

FORMAT = 2
_WEIGHTS = "weights.safetensors"
_log = logging.getLogger(__name__)


class Model(NamedTuple):
    """A policy, its weights and the problem that it was trained on."""

    policy: Policy
    params: Params
    problem: Problem


Models = str | Path | Model | Sequence[str | Path | Model]


def save_model(directory: str | Path, model: Model, info: dict[str, Any] | None = None) -> None:
    """Writes a model into `directory`. `info` is any JSON to keep with it, such as its step.

    A pretrained model's weights need not have the entry "base". It is then loaded from its origin.
    """
    directory = local_path(directory)
    description = {"format": FORMAT, **_described(model.policy, model.problem), "info": info or {}}
    make_folder(directory)
    save_weights(directory / _WEIGHTS, model.params)
    write_json(directory / "model.json", description)


def load_model(
    directory: str | Path,
    *,
    policy: Policy | None = None,
    problem: Problem | None = None,
    code: str | Path | None = None,
) -> Model:
    """Reads a saved model.

    Args:
        directory: a model's folder, the folder of the run that made it, or a shipped model's name.
            Or a pretrained Transformer: `hf:NAME`, `hf:NAME@REVISION`, or a folder in that layout.
        policy: replaces the saved one. If it is of your own class, a field left at its default
            takes the saved number, text or flag. A warning names the fields that still differ.
        problem: replaces the saved one. A warning names the fields that differ, sizes aside.
        code: a Python file that defines the model's classes, if they are your own. It is run, not
            as `__main__`, and they are rebuilt with their saved fields.

    Raises:
        InputError: if there is no model, if it is damaged, or if its weights do not fit the policy.
            They are compared on an instance from `problem.generate` or `problem.example`.

    >>> from jaxseq import load_model
    >>> load_model("knapsack").policy.logit_clip
    10.0
    """
    if is_published(directory):
        own = Model(*load_published(directory))
        return Model(policy or own.policy, own.params, problem or own.problem)
    folder = model_folder(Path(directory))
    saved, script = _read_description(folder), None if code is None else import_script(code)

    def rebuilt(role: str) -> Any:
        try:
            return rebuild(saved[role], script, role)
        except InputError as error:
            raise InputError(f"{folder}: {error}") from error
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise _damaged(folder, role, error) from None

    given = policy is not None or problem is not None
    policy = rebuilt("policy") if policy is None else restored(policy, saved["policy"])
    problem = rebuilt("problem") if problem is None else problem
    # Comparing shapes traces the network, which is slow, and a shipped model's are known to fit.
    known = not given and folder.parent == shipped.FOLDER
    like = None if known else _expected_weights(policy, problem, folder / "model.json")
    params = _whole_weights(folder, policy, like)
    if given and (changed := _changes(saved, _described(policy, problem))):
        warnings.warn(f"{folder}: not as it was saved: {changed}", stacklevel=2)
    return Model(policy, params, problem)


def stored_weights(directory: str | Path) -> set[str]:
    """The top entries of the weights that a model's own folder holds. A published one has none."""
    if is_published(directory):
        return set()
    return {
        name.partition(".")[0] for name in array_names(model_folder(Path(directory)) / _WEIGHTS)
    }


def _whole_weights(folder: Path, policy: Policy, like: Params | None) -> Params:
    if not (like and isinstance(policy, LanguageModel)) or "base" in stored_weights(folder):
        return load_weights(folder / _WEIGHTS, like)
    adapter = load_weights(folder / _WEIGHTS, {k: x for k, x in like.items() if k != "base"})
    try:
        return {**load_published(policy.origin, policy.revision)[1], **adapter}
    except InputError as error:
        raise InputError(f"{folder} needs its base model, {error}") from None


def load_params(directory: Path, policy: Policy, problem: Problem) -> Params:
    """A model's weights, for a new run of this policy. What else differs is logged."""
    if is_published(directory):
        raise InputError(f"{directory}: a pretrained Transformer is for the experiment finetune")
    folder = model_folder(directory)
    changed = _changes(_read_description(folder), _described(policy, problem))
    like = _expected_weights(policy, problem, folder / "model.json")
    params = _whole_weights(folder, policy, like)
    if changed:
        _log.warning("%s: its weights were trained otherwise: %s", folder, changed)
    return params


def load_models(models: Models, code: str | Path | None = None) -> tuple[str, list[Model]]:
    """A name for one model or several, and each of them loaded. They must differ only in weights.

    A folder that is no model or run, but whose sub-folders are, stands for all of those.
    """
    if not (listed := _listed(models)):
        raise InputError("the list of models is empty")
    names = [
        _shipped_name(x) or type(x.policy).__name__ if isinstance(x, Model) else str(x)
        for x in listed
    ]
    named: list[tuple[str, Model]] = []
    for name, item in zip(names, listed, strict=True):
        if isinstance(item, Model):
            named.append((name, item))
        else:
            named += [(str(x), load_model(x, code=code)) for x in _members(Path(item))]
    if len(named) > 1:
        kinds = [
            (describe(policy), without_sizes(describe(problem)), jax.tree.map(np.shape, params))
            for _, (policy, params, problem) in named
        ]
        for (name, _), kind in zip(named, kinds, strict=True):
            if kind != kinds[0]:
                raise InputError(f"{name}: its network or problem is not that of {named[0][0]}")
    return ", ".join(dict.fromkeys(names)), [model for _, model in named]


def is_shipped(models: Models) -> bool:
    """Whether each is a model that comes with the package: by name, loaded, or a copy of one."""
    each = ([x] if isinstance(x, Model) else _members(Path(x)) for x in _listed(models))
    return all(_shipped_name(model) for members in each for model in members)


def first_folder(models: Models) -> Path | None:
    """Where the first model lies; for one that is loaded, only if it is a shipped one."""
    if isinstance(first := _listed(models)[0], Model):
        return shipped.FOLDER / name if (name := _shipped_name(first)) else None
    return model_folder(_members(Path(first))[0])


def _shipped_name(model: Model | Path) -> str | None:
    if isinstance(model, Model):
        description, weights = _described(model.policy, model.problem), None
    elif is_published(model):
        return None
    else:
        description, weights = _read_description(own := model_folder(model)), own / _WEIGHTS
    for name in shipped.shipped_names():
        saved = _read_description(shipped.FOLDER / name)
        ours = all(description[role].get("built_in") for role in saved)
        if ours and not _changes(saved, description):
            arrays = read_arrays(weights) if weights else to_arrays(model.params)  # type: ignore[union-attr]
            if checksum(arrays) == checksum(read_arrays(shipped.FOLDER / name / _WEIGHTS)):
                return name
    return None


def _listed(models: Models) -> list[Model | str | Path]:
    return [models] if isinstance(models, Model | str | os.PathLike) else list(models)


def models_inside(directory: Path) -> list[Path]:
    """The sub-folders that are models or runs, of a folder that is neither itself."""
    with naming(directory):
        many = directory.is_dir() and not _description_in(directory)
        return sorted(filter(_description_in, directory.iterdir())) if many else []


def _members(directory: Path) -> list[Path]:
    return models_inside(directory) or [directory]


def _description_in(directory: Path) -> Path | None:
    paths = directory / "model.json", directory / "model" / "model.json"
    return next((path for path in paths if path.is_file()), None)


def model_folder(directory: Path) -> Path:
    """The folder that holds `model.json`: this one, its `model/`, or a shipped one of that name.

    For a published model, it is the folder of its files.
    """
    if is_published(directory):
        return published_folder(directory)
    with naming(directory):
        if path := _description_in(directory):
            return path.parent
        if str(directory) in shipped.shipped_names():
            return shipped.FOLDER / directory
        if directory.is_dir():
            raise InputError(f"{directory}: no model here (no model.json or model/model.json)")
    names = ", ".join(shipped.shipped_names())
    cause = f"{directory}: no such model folder, and not a shipped model ({names})"
    raise InputError(f"{cause}; one on the Hub is hf:NAME")


def _described(policy: Policy, problem: Problem) -> dict[str, Description]:
    return {"policy": describe(policy), "problem": describe(problem)}


def _read_description(folder: Path) -> dict[str, Description]:
    content = read_json(path := folder / "model.json")
    if (found := content.get("format")) not in (1, FORMAT):
        raise InputError(f"{path}: format {found!r} is unknown; this jaxseq reads 1 and {FORMAT}")
    saved: dict[str, Description] = {}
    for role in ("policy", "problem"):
        match content.get(role, {}):
            case {"class": str(), "fields": dict()} as entry:
                saved[role] = upgraded(entry) if found == 1 else entry
            case _:
                raise _damaged(folder, role, "it needs a class and fields")
    return saved


def _damaged(folder: Path, role: str, cause: object) -> InputError:
    return InputError(f"{folder / 'model.json'}: the entry {role!r} is damaged: {cause}")


def _changes(saved: dict[str, Description], now: dict[str, Description]) -> str:
    of_policy = differences(saved["policy"], now["policy"], "policy")
    of_problem = differences(without_sizes(saved["problem"]), now["problem"], "problem")
    return "; ".join([*of_policy, *of_problem])


def _expected_weights(policy: Policy, problem: Problem, path: Path) -> Params | None:
    def build_and_run(key: jax.Array, instance: PyTree) -> Params:
        params = init_params(policy, key, problem, instance)
        rollout(policy, params, problem, instance)  # Only traced: it tries the other fields.
        return params

    try:
        if (example := example_of(problem)) is None:
            return None
        return jax.eval_shape(build_and_run, jax.random.key(0), example)
    except AxesError:  # Only new weights need a declaration: the names of stored ones are one.
        return None
    except (TypeError, ValueError, IndexError, ZeroDivisionError, NotImplementedError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: the model cannot be built as described: {cause}") from error
