import csv
import io
import json

import pytest

from jaxseq import InputError
from jaxseq.files.prompts import read_prompt_splits, read_prompts

PAIRS = [('Say "hi", twice; now', "Grüß dich"), ("=1+1", '"Zwei"'), ("# 3", " drei\n\nvier")]
FIELDS = "prompt", "completion"


def table(mark):
    csv.writer(text := io.StringIO(), delimiter=mark).writerows(
        [("id", *FIELDS), *((7, *x) for x in PAIRS)]
    )
    return text.getvalue()


RECORDS = "\n\n".join(json.dumps(dict(zip(FIELDS, x, strict=True))) for x in PAIRS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", table(",")), ("a.CSV", table(";")), ("a.tsv", table("\t")), ("a.jsonl", RECORDS)],
    ids=["commas", "semicolons", "tabs", "records"],
)
def test_every_layout_gives_the_texts_as_they_were_typed(name, text, encoding, tmp_path):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert read_prompts(tmp_path / name, *FIELDS) == PAIRS
    assert read_prompts(tmp_path / name, "prompt", "") == [(x, "") for x, _ in PAIRS]


def test_between_tabs_a_quote_may_be_part_of_the_text(tmp_path):
    (path := tmp_path / "a.tsv").write_text('Prompt\tCOMPLETION\n"Hi," he said\t"Hallo"\n')
    assert read_prompts(path, *FIELDS) == [('"Hi," he said', '"Hallo"')]
    path.write_text('prompt\tcompletion\n"I came\ta\nand went"\t b\n')
    assert read_prompts(path, *FIELDS) == [('"I came', "a"), ('and went"', " b")]


def test_a_folder_is_of_one_kind_and_in_utf_8(tmp_path):
    (tmp_path / "train.csv").write_bytes("prompt\nä\nb\nc\n".encode() + b"\xe9\n")
    with pytest.raises(InputError, match="line 5: this is not utf-8"):
        read_prompt_splits(str(tmp_path), *FIELDS)
    (tmp_path / "outputs.jsonl").write_text(RECORDS)
    with pytest.raises(InputError, match=r"both \.jsonl and \.csv"):
        read_prompt_splits(str(tmp_path), *FIELDS)


def test_prompts_alone_and_a_folder_of_parallel_files(tmp_path):
    (tmp_path / "a.txt").write_text("One, two\n\nThree\n")
    (tmp_path / "a.csv").write_text('prompt\n"One, two"\nThree\n')
    for name in ("a.txt", "a.csv"):
        assert read_prompts(tmp_path / name, *FIELDS) == [("One, two", ""), ("Three", "")]
    for name, text in {"train": "A\nB\nC\nD\n", "val": "E\n"}.items():
        (tmp_path / f"{name}.en").write_text(text)
        (tmp_path / f"{name}.de").write_text(text.lower())
    splits = read_prompt_splits(str(tmp_path), "en", "de")
    assert splits == ([("A", "a"), ("B", "b"), ("C", "c")], [("E", "e")], [("D", "d")])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "prompt,answer\na,b\n", "line 2: no 'completion' among 'prompt', 'answer'"),
        ("a.csv", "prompt,completion\na,b, c\n", "line 2: it has more cells than the header"),
        ("a.csv", "prompt,completion\na,b\nc\n", "line 3: its completion is empty"),
        ("a.csv", 'prompt,completion\na,"b\n', "line 2: unexpected end of data"),
        ("a.json", "[]", "expected .csv, .tsv"),
        ("a.csv", "a" * 200_000, "line 1: field larger"),
        ("a.jsonl", '{"prompt": "\\ud83d"}', "line 1: its prompt is empty, or is not text"),
        ("a.jsonl", '{"prompt": "a"}\n[1]\n', "line 2: not a JSON object"),
        ("a.jsonl", '{"prompt": [{"role": "user"}]}\n', "line 1: its prompt is empty, or is not"),
        ("a.jsonl", '{"prompt": "a"}\n{"prompt": "a", "completion": "b"}', "the first has none"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_refused_with_its_line(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_prompts(tmp_path / name, *FIELDS)
