import io
import sys
from pathlib import Path

import pytest

from jaxseq import InputError
from jaxseq.files import TextTask, Vocabulary, load_text_task, read_splits, save_text_task
from jaxseq.files.corpora import read_pairs, stream_sentences


class Trickle(io.BytesIO):
    def read1(self, size=-1):
        return super().read1(3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("closed", [True, False])
def test_lines_are_the_same_however_they_were_saved_and_arrive(
    encoding, end, closed, monkeypatch, tmp_path
):
    lines = ["größer € x", "", "a\u2028b"]
    data = (end.join(lines) + end * closed).encode(encoding)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Trickle(data)))
    named = encoding if encoding == "utf-16" else None
    assert [line for block in stream_sentences(Path("-"), named) for line in block] == lines
    (tmp_path / "saved").write_bytes(data)
    assert [line for block in stream_sentences(tmp_path / "saved") for line in block] == lines


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_lone_cr_ends_no_line_among_lfs(tmp_path, end):
    (tmp_path / "t.de").write_bytes(f"eins\rrot{end}zwei blau{end}drei grau".encode())
    (tmp_path / "t.en").write_bytes(f"one red{end}two blue{end}three\rgrey{end}".encode())
    pairs = [("eins rot", "one red"), ("zwei blau", "two blue"), ("drei grau", "three grey")]
    assert read_pairs(tmp_path / "t", ["de", "en"]) == pairs


def test_a_vocabulary_ignores_case_and_spacing_and_is_saved_whole(tmp_path):
    words = Vocabulary.from_lines(["der Bär\tder", "ba\u0308r\u00a0 der selten"], True, min_count=2)
    assert words.symbols == ("der", "bär")
    assert words.decode(words.encode(words.split(" BÄR selten "))) == "bär <unk>"
    task = TextTask(words, Vocabulary.from_lines(["aab c"], False, max_size=3), "x", ("de", "en"))
    save_text_task(tmp_path, task)
    assert load_text_task(tmp_path) == task
    assert task.target.symbols == ("a",)


def test_the_splits_come_from_names_or_shards_or_the_last_lines(tmp_path):
    for name in ("train.de", "train.en", "valid.de", "valid.en"):
        (tmp_path / name).write_text("".join(f"{name} {i}\n" for i in range(40)))
    train, validation, test = read_splits(str(tmp_path), ("de", "en"))
    assert (len(train), validation[0], test[0]) == (
        38,
        ("valid.de 0", "valid.en 0"),
        ("train.de 38", "train.en 38"),
    )
    assert list(map(len, read_splits(str(tmp_path / "valid"), ("de", "en")))) == [36, 2, 2]
    (shards := tmp_path / "shards").mkdir()
    (shards / "README").write_text("notes")
    for name in "abcd":
        (shards / name).write_text(f"{name}\n\n{name}{name}\n")
    assert [[a for a, _ in split] for split in read_splits(str(shards), ())] == [
        ["a", "aa", "b", "bb"], ["c", "cc"], ["d", "dd"],
    ]  # fmt: skip
    toy = read_splits("", ("de", "en"))
    assert not set(toy.train) & set(toy.test)


def test_longer_names_of_splits_and_empty_last_lines_are_understood(tmp_path):
    for name in ("trainset", "devset", "testing"):
        (tmp_path / f"{name}.de").write_text(f"{name}\n" * 4)
        (tmp_path / f"{name}.en").write_text(f"{name}\n" * 3 + "\n\n")
    splits = read_splits(str(tmp_path), ("de", "en"))
    assert list(splits) == [[(name, name)] * 3 for name in ("trainset", "devset", "testing")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"train.de": b"a\nb\nc\n", "train.en": b"a\nb\n"}, "train.de, line 3: it has no partner"),
        ({"train.de": "ä\n".encode() * 400_000 + b"\xe4\n"}, "line 400001: this is not utf-8"),
        ({"train.de": b"a\n", "train.en": b"\0"}, "train.en: this is a binary file"),
        ({"train.de": "a\nb".encode("utf-16")}, "line 1: this is not utf-8"),
        ({"train.de": b"a\n"}, "train.en: no such file"),
        ({"train.de": b"a\n", "train.en": b"a\n"}, "3 lines or more"),
        ({"test.de": b"a\n", "test.en": b"a\n"}, "no training file"),
    ],
)
def test_bad_corpora_are_refused(tmp_path, files, cause):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_splits(str(tmp_path), ("de", "en"))
