"""Measures a text model: its character error rate by rapidfuzz, or its BLEU by sacrebleu."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import BLEU

from jaxseq._support.errors import InputError
from jaxseq.files.corpora import Pairs, Splits, read_pairs, read_splits
from jaxseq.files.vocabulary import UNKNOWN_WORD, TextTask, normalised
from jaxseq.judging import Row, mean_and_error
from jaxseq.models.saving import Model
from jaxseq.networks import Policy
from jaxseq.problems import Text, corrupt, stack_texts
from jaxseq.settings import check_instance_count
from jaxseq.tasks.text.writer import MAX_WORDS, Writer
from jaxseq.types import Params

_NOISE_SEED = 1234


def evaluate_text(
    writer: Writer, data: Path | None = None, split: str = "test", instances: int | None = None
) -> tuple[dict[str, Any], list[Row]]:
    """The summary, and a row for each line.

    Args:
        writer: the model.
        data: for `read_pairs`; by default, a split of the corpus that the model was trained on.
        split: "test" or "validation".
        instances: use only the first so many lines.
    """
    task = writer.task
    check_instance_count(instances)
    if data is None:
        name = f"{task.data or 'toy corpus'}, {split} split"
        pairs = getattr(read_splits(task.data, task.languages), split)[:instances]
    else:
        name, pairs = str(data), read_pairs(data, task.languages)[:instances]
    if not pairs:
        raise InputError(f"{name}: there is no text")
    if not task.length and (most := max(len(source.split()) for source, _ in pairs)) > MAX_WORDS:
        raise InputError(f"{name}: a line of {most} words is over the limit of {MAX_WORDS}")
    began = time.perf_counter()
    figures, rows = _measure(writer, pairs)
    summary = {
        "problem": "spelling" if task.length else "translation",
        "data": name,
        "search": "greedy" if writer.beam == 1 else "beam",
        "beam": writer.beam,
        "length_bonus": writer.length_bonus,
        "instances": len(rows),
        **figures,
        "seconds": round(time.perf_counter() - began, 3),
    }
    return summary, [{"instance": index, **row} for index, row in enumerate(rows)]


def text_validation(
    actor: Policy, problem: Text, task: TextTask, splits: Splits, size: int
) -> Callable[[Params], dict[str, float]]:
    """A `validate` for `fit`: greedy BLEU, or minus the CER, on `size` lines of each split."""
    spread = splits.train[:: max(1, len(splits.train) // size)]
    sets = {"validation_score": splits.validation[:size], "training_score": spread[:size]}

    def score(params: Params, pairs: Pairs) -> float:
        figures, _ = _measure(Writer(Model(actor, params, problem), task), pairs)
        return -figures["cer_percent"] if task.length else figures["bleu"]

    return lambda params: {name: score(params, pairs) for name, pairs in sets.items()}


def _measure(writer: Writer, pairs: Pairs) -> tuple[dict[str, Any], list[Row]]:
    return (_spelling if writer.task.length else _translation)(writer, pairs)


def _spelling(writer: Writer, pairs: Pairs) -> tuple[dict[str, float | None], list[Row]]:
    """Every model gets the same noise on a line, so that two can be compared line by line."""
    task, alphabet = writer.task, writer.task.target
    clean = [alphabet.encode(alphabet.split(line)[: task.length]) for line, _ in pairs]
    keys = jax.random.split(jax.random.key(_NOISE_SEED), len(clean))
    batch = jax.vmap(lambda key, pair: corrupt(key, pair, task.noise, alphabet.size))(
        keys, stack_texts(clean, clean)
    )
    noisy = [tokens[tokens >= 0].tolist() for tokens in np.asarray(batch.source)]

    def unmatched(tokens: list[int]) -> list[int]:
        """The unknown token is no right answer, even for a character outside the alphabet."""
        return [-1 if token == alphabet.UNKNOWN else token for token in tokens]

    rows: list[Row] = [
        {
            "cer_percent": 100
            * Levenshtein.distance(unmatched(output), reference)
            / len(reference),
            "input_cer_percent": 100 * Levenshtein.distance(source, reference) / len(reference),
        }
        for source, output, reference in zip(noisy, writer.tokens(noisy), clean, strict=True)
    ]
    cer, before = (mean_and_error(name, [row[name] for row in rows]) for name in rows[0])
    return cer | before, rows


def _translation(writer: Writer, pairs: Pairs) -> tuple[dict[str, float | None], list[Row]]:
    """Corpus BLEU on the text's own tokens. An empty output counts, and `<unk>` never matches."""
    outputs = writer.lines([source for source, _ in pairs])
    references = [normalised(reference).replace(UNKNOWN_WORD, "<UNK>") for _, reference in pairs]
    found = BLEU(tokenize="none", force=True).corpus_score(outputs, [references])
    sentence = BLEU(tokenize="none", effective_order=True)
    lines = (sentence.sentence_score(a, [b]) for a, b in zip(outputs, references, strict=True))
    rows: list[Row] = [
        {"sentence_bleu": line.score, "length": line.sys_len, "reference_length": line.ref_len}
        | {f"matches_{order}": count for order, count in enumerate(line.counts, 1)}
        for line in lines
    ]
    return {"bleu": found.score, "length_ratio": found.sys_len / found.ref_len}, rows
