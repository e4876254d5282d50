"""Prompts in, a pretrained model's outputs out."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxseq._support.batching import compiler_options, map_batch
from jaxseq._support.errors import InputError
from jaxseq._support.trees import rows
from jaxseq.decoding import beam_search, greedy, rollout, sample
from jaxseq.models.saving import Model
from jaxseq.pretrained.tokens import Tokenizer, padded_length
from jaxseq.problems import Prompt
from jaxseq.problems.text.problem import padded
from jaxseq.types import Params

_FIRST_STEPS, _BATCH, _BATCH_TOKENS = 32, 32, 2048


class Completer:
    """Writes an output for each prompt.

    Args:
        model: from `load_model`. Its problem has the prefix and the most tokens.
        beam: the beam's width; 1 is greedy search.
        length_bonus: is added to a beam's log-probability for each token.
        temperature: above 0, outputs are sampled.
        seed: with the prompt's number, fixes its sample.

    Attributes:
        count: prompts so far.
        cut: how many of their outputs reached the most tokens, and did not end.
    """

    def __init__(
        self,
        model: Model,
        beam: int = 1,
        length_bonus: float = 0.0,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> None:
        if temperature and beam > 1:
            raise InputError("a beam cannot go with a temperature")
        self.model, self.tokenizer, self.count, self.cut = model, Tokenizer(model), 0, 0
        self._most, self._key = self.tokenizer.most_prompt_tokens(), jax.random.key(seed)
        write = functools.partial(_write, model.policy, beam, length_bonus, temperature)
        self._write = jax.jit(write, static_argnums=0, compiler_options=compiler_options())

    def __call__(self, prompts: Sequence[str], params: Params | None = None) -> list[str]:
        """The outputs, of the model's weights or of `params`. An empty prompt gets an empty one."""
        tokens = [self.tokenizer.prompt(text) if text.strip() else [] for text in prompts]
        for number, own in enumerate(tokens, self.count + 1):
            if len(own) > self._most:
                cause = f"its {len(own):,} tokens are over the limit of {self._most:,}"
                raise InputError(f"line {number}: {cause}")
        problem: Any = self.model.problem
        outputs, steps = [""] * len(prompts), min(_FIRST_STEPS, problem.max_tokens)
        left = sorted((i for i, own in enumerate(tokens) if own), key=lambda i: len(tokens[i]))
        # A compiled loop takes all its steps. So few are tried first, and more for what is left.
        while left:
            short, unended = dataclasses.replace(problem, max_tokens=steps), []
            for length, block, filled in _blocks(left, tokens):
                batch = padded([tokens[i] for i in filled], length), np.int32(filled + self.count)
                with jax.set_mesh(None):  # One device, so that the weights are not copied.
                    found = self._write(short, params or self.model.params, self._key, batch)
                for i, written, ended, sure in zip(block, *jax.device_get(found), strict=False):
                    if sure or steps == problem.max_tokens:
                        outputs[i], self.cut = self.tokenizer.text(written), self.cut + (not ended)
                    else:
                        unended.append(i)
            left, steps = unended, min(2 * steps, problem.max_tokens)
        self.count += len(prompts)
        return outputs


def _blocks(lines: list[int], tokens: list[list[int]]) -> Iterator[tuple[int, list[int], Any]]:
    """Lines of one padded length, and those again filled up to one of a few batch sizes."""
    for length, group in itertools.groupby(lines, lambda i: padded_length(tokens[i])):
        alike, most = list(group), max(1, min(_BATCH, _BATCH_TOKENS // length))
        for block in (alike[i : i + most] for i in range(0, len(alike), most)):
            size = next(n for n in (1, min(8, most), most) if n >= len(block))
            yield length, block, np.resize(block, size)


def _write(
    policy: Any,
    beam: int,
    length_bonus: float,
    temperature: float,
    problem: Any,
    params: Params,
    key: Array,
    batch: tuple[Array, Array],
) -> tuple[Array, Array, Array]:
    """Each prompt's tokens, whether they ended, and whether more steps would change nothing."""

    def one(params: Params, example: tuple[Array, Array]) -> tuple[Array, Array, Array]:
        instance = Prompt(example[0], problem.example().reference, example[1])
        if beam > 1:
            beams = beam_search(policy, params, problem, instance, beam, length_bonus=length_bonus)
            best = rows(beams, 0)
            sure = beams.finished.all() if length_bonus > 0 else best.finished
            return best.final_state.tokens, best.finished, sure
        choose, own = sample if temperature else greedy, jax.random.fold_in(key, instance.row)
        best = rollout(policy, params, problem, instance, choose, own, temperature=temperature or 1)
        return best.final_state.tokens, best.finished, best.finished

    return map_batch(one, params, batch, max(1, 2 * _BATCH // beam))
