"""The corrector of typed English."""

import ast
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import records
from jaxseq import load_model
from jaxseq.files.corpora import read_pairs
from jaxseq.models.saving import model_folder
from jaxseq.tasks.statistics import Figures, percent
from jaxseq.tasks.text.corrector import Corrector, by_model
from jaxseq.tasks.text.doubts import Doubt
from jaxseq.tasks.text.lexicon import load_lexicon
from jaxseq.tasks.text.words import rewritten, untokenised, words_of

TEST = {
    "news": "lm1b/news.en.heldout-00048-of-00050",
    "captions": "multi30k/raw/test_2016_flickr.en",
}

Correct = Callable[[Sequence[str]], list[str]]
Errors = list[tuple[str, str, str]]  # A line with one misspelling, that word, and the right one.


def by_word_list(doubts: Sequence[Doubt]) -> list[str]:
    """The control takes the nearest and commonest known word, and leaves capitalised ones alone."""

    def nearest(doubt: Doubt) -> str:
        typed, *others = doubt.spellings
        return next((x for x in others if " " not in x and doubt.word.text == typed), typed)

    return list(map(nearest, doubts))


def real_errors(folder: Path, lines: Sequence[str]) -> Errors:
    """Of Norvig's two sets, each of which is a Python literal."""
    homes = {word.text: (line, word) for line in reversed(lines) for word in words_of(line)}
    errors = []
    for path in sorted(folder.glob("spell-testset*.txt")):
        for right, wrongs in ast.literal_eval(path.read_text().partition("=")[2].strip()).items():
            line, word = homes.get(right, (right, words_of(right)[0]))
            errors += [(rewritten(line, [(word, x)]), x, right) for x in wrongs.split()]
    return errors


def harm(name: str, correct: Correct, lines: Sequence[str]) -> Figures:
    """The share of the words of correct lines that are changed."""
    changed = [
        word not in new.split()
        for old, new in zip(lines, correct(lines), strict=True)
        for word in old.split()
        if any(map(str.isalpha, word))
    ]
    return percent(name, changed) | {f"{name}_words": len(changed)}


def repair(correct: Correct, errors: Errors) -> Figures:
    """The shares of the misspellings that become the right word, and that become another."""

    def count(word: str, line: str) -> int:
        return [x.text.lower() for x in words_of(line)].count(word.lower())

    fixed, other = [], []
    for new, (line, wrong, right) in zip(correct([x for x, _, _ in errors]), errors, strict=True):
        fixed.append(count(right, new) > count(right, line))
        other.append(count(wrong, new) < count(wrong, line) and not fixed[-1])
    return percent("fixed", fixed) | percent("miscorrected", other)


def corrector(model: Path, data: Path) -> None:
    """A corrector on correct text and on real misspellings, beside its word list alone.

    Each misspelling replaces its word in the first test sentence that has it, or else stands alone.
    """
    texts = {
        name: [untokenised(line) for line, _ in read_pairs(data / path, ())]
        for name, path in TEST.items()
    }
    lines = [line for text in texts.values() for line in text]
    errors = real_errors(data / "misspellings", lines)
    lexicon = load_lexicon(model_folder(model))
    choosers = {"network": by_model(load_model(model), lexicon), "word_list": by_word_list}
    record: dict = {"misspellings": len(errors), "in_sentences": sum(" " in x[0] for x in errors)}
    for name, choose in choosers.items():
        correct = Corrector(lexicon, choose).lines
        record[name] = repair(correct, errors)
        for kind, text in texts.items():
            record[name] |= harm(kind, correct, text)
    records.keep("shipped/corrector", records.origin() | record)
