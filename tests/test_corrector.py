import random
from pathlib import Path

import numpy as np
import pytest
from rapidfuzz.distance import OSA

import jaxseq
from jaxseq.cli import main
from jaxseq.tasks.text.corrector import Corrector
from jaxseq.tasks.text.doubts import practice, stack_doubts
from jaxseq.tasks.text.lexicon import Lexicon, load_lexicon, save_lexicon
from jaxseq.tasks.text.mistyping import mistyped
from jaxseq.tasks.text.words import untokenised, words_of
from jaxseq.tasks.text.writer import load_writer

CORPUS = ["The cat sat on the mat."] * 40 + ["A lot of teh cats, and a lot of zebus."]
LEXICON = Lexicon.from_lines(CORPUS, ["a", "and", "cats", "cart", "lot", "of", "don't"])
CLEAN = [
    "We met in Ohio.",
    "",
    "  Kaylee paid $1,250.00 on 2026-03-15,\tat 9:30am (UTC).",
    "Run `pytest -q` in ./src/foo_bar.py, or see https://exmaple.org/teh and ask bob@exmaple.org.",
    "It\u2019s Siobhan\u2019s favourite caf\u00e9 \u2014 iPhone NASDAQ:AAPL isn't \U0001f642.",
    "Der schnelle braune Fuchs springt \u00fcber den faulen Hund.",
]
MISTYPED = {
    "the prxsident of the unitzd states": "the president of the united states",
    "Yesterady we recieved 3 leters, in Ohio.": "Yesterday we received 3 letters, in Ohio.",
    '"The goverment didnt say it!"': '"The government didn\'t say it!"',
    "They will annnounce it today.": "They will announce it today.",
}


def test_the_shipped_corrector_keeps_what_is_right_and_mends_each_kind_of_error(tmp_path, capsys):
    (path := tmp_path / "in.txt").write_text("\n".join([*CLEAN, *MISTYPED]), "utf-8")
    assert main(["generate", "spelling_lines", "--input", str(path)]) == 0
    assert capsys.readouterr().out.split("\n") == [*CLEAN, *MISTYPED.values(), ""]


def test_a_document_keeps_its_code_and_its_line_ends(tmp_path, capsysbinary):
    kept = (
        "```\r\n" + "return the lenght\r\n" * 300 + "```\r\n\r\n"
        "    if done(x): return lenght\r\nRun `echo the goverment said` now.\r\n"
        "We kept runnin' and nothin\u2019\rmore.\n"
    )
    (path := tmp_path / "in.md").write_bytes(f"{kept}\tThe goverment said so.\r\n".encode())
    assert main(["generate", "spelling_lines", "--input", str(path)]) == 0
    assert capsysbinary.readouterr().out.decode() == f"{kept}\tThe government said so.\r\n"


@pytest.mark.slow
def test_it_changes_few_correct_words_and_fixes_many_errors(data):
    path = data / "lm1b" / "news.en.heldout-00047-of-00050"
    lines = list(map(untokenised, path.read_text("utf-8").splitlines()[:600]))
    pairs = zip(lines, load_writer(Path("spelling_lines")).lines(lines), strict=True)
    changed = sum(OSA.distance(old.split(), new.split()) for old, new in pairs)
    assert changed <= 0.003 * sum(len(words_of(line)) for line in lines)
    assert jaxseq.evaluate("spelling_lines", path, count=500).summary["fixed_percent"] >= 40


def test_only_unknown_plain_words_are_put_to_the_chooser():
    def first_other(doubts):
        asked.extend(doubt.word.text for doubt in doubts)
        return [doubt.spellings[1] for doubt in doubts]

    asked = []
    lines = ["Teh cta's mat-cta, CTA cta2 a/cta.", "alot of cart dont"]
    assert Corrector(LEXICON, first_other).lines(lines) == [
        "The cat's mat-cat, CTA cta2 a/cta.",
        "a lot of cart don't",
    ]
    assert asked == ["Teh", "cta", "cta", "alot", "dont"]


def test_the_near_words_are_those_that_a_full_search_finds():
    known = [x for x in {*LEXICON.listed, *LEXICON.counts} if x and LEXICON.knows(x)]
    for typed, near in LEXICON.near(["cta", "carts", "mta", "zzz"], 9).items():
        assert set(near) == {x for x in known if OSA.distance(x, typed) <= 1 + len(typed) // 4}


def test_a_lexicon_forgets_the_typos_of_its_corpus_and_reads_back(tmp_path):
    assert (LEXICON.counts["teh"], LEXICON.counts["zebus"], LEXICON.counts["the"]) == (0, 1, 80)
    save_lexicon(tmp_path, LEXICON)
    assert vars(load_lexicon(tmp_path)).items() <= vars(LEXICON).items()
    (tmp_path / "lexicon.npz").write_bytes(b"PK")
    with pytest.raises(jaxseq.InputError, match=r"lexicon\.npz"):
        load_lexicon(tmp_path)


def test_made_up_errors_insert_delete_swap_and_replace():
    words = words_of("planet " * 300)
    typed = {word.text for word, _ in mistyped(words, 1.0, random.Random(0))}
    assert {-1, 0, 1} <= {len(x) - 6 for x in typed}
    assert {sorted(x) == sorted("planet") for x in typed - {"planet"} if len(x) == 6} == {
        True,
        False,
    }
    assert [word for word, _ in mistyped(words, 0.0, random.Random(0))] == words


def test_a_word_does_not_see_its_own_count_in_training():
    *_, doubt = practice(LEXICON, CORPUS[-1:], 0.0, 0, counted=True)
    counts = [stack_doubts(LEXICON, [doubt], x).facts[0, 0, 0] for x in (True, False)]
    assert (doubt.meant, counts) == ("zebus", pytest.approx([0, np.log(2) / 2], abs=1e-3))


@pytest.mark.slow
def test_a_corrector_trains_on_the_toy_corpus(tmp_path):
    assert main(["train", "typos", "--workdir", str(tmp_path), "--config.steps=150"]) == 0
    line = "Yesterday the hungyr fox saw the gardner."
    assert load_writer(tmp_path).lines([line]) == ["Yesterday the hungry fox saw the gardener."]
