"""The task of a corrector: clean lines are mistyped, and each doubtful word is an instance."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rapidfuzz.distance import OSA

from jaxseq._support.errors import InputError
from jaxseq.files.inputs import Input
from jaxseq.models.saving import Model
from jaxseq.problems.text.typos import SPELLINGS, Typos
from jaxseq.tasks.codec import Answer, Codec, Packed, Support
from jaxseq.tasks.measure import Measure, TestSet
from jaxseq.tasks.statistics import Figures, Row, mean_and_error, percent
from jaxseq.tasks.task import Task
from jaxseq.tasks.text.doubts import Doubt, practice, stack_doubts
from jaxseq.tasks.text.lexicon import Lexicon, load_lexicon
from jaxseq.tasks.text.splits import test_pairs

_NOISE, _NOISE_SEED = 0.01, 1234


class Case(NamedTuple):
    """A doubtful word, with the lexicon that raised the doubt."""

    doubt: Doubt
    lexicon: Lexicon


class DoubtCodec(Codec[Case]):
    """All cases have one shape."""

    def group(self, instance: Case) -> Hashable:
        return SPELLINGS

    def pack(self, instances: Sequence[Case]) -> Packed:
        batch = stack_doubts(instances[0].lexicon, [case.doubt for case in instances])
        return Packed(batch, SPELLINGS, lambda _, chosen, __: Answer(chosen), steps=1)


class _Repairs(Measure):
    def labels(self) -> Mapping[str, str]:
        return {"edits": "edits left", "fixed_percent": "fixed, %", "kept_percent": "rare kept, %"}

    def summarise(self, rows: Sequence[Row]) -> Figures:
        """Of the errors, the share that is fixed; of the right words, the share that is kept."""
        fixed = [not row["edits"] for row in rows if row["typed"] != row["meant"]]
        kept = [not row["edits"] for row in rows if row["typed"] == row["meant"]]
        edits = mean_and_error("edits", [row["edits"] for row in rows])
        return (
            edits
            | (percent("fixed", fixed) if fixed else {})
            | (percent("kept", kept) if kept else {})
        )


class _Corrections(Task[Case]):
    name, instance_type, measure = "typos", Case, _Repairs("edits", -1, lists_answers=False)
    problems = {Typos: Support(DoubtCodec, searches=["beam"])}

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon

    def read(self, source: Input) -> list[Case]:
        raise InputError("this model is for text; use jaxseq generate")

    def test_set(self, problem: Any, source: Input | None, count: int | None) -> TestSet:
        if source is None:
            raise InputError("a corrector has no test set of its own: give clean text as --data")
        name, pairs = test_pairs("", (), source, "test")
        doubts = practice(self.lexicon, (line for line, _ in pairs), _NOISE, _NOISE_SEED)
        return TestSet(name, [Case(doubt, self.lexicon) for doubt in doubts[:count]])

    def judge(self, instance: Case, answer: Answer, truth: Answer | None) -> Row:
        (_, spellings, meant), [row] = instance.doubt, answer.indices
        chosen = spellings[row]
        words = {"typed": spellings[0], "meant": meant, "chosen": chosen}
        return words | {"edits": OSA.distance(chosen, meant)}


def saved_task(model: Model, folder: Path) -> Task:
    """With the lexicon that lies beside the model."""
    return _Corrections(load_lexicon(folder))
