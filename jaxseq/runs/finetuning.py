"""What the experiment `finetune` is made of: its first model, its data, and its validation."""

import dataclasses
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, SupportsFloat

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxseq._support.batching import platform
from jaxseq._support.callbacks import raising_failures, report_failure
from jaxseq._support.errors import InputError
from jaxseq._support.trees import rows
from jaxseq.files.corpora import Pairs
from jaxseq.files.disk import read_json
from jaxseq.files.writing import write_json
from jaxseq.models.saving import Model, load_model, stored_weights
from jaxseq.networks import LanguageModel, with_lora, without_lora
from jaxseq.pretrained import Completer, Tokenizer
from jaxseq.pretrained.rewards import Reward, source_digest
from jaxseq.problems import Completion, Prompt
from jaxseq.runs.folder import model_saver
from jaxseq.runs.phases import Save
from jaxseq.tasks.text.completions import DATA_FILE, corpus_figures, corpus_signatures
from jaxseq.types import Params

START = "start"  # The model that a run began with, which pins its base for a later resume.
_SCORES = 2**26  # Of tokens, in a CPU's chunk. A gradient holds several such arrays.
_log = logging.getLogger(__name__)


class Start(NamedTuple):
    """A run's first model, whose weights are `frozen | trained`."""

    model: Model
    frozen: Params
    trained: Params
    save: Save


def first_model(config: ConfigDict, workdir: Path, init_from: Path | None) -> Start:
    """That of the key `model` or of `init_from`, with the config's adapter, prefix and limits."""
    name = (
        workdir / START if (workdir / START / "model.json").exists() else init_from or config.model
    )
    policy, params, problem = load_model(name)
    if not (isinstance(policy, LanguageModel) and isinstance(problem, Completion)):
        raise InputError(f"{name}: this model is not a pretrained Transformer")
    if not config.rank:
        policy, params = without_lora(policy, params)
    elif not policy.rank:
        policy, params = with_lora(policy, params, jax.random.key(config.seed), config.rank)
    elif policy.rank != config.rank:
        raise InputError(f"{name}: its adapter has rank {policy.rank}; set 'rank' to that, or 0")
    asked: Any = {"prefix": config.prefix or problem.prefix, "chat": config.chat or problem.chat}
    problem = dataclasses.replace(problem, max_tokens=config.max_tokens, **asked)
    frozen = {"base": params["base"]} if config.rank else {}
    own = {k: x for k, x in frozen.items() if k in stored_weights(name)}  # Not as published.
    data = {"data": config.data and str(Path(config.data).resolve())}
    data |= {"format": 1, "source": config.source, "target": config.target}
    saver = model_saver(policy, problem, lambda folder: write_json(folder / DATA_FILE, data))
    trained = {k: x for k, x in params.items() if k not in frozen}

    def save(folder: Path, trained: Params, info: dict[str, Any]) -> None:
        saver(folder, {**own, **trained}, info)

    return Start(Model(policy, params, problem), frozen, trained, save)


def check_reward(config: ConfigDict, workdir: Path, reward: Reward, pair: tuple[str, str]) -> dict:
    """Tries the reward once, and refuses one whose file has changed since the run began.

    Returns:
        The `info` of the run's first model, by which a later resume knows that file.
    """
    info, path = {"reward_sha256": source_digest(config.reward)}, workdir / START / "model.json"
    begun = path.exists() and any(workdir.glob("**/checkpoints/*"))
    if begun and info | read_json(path)["info"] != info:
        cause = f"{config.reward}: it has changed since the run in {workdir} began"
        raise InputError(cause, "give another --workdir, and --init-from to keep the weights")
    found: Any = 0.0
    with raising_failures():
        try:
            found = reward(pair[0], pair[1] or pair[0], pair[1])
        except Exception as error:
            report_failure("the reward", error)
    if not isinstance(found, SupportsFloat):
        raise InputError(f"{config.reward}: the reward must return a number, not {found!r:.40}")
    return info


def usable(
    config: ConfigDict, tokenizer: Tokenizer, problem: Any, pairs: Pairs, split: str
) -> Pairs:
    """The pairs within the config's limits. The others are counted, and none is cut."""
    most = min(config.max_prompt_tokens, tokenizer.most_prompt_tokens())
    kept, ends, unknown = [], set(problem.ends), 0
    for prompt, reference in pairs:
        if not ends.isdisjoint(tokens := tokenizer.output(reference)):
            raise InputError(f"{config.data}: the reference {reference[:40]!r} holds an end token")
        if len(tokenizer.prompt(prompt)) <= most and len(tokens) < config.max_tokens:
            kept.append((prompt, reference))
            unknown += "<unk>" in map(tokenizer.word, tokens)
    limits = f"over max_prompt_tokens ({most}) or max_tokens ({config.max_tokens})"
    if not kept:
        raise InputError(f"{config.data or 'the toy corpus'}: every {split} text is {limits}")
    if left := len(pairs) - len(kept):
        _log.warning(f"left out {left:,} of {len(pairs):,} {split} texts, which are {limits}")
    if unknown:
        _log.warning(f"{unknown:,} {split} references have characters that the model cannot write")
    return kept


def in_buckets(batch: Prompt, buckets: int) -> list[Prompt]:
    """Groups by length, each padded only to its own longest. Those of long texts are smaller."""
    lengths = [np.sum(x >= 0, axis=1) for x in batch[:2]]
    size = np.maximum(*(x / max(x.mean(), 1) for x in lengths))
    edges = np.quantile(size, 1 - (1 - np.arange(1, buckets) / buckets) ** 2)
    members = [np.flatnonzero(np.searchsorted(edges, size) == i) for i in range(buckets)]
    groups = []
    for own in filter(len, members):
        group, (n, m) = rows(batch, own), (max(1, x[own].max()) for x in lengths)
        groups.append(Prompt(group.tokens[:, :n], group.reference[:, :m], group.row))
    return groups


def chunk_size(config: ConfigDict, problem: Any, groups: Sequence[Prompt], samples: int) -> int:
    """The key, or on a CPU, the prompts whose scores of the whole vocabulary fit in memory."""
    if config.chunk_size or platform() != "cpu":
        return config.chunk_size
    steps = max(problem.max_steps(rows(group, 0)) for group in groups)
    return max(1, _SCORES // (samples * steps * problem.vocabulary_size))


def reward_validation(start: Start, pairs: Pairs, reward: Reward) -> Callable[[Params], dict]:
    """A `validate` for `fit`: greedy outputs' mean reward, the share cut, and BLEU and chrF."""
    complete, (prompts, references) = Completer(start.model), zip(*pairs, strict=True)
    if all(references):
        signature = corpus_signatures()["bleu"]
        logging.getLogger(__name__).info(f"validation's BLEU is sacrebleu's, {signature}")

    def validate(trained: Params) -> dict[str, float]:
        complete.cut = 0
        outputs = complete(prompts, {**start.frozen, **jax.device_get(trained)})
        try:
            values = [
                float(reward(*each)) for each in zip(prompts, outputs, references, strict=True)
            ]
        except Exception as error:
            report_failure("the reward", error)
            values = [np.nan]
        figures = corpus_figures(outputs, references) if all(references) else {}
        figures["cut"] = complete.cut / len(outputs)
        return {
            f"validation_{k}": x for k, x in ({"score": float(np.mean(values))} | figures).items()
        }

    return validate
