import io
import json
import shutil

import jax
import numpy as np
import pytest
from helpers import PUBLISHED, published_model, row

from jaxseq import InputError, load_model
from jaxseq.cli import main
from jaxseq.decoding import rollout, sample
from jaxseq.pretrained import Completer, Tokenizer


def generated(monkeypatch, capsys, text, *words):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    return main(["generate", *map(str, words)]), *capsys.readouterr()


def test_a_prompt_has_its_prefix_and_its_template_and_is_never_cut():
    assert Tokenizer(published_model("t5", prefix="A: ")).prompt("abc") == [8, 7, 5, 10, 11, 12, 1]
    assert Tokenizer(published_model("llama", chat=True)).prompt("Bad") == [3, 9, 10, 13, 1, 4]
    with pytest.raises(InputError, match="has no chat template"):
        Tokenizer(published_model("t5", chat=True))


def test_t5_reads_no_last_space_and_may_ask_for_tidy_stops(tmp_path):
    folder = shutil.copytree(PUBLISHED / "t5", tmp_path / "own")
    (folder / "tokenizer_config.json").write_text('{"clean_up_tokenization_spaces": true}')
    tidy, plain = Tokenizer(published_model(folder)), Tokenizer(published_model("llama"))
    assert (tidy.prompt("a "), plain.prompt("a ")) == ([10, 1], [10, 5])
    assert [x.text(x.output("a b .")) for x in (tidy, plain)] == ["a b.", "a b ."]


def test_a_template_cannot_reach_python(tmp_path):
    folder = shutil.copytree(PUBLISHED / "llama", tmp_path / "own")
    (folder / "chat_template.jinja").write_text("{{ messages.__class__.__mro__ }}")
    with pytest.raises(InputError, match=r"its chat template fails: .* unsafe"):
        Tokenizer(published_model(folder, chat=True)).prompt("a")


def test_a_sample_depends_on_its_line_alone_and_may_be_longer_than_the_first_try():
    model, prompts = published_model("llama", max_tokens=40), ["a bad cab", "", "fed", "B", "e e"]
    complete, tokenizer = Completer(model, temperature=2.0, seed=3), Tokenizer(model)

    @jax.jit
    def play(instance, key):
        return rollout(*model, instance, sample, key, temperature=2.0)

    batch, key = tokenizer.stack([(x, "") for x in prompts]), jax.random.key(3)
    played = jax.vmap(play)(batch, jax.vmap(jax.random.fold_in, (None, 0))(key, batch.row))
    wanted = [
        tokenizer.text(x) if text else ""
        for x, text in zip(played.final_state.tokens, prompts, strict=True)
    ]
    assert np.delete(played.mask.sum(1), 1).max() > 32
    assert complete(prompts[:3]) + complete(prompts[3:]) == wanted
    assert complete.cut == np.sum(~np.delete(played.finished, 1))


def test_generate_writes_a_line_for_a_line_and_counts_those_that_are_cut(monkeypatch, capsys):
    model = published_model("t5", max_tokens=3)
    tokenizer = Tokenizer(model)
    played = rollout(*model, row(tokenizer.stack([("A: deaf", "")])))
    words = PUBLISHED / "t5", "--max-tokens=3", "--prefix=A: "
    status, out, err = generated(monkeypatch, capsys, "\ndeaf\r\n", *words)
    assert (status, out) == (0, f"\n{tokenizer.text(played.final_state.tokens)}\n")
    assert err == "1 of 2 outputs reached the limit of 3 tokens; see --max-tokens\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--max-tokens=200"], "standard input, line 2: its 60 tokens are over the limit of 56"),
        (["--max-tokens=300"], "300 tokens of output are over this model's limit of 255"),
        (["--max-tokens=0"], "must be at least 1"),
        (["--beam=2", "--temperature=1"], "cannot go with"),
        (["--temperature=-1"], "temperature"),
    ],
)
def test_bad_input_is_one_line(words, cause, monkeypatch, capsys):
    status, out, err = generated(monkeypatch, capsys, "\n" + "a" * 60, PUBLISHED / "llama", *words)
    assert (status, out.strip(), err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.slow
def test_t5_small_writes_what_transformers_does(monkeypatch, capsys):
    line, name = "A man in an orange hat is staring at something.", "hf:google-t5/t5-small"
    found = generated(monkeypatch, capsys, f"translate English to German: {line}", name)
    assert found[:2] == (0, "Ein Mann in einem orangen Hut blickt auf etwas.\n")
    short = PUBLISHED.parents[2] / "benchmarks" / "models" / "t5_short"
    saved = json.loads((short / "model.json").read_bytes())["policy"]["fields"]
    assert (saved["origin"], len(saved["revision"])) == (name, 40)
    [output] = Completer(load_model(short), beam=2)([line])
    assert "Mann" in output
    assert len(output) < len(found[1].strip())
