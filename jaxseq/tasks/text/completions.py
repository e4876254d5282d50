"""The task of a pretrained Transformer: its outputs beside the references, by sacrebleu."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.disk import read_json
from jaxseq.files.inputs import Input
from jaxseq.files.prompts import read_prompt_splits, read_prompts
from jaxseq.models.saving import Model
from jaxseq.pretrained.tokens import Tokenizer, padded_length
from jaxseq.problems import Prompt
from jaxseq.problems.text.problem import padded
from jaxseq.tasks.codec import Answer, Codec, Packed, Support
from jaxseq.tasks.measure import Measure, TestSet
from jaxseq.tasks.statistics import Figures, Row
from jaxseq.tasks.task import Task

DATA_FILE = "data.json"  # Beside a fine-tuned model: its run's keys data, source and target.


class _Line(NamedTuple):
    tokens: list[int]
    size: int
    reference: str


class _Prompts(Codec[_Line]):
    def group(self, instance: _Line) -> Hashable:
        return instance.size

    def pack(self, instances: Sequence[_Line]) -> Packed:
        tokens = padded([line.tokens for line in instances], instances[0].size)
        batch = Prompt(tokens, tokens[:, :1], tokens[:, 0])  # type: ignore[arg-type]
        usual = min(48, self.model.problem.max_steps(batch))
        return Packed(batch, tokens.shape[1], lambda _, x, end: Answer(x[x >= 0], end), None, usual)


def corpus_figures(outputs: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    """BLEU and chrF with sacrebleu's defaults: cased, on text as it is typed."""
    from sacrebleu.metrics import BLEU, CHRF  # It is slow to import.

    metrics = {"bleu": BLEU(force=True), "chrf": CHRF()}
    return {name: x.corpus_score(outputs, [references]).score for name, x in metrics.items()}


def corpus_signatures() -> dict[str, str]:
    """Of `corpus_figures`: the settings and the version, as sacrebleu asks that they be cited."""
    from sacrebleu.metrics import BLEU, CHRF

    metrics = {"bleu": BLEU(references=[[""]]), "chrf": CHRF(references=[[""]])}
    return {name: str(x.get_signature()) for name, x in metrics.items()}


class _Corpus(Measure):
    def signatures(self) -> Mapping[str, str]:
        return (signatures := corpus_signatures()) | {self.name: signatures["chrf"]}

    def labels(self) -> Mapping[str, str]:
        return {"bleu": "BLEU", "chrf": "chrF", "cut_percent": "cut off, %"}

    def summarise(self, rows: Sequence[Row]) -> Figures:
        outputs, wanted, cut = ([row[key] for row in rows] for key in ("output", "wanted", "cut"))
        return {**corpus_figures(outputs, wanted), "cut_percent": 100 * float(np.mean(cut))}


class _Completions(Task[_Line]):
    name, instance_type, problems = "completion", _Line, {}
    measure = _Corpus("sentence_chrf", lists_answers=False)

    def __init__(self, model: Model, folder: Path) -> None:
        self.tokenizer, self.problems = Tokenizer(model), {type(model.problem): SUPPORT}
        self.saved = read_json(folder / DATA_FILE) if (folder / DATA_FILE).exists() else {}

    def read(self, source: Input) -> list[_Line]:
        raise InputError("this model is for text; use jaxseq generate")

    def test_set(
        self, problem: Any, source: Input | None, count: int | None, split: str = "test"
    ) -> TestSet:
        fields: Any = self.saved.get("source", "prompt"), self.saved.get("target", "completion")
        if source is not None:
            if len(fields := source.headings or fields) != 2:
                raise InputError("--columns must name the prompt and the reference, as in en,de")
            name, pairs = str(source), read_prompts(source.path, *fields, encoding=source.encoding)  # type: ignore[misc]
        elif "data" in self.saved:
            name = f"{self.saved['data'] or 'toy corpus'}, {split} split"
            pairs = getattr(read_prompt_splits(self.saved["data"], *fields), split)
        else:
            raise InputError("this model has no test set of its own; give --data")
        if not (pairs and pairs[0][1]):
            raise InputError(f"{name}: there are no references to compare with")
        tokens = [self.tokenizer.prompt(prompt) for prompt, _ in pairs[:count]]
        if max(map(len, tokens)) > (most := self.tokenizer.most_prompt_tokens()):
            raise InputError(f"{name}: a prompt is over the limit of {most:,} tokens")
        sizes = [padded_length(x) for x in tokens]
        return TestSet(name, list(map(_Line, tokens, sizes, (y for _, y in pairs))))

    def judge(self, instance: _Line, answer: Answer, truth: Answer | None) -> Row:
        output = self.tokenizer.text(np.ravel(answer.indices))
        figure = corpus_figures([output], [instance.reference])["chrf"]
        texts = {"output": output, "wanted": instance.reference}
        return {"sentence_chrf": figure, **texts, "cut": not answer.well_formed}


SUPPORT: Support = Support(_Prompts, searches=["beam"], task=_Completions)
