"""Rewards that read an output as text."""

import functools
import hashlib
import inspect
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from jaxseq._support.errors import InputError
from jaxseq._support.scripts import import_script
from jaxseq.pretrained.tokens import Tokenizer
from jaxseq.problems import Completion, Prompt, PythonReward

Reward = Callable[[str, str, str], float]
"""Maps (prompt, output, reference) to a number. Higher is better, and 0 to 1 is a good range."""

BUILT_IN = ("chrf", "bleu", "edit")


def named_reward(name: str) -> Reward:
    """One of `BUILT_IN`, each from 0 to 1; or `FILE.py`'s function `reward`, or `FILE.py:NAME`."""
    from sacrebleu.metrics import BLEU, CHRF  # It is slow to import.

    if name == "edit":
        return lambda _, output, reference: Levenshtein.normalized_similarity(output, reference)
    if name in BUILT_IN:
        metric = CHRF() if name == "chrf" else BLEU(effective_order=True)
        return lambda _, output, reference: metric.sentence_score(output, [reference]).score / 100
    file, suffix, function = name.rpartition(".py")
    if not suffix or function[:1] not in ("", ":"):
        raise InputError(f"the reward must be {', '.join(BUILT_IN)} or FILE.py, not {name!r}")
    found: Any = getattr(import_script(file + suffix), function := function[1:] or "reward", None)
    try:
        inspect.signature(found).bind("prompt", "output", "reference")
    except (TypeError, ValueError):
        wanted = f"{function}(prompt, output, reference)"
        fault = "its function must be" if callable(found) else "it defines no function"
        raise InputError(f"{file}.py: {fault} {wanted}") from None
    return found


def source_digest(name: str) -> str:
    """The SHA-256 of the file of a `named_reward`, or "" for one that is built in."""
    file = Path(name.rpartition(".py")[0] + ".py")
    return "" if name in BUILT_IN else hashlib.sha256(file.read_bytes()).hexdigest()


def with_reward(
    problem: Completion,
    tokenizer: Tokenizer,
    pairs: Sequence[tuple[str, str]],
    reward: Reward | str,
    shaped: bool = False,
) -> PythonReward:
    """The problem, scored on the text of its output.

    Args:
        problem: the model's.
        tokenizer: the model's.
        pairs: the (prompt, reference) of each `row`, as `Tokenizer.stack` was given them.
        reward: a function of (prompt, output, reference); or "chrf", "bleu" or "edit".
        shaped: as in `PythonReward`.
    """
    function = named_reward(reward) if isinstance(reward, str) else reward

    @functools.lru_cache(2**12)  # Shaping asks for a prefix again and again.
    def value(row: int, output: str) -> float:
        if not math.isfinite(found := float(function(pairs[row][0], output, pairs[row][1]))):
            raise ValueError(f"it is {found} for the output {output[:40]!r}")
        return found

    def of_tokens(instance: Prompt, tokens: np.ndarray) -> float:
        return value(int(instance.row), tokenizer.text(tokens.tolist()))

    return PythonReward(problem, of_tokens, shaped)
