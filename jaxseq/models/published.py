"""Models in the layout of the Hugging Face Hub: `hf:NAME`, `hf:NAME@REVISION`, or a folder.

Only JSON, safetensors and a chat template are read, so nothing that is downloaded can run.
"""

import contextlib
import hashlib
import shutil
import tempfile
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
import safetensors.numpy

from jaxseq._support.errors import InputError, import_extra
from jaxseq._support.paths import local_path, make_folder, writing_to
from jaxseq.files.disk import naming, read_json
from jaxseq.files.writing import write_json
from jaxseq.models.layouts import HEAD, UNUSED, network_of, published_names
from jaxseq.networks import LanguageModel, without_lora
from jaxseq.networks.language import STACKS
from jaxseq.problems import Completion
from jaxseq.types import Params

HUB = "hf:"
_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_BESIDE = (
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
)


def is_published(name: str | Path) -> bool:
    """Whether it names a model of the Hub, or a folder in that layout and not in ours."""
    marks = [Path(name, x).is_file() for x in ("model.json", _WEIGHTS, _INDEX, "tokenizer.json")]
    return str(name).startswith(HUB) or (not marks[0] and any(marks))


def published_folder(name: str | Path, revision: str = "") -> Path:
    """Where its files are, once they are downloaded."""
    if not str(name).startswith(HUB):
        return Path(name)
    hub = import_extra("huggingface_hub", "pretrained", str(name))
    repository, _, asked = str(name).removeprefix(HUB).partition("@")
    try:
        commit = revision or asked or None
        folder = Path(hub.hf_hub_download(repository, "config.json", revision=commit)).parent
        _network(name, folder / "config.json")  # Before gigabytes are fetched.
        wanted = [*_BESIDE, _WEIGHTS, _INDEX, "model-*-of-*.safetensors"]
        quiet = any(folder.glob("*.safetensors")) and not hub.utils.are_progress_bars_disabled()
        with hub.utils.disable_progress_bars() if quiet else contextlib.nullcontext():
            hub.snapshot_download(repository, revision=folder.name, allow_patterns=wanted)
    except InputError:
        raise
    except Exception as error:  # Its client's errors have no common class.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"{name}: cannot be downloaded: {cause}") from None
    return folder


def _network(name: str | Path, path: Path) -> LanguageModel:
    config = read_json(path)
    try:
        return network_of(config)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except KeyError as error:
        raise InputError(f"{name}: its config.json has no {error}") from None
    except (TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise InputError(f"{name}: its config.json is damaged: {error}") from None


def load_published(
    name: str | Path, revision: str = ""
) -> tuple[LanguageModel, Params, Completion]:
    """Its network, its weights in float32, and its problem. A `revision` must be the one found."""
    folder = published_folder(name, revision)
    policy, files = _network(name, folder / "config.json"), _weight_files(name, folder)
    origin, found = str(name).partition("@")[0], folder.name
    if not str(name).startswith(HUB):
        origin, found = str(folder.resolve()), _checksum(files)
    if revision and revision != found:
        raise InputError(f"{name}: its weights are no longer those that this model was made from")
    try:
        policy, base = _read(name, policy, files)
    except safetensors.SafetensorError as error:
        raise InputError(f"{name}: its weights are damaged: {error}") from None
    return policy.clone(origin=origin, revision=found), {"base": base}, _problem(name, folder)


def settings_in(folder: Path, kind: str) -> dict[str, Any]:
    """The "generation" or "tokenizer" settings of a published model, which may have none."""
    return read_json(path) if (path := folder / f"{kind}_config.json").exists() else {}


def _problem(name: str | Path, folder: Path) -> Completion:
    config, marks = read_json(folder / "config.json"), settings_in(folder, "tokenizer")
    listed = settings_in(folder, "generation").get("eos_token_id", config.get("eos_token_id"))
    ends: Any = listed if isinstance(listed, list) else [listed]
    if not ends or not all(end in range(config["vocab_size"]) for end in ends):
        raise InputError(f"{name}: its eos_token_id is no token")
    words = {i: x.get("content") for i, x in marks.get("added_tokens_decoder", {}).items()}
    ends.sort(key=lambda end: words.get(str(end)) != marks.get("eos_token"))  # Its own is first.
    context = config.get("max_position_embeddings") or 2 * config.get("n_positions", 512)
    return Completion(config["vocab_size"], tuple(ends), context=context)


def _weight_files(name: str | Path, folder: Path) -> list[Path]:
    names = {_WEIGHTS}
    if not (folder / _WEIGHTS).exists() and (folder / _INDEX).exists():
        shards = read_json(folder / _INDEX).get("weight_map", {})
        names = {Path(str(shard)).name for shard in shards.values()}
    if missing := sorted(x for x in names if not (folder / x).is_file()):
        raise InputError(f"{name}: it has no {missing[0]}", "only safetensors are read")
    return [folder / x for x in sorted(names)]


def _checksum(files: list[Path]) -> str:
    digests = b""
    for path in files:
        with naming(path), path.open("rb") as file:
            digests += hashlib.file_digest(file, "sha256").digest()
    return hashlib.sha256(digests).hexdigest()


def _read(
    name: str | Path, policy: LanguageModel, files: list[Path]
) -> tuple[LanguageModel, Params]:
    with contextlib.ExitStack() as stack:
        opened = [stack.enter_context(safetensors.safe_open(x, "numpy")) for x in files]
        unread = {key: file for file in opened for key in list(file.keys())}

        def read(key: str, shape: tuple[int, ...]) -> np.ndarray:
            if key not in unread:
                raise InputError(f"{name}: the weight {key} is missing")
            part = (file := unread.pop(key)).get_slice(key)
            if (kind := part.get_dtype()) not in ("F64", "F32", "F16", "BF16"):
                raise InputError(f"{name}: the type {kind} of {key} is not implemented")
            if (found := tuple(part.get_shape())) != shape:
                raise InputError(f"{name}: {key} has shape {found}, not {shape}")
            if not np.isfinite(array := file.get_tensor(key).astype(np.float32)).all():
                raise InputError(f"{name}: {key} holds values that are not finite")
            return array

        base, whole = {}, policy.clone(tied=policy.tied and HEAD not in unread)
        for ours, shape in whole.shapes().items():
            keys = published_names(whole, ours)
            if ours.startswith(STACKS):
                base[ours] = jnp.asarray(np.stack([read(key, shape[:0:-1]).T for key in keys]))
            else:
                base[ours] = jnp.asarray(read(next(keys), shape))
    if spare := sorted(key for key in unread if not key.endswith(UNUSED)):
        raise InputError(f"{name}: the weight {spare[0]} has no place in the network")
    if policy.tied and "head" in base and jnp.array_equal(base["head"], base["embedding"]):
        del base["head"]
    return policy.clone(tied="head" not in base), base


def save_published(folder: str | Path, policy: LanguageModel, params: Params) -> None:
    """Writes a new folder that transformers loads: float32 weights with any adapter merged in."""
    folder = local_path(folder)
    with writing_to(folder):
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise InputError(f"{folder}: it exists, and will not be overwritten")
    source, arrays = published_folder(policy.origin, policy.revision), dict[str, np.ndarray]()
    for name, weight in without_lora(policy, params)[1]["base"].items():
        array = np.asarray(weight)
        layers = [x.T.copy() for x in array] if name.startswith(STACKS) else [array]
        arrays |= dict(zip(published_names(policy, name), layers, strict=True))
    config = read_json(source / "config.json") | dict.fromkeys(("dtype", "torch_dtype"), "float32")
    make_folder(folder.parent)
    with writing_to(folder), tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        (whole := Path(temporary, "model")).mkdir()
        safetensors.numpy.save_file(arrays, whole / _WEIGHTS, {"format": "pt"})
        write_json(whole / "config.json", config)
        for name in (name for name in _BESIDE if (source / name).exists()):
            shutil.copyfile(source / name, whole / name)
        whole.replace(folder)
