"""The task of a text model: spelling, measured by rapidfuzz, or translation, by sacrebleu."""

import functools
import logging
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from rapidfuzz.distance import Levenshtein

from jaxseq._support.errors import InputError
from jaxseq.files.corpora import Pairs, Splits
from jaxseq.files.inputs import Input
from jaxseq.files.vocabulary import UNKNOWN_WORD, TextTask, normalised
from jaxseq.models.saving import Model
from jaxseq.networks import Policy
from jaxseq.problems import Completion, Text, TextPair, Typos, corrupt, stack_texts
from jaxseq.tasks.codec import Answer, Codec, Packed, Signature, Support
from jaxseq.tasks.measure import Measure, TestSet
from jaxseq.tasks.statistics import Figures, Row, mean_and_error
from jaxseq.tasks.task import Task
from jaxseq.tasks.text import completions, typos
from jaxseq.tasks.text.splits import test_pairs
from jaxseq.tasks.text.writer import (
    MAX_WORDS,
    Writer,
    load_vocabularies,
    padded_length,
    padded_sources,
)
from jaxseq.types import Params

_NOISE_SEED, _EXPORTED_SIZE, _ORDERS = 1234, 50, range(1, 5)
_NO_FOLDER = "text needs the model's vocabularies: give its folder as the model"


class Line(NamedTuple):
    """A source's tokens, the length that they are padded to, and the right tokens or text."""

    source: list[int]
    size: int
    reference: Any


class _Tokens(Codec[Line]):
    def group(self, instance: Line) -> Hashable:
        return instance.size

    def pack(self, instances: Sequence[Line]) -> Packed:
        batch = padded_sources([line.source for line in instances], instances[0].size)
        return Packed(batch, instances[0].size, lambda _, tokens, __: Answer(tokens[tokens >= 0]))


def _signature(problem: Text, size: int | None) -> Signature:
    blanks = {"source": np.zeros(size or _EXPORTED_SIZE, np.int32)}
    return Signature(blanks, lambda source: TextPair(source, jnp.full(3, -1)))


def _saved_task(model: Model, folder: Path) -> Task:
    return _task_of(load_vocabularies(folder, model))


class Texts(Task[Line]):
    """Any text model's task, until the files in its folder have said which one it is."""

    name, instance_type, measure = "text", Line, Measure("")
    problems = {
        Text: Support(_Tokens, _signature, ["beam"], task=_saved_task),
        Typos: Support(typos.DoubtCodec, searches=["beam"], task=typos.saved_task),
        Completion: completions.SUPPORT,
    }

    def read(self, source: Input) -> list[Line]:
        raise InputError("this model is for text; use jaxseq generate")

    def judge(self, instance: Line, answer: Answer, truth: Answer | None) -> Row:
        raise InputError(_NO_FOLDER)

    def test_set(
        self, problem: Any, source: Input | None, count: int | None, split: str = "test"
    ) -> TestSet:
        raise InputError(_NO_FOLDER)


class _Pairs(Texts):
    """A task that is measured on a corpus."""

    headline: str  # The figure of the summary that validation follows.

    def __init__(self, text: TextTask) -> None:
        self.text = text

    def lines(self, pairs: Pairs) -> list[Line]:
        """Poses each pair to the model."""
        raise NotImplementedError

    def test_set(
        self, problem: Any, source: Input | None, count: int | None, split: str = "test"
    ) -> TestSet:
        name, pairs = test_pairs(self.text.data, self.text.languages, source, split)
        lines = self.lines(pairs[:count])
        if (most := max(len(line.source) for line in lines)) > MAX_WORDS:
            raise InputError(f"{name}: a line of {most} words is over the limit of {MAX_WORDS}")
        return TestSet(name, lines)


class _ErrorRates(Measure):
    def labels(self) -> Mapping[str, str]:
        others = {"input_cer_percent": "of the input", "lenient_cer_percent": "lenient, %"}
        return {"cer_percent": "CER, %", **others}

    def summarise(self, rows: Sequence[Row]) -> Figures:
        figures: Figures = {}
        for name in self.labels():
            figures |= mean_and_error(name, [row[name] for row in rows])
        return figures


class _Spelling(_Pairs):
    name = "spelling"

    def __init__(self, text: TextTask) -> None:
        super().__init__(text)
        self.headline = "lenient_cer_percent" if text.authors_protocol else "cer_percent"
        self.measure = _ErrorRates(self.headline, -1, lists_answers=False)

    def lines(self, pairs: Pairs) -> list[Line]:
        """Every model gets the same noise on a line, so that two can be compared line by line."""
        alphabet, length, noise = self.text.target, self.text.length, self.text.noise
        clean = [alphabet.encode(alphabet.split(line)[:length]) for line, _ in pairs]
        keys = jax.random.split(jax.random.key(_NOISE_SEED), len(clean))
        options = noise, alphabet.size, self.text.authors_protocol
        add_noise = jax.vmap(lambda key, pair: corrupt(key, pair, *options))
        noisy = np.asarray(add_noise(keys, stack_texts(clean, clean)).source)
        return [Line(x[x >= 0].tolist(), length, y) for x, y in zip(noisy, clean, strict=True)]

    def judge(self, instance: Line, answer: Answer, truth: Answer | None) -> Row:
        """The unknown token is no right answer, even for a character outside the alphabet.

        In the lenient figure, that of Bahdanau et al.'s code, it is; and no line counts over 100%.
        """

        def errors(tokens: list[int]) -> float:
            return 100 * Levenshtein.distance(tokens, instance.reference) / len(instance.reference)

        output = answer.indices.tolist()
        return {
            "cer_percent": errors([-1 if x == self.text.target.UNKNOWN else x for x in output]),
            "input_cer_percent": errors(instance.source),
            "lenient_cer_percent": min(errors(output), 100.0),
        }


@functools.cache
def _bleu() -> Any:
    from sacrebleu.metrics import BLEU  # It is slow to import.

    return BLEU(tokenize="none", effective_order=True)


class _CorpusBleu(Measure):
    def signatures(self) -> Mapping[str, str]:
        """They say lower case, which `_Translation.lines` sees to before sacrebleu is called."""
        from sacrebleu.metrics import BLEU

        bleu = functools.partial(BLEU, lowercase=True, tokenize="none", references=[[""]])
        metrics = {"bleu": bleu(), self.name: bleu(effective_order=True)}
        return {name: str(x.get_signature()) for name, x in metrics.items()}

    def labels(self) -> Mapping[str, str]:
        return {"bleu": "BLEU", "length_ratio": "length ratio"}

    def summarise(self, rows: Sequence[Row]) -> Figures:
        matches = [sum(row[f"matches_{order}"] for row in rows) for order in _ORDERS]
        totals = [sum(max(row["length"] + 1 - order, 0) for row in rows) for order in _ORDERS]
        wanted = sum(row["reference_length"] for row in rows)
        corpus = _bleu().compute_bleu(matches, totals, totals[0], wanted, smooth_method="exp")
        return {"bleu": corpus.score, "length_ratio": totals[0] / wanted}


class _Translation(_Pairs):
    """BLEU is on the text's own tokens. An empty output counts, and `<unk>` never matches."""

    name, headline = "translation", "bleu"
    measure = _CorpusBleu("sentence_bleu", lists_answers=False)

    def lines(self, pairs: Pairs) -> list[Line]:
        sources = (self.text.source.encode(self.text.source.split(line)) for line, _ in pairs)
        references = (normalised(line).replace(UNKNOWN_WORD, "<UNK>") for _, line in pairs)
        lines = zip(sources, references, strict=True)
        return [Line(x, padded_length(self.text, x), y) for x, y in lines]

    def judge(self, instance: Line, answer: Answer, truth: Answer | None) -> Row:
        output = self.text.target.decode(answer.indices.tolist())
        line = _bleu().sentence_score(output, [instance.reference])
        lengths = {"length": line.sys_len, "reference_length": line.ref_len}
        matches = {f"matches_{order}": line.counts[order - 1] for order in _ORDERS}
        return {"sentence_bleu": line.score} | lengths | matches


def _task_of(text: TextTask) -> _Pairs:
    return _Spelling(text) if text.length else _Translation(text)


def text_validation(
    actor: Policy, problem: Text, task: TextTask, splits: Splits, size: int
) -> Callable[[Params], Mapping[str, float]]:
    """A `validate` for `fit`: greedy BLEU, or minus the CER, on `size` lines of each split."""
    judge, spread = _task_of(task), splits.train[:: max(1, len(splits.train) // size)]
    sets = {"validation_score": splits.validation[:size], "training_score": spread[:size]}
    if signature := judge.measure.signatures().get(judge.headline):
        logging.getLogger(__name__).info(f"validation's BLEU is sacrebleu's, {signature}")

    def score(params: Params, lines: list[Line]) -> float:
        outputs = Writer(Model(actor, params, problem), task).tokens([x.source for x in lines])
        answers = (Answer(np.array(tokens, int)) for tokens in outputs)
        rows = [judge.judge(*pair, None) for pair in zip(lines, answers, strict=True)]
        return judge.measure.sign * judge.measure.summarise(rows)[judge.headline]  # type: ignore[operator]

    return lambda params: {name: score(params, judge.lines(x)) for name, x in sets.items()}
