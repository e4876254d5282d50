import jax.numpy as jnp
import pytest
import sacrebleu

from jaxseq import Model, evaluate, save_model
from jaxseq.cli import main
from jaxseq.files import Splits, TextTask, Vocabulary, save_text_task
from jaxseq.networks import Policy
from jaxseq.problems import Text
from jaxseq.tasks.text.completions import corpus_figures, corpus_signatures
from jaxseq.tasks.text.task import text_validation
from jaxseq.tasks.text.writer import Writer


class Copy(Policy):
    """Writes its input, but token 2 for token 3. With `haste`, it would rather end at once."""

    haste: float = -99.0

    def encode(self, features, mask):
        return jnp.where(features == 3, 2, features), jnp.int32(0)

    def step(self, memory, carry, previous_action, view, allowed):
        scores = jnp.where(jnp.arange(len(allowed)) == memory[carry], 0.0, -99.0)
        return scores.at[0].max(self.haste), carry + 1


def writer(symbols, words, length=0, noise=0.0, haste=-99.0, **options):
    vocabulary = Vocabulary(tuple(symbols), words)
    task = TextTask(vocabulary, vocabulary, "", ("de", "en") * words, length, noise)
    return Writer(Model(Copy(haste=haste), {}, Text(vocabulary.size)), task, **options)


def evaluate_text(writer, path):
    save_model(folder := path.with_name("model"), writer.model)
    save_text_task(folder, writer.task)
    return evaluate(folder, path, code=__file__).summary


def test_a_long_line_is_corrected_piece_by_piece_and_unknown_characters_stay():
    lines = ["Cxt  tx cxë ttttttxxxxxc", "", "x"]
    assert writer("axct ", False, 5).lines(lines) == ["cat ta cxë ttttttaaaaac", "", "a"]


def test_figures_and_words_that_the_model_cannot_spell_stay_as_they_came():
    line = "Cxt $1,1.1 X-11 tx1xt İx, x@x.cx tx! 1"
    assert writer("axct 1,.-", False, 7).lines([line]) == ["cat $1,1.1 X-11 ta1at İx, x@x.cx ta! 1"]
    assert writer("1xct ", False, 5).lines(["cxt"]) == ["cxt"]  # No letter becomes a digit.


def test_a_character_that_the_model_drops_shifts_nothing(monkeypatch):
    monkeypatch.setattr(Writer, "tokens", lambda _, sources: [[*s[1:-1], 2] for s in sources])
    assert writer("axct ", False, 6).lines(["xct tx"]) == ["xct ta"]


def test_the_length_bonus_lets_a_longer_beam_win():
    found = [writer("ab", True, haste=0.5, beam=2, length_bonus=b).lines(["a a"]) for b in (0, 2)]
    assert found == [[""], ["a a"]]


def test_bleu_is_sacrebleus_and_an_unknown_word_never_matches(tmp_path):
    (tmp_path / "t.de").write_text("a b c a c\nz c a a c\n")
    (tmp_path / "t.en").write_text("a a c a c c\n<unk> c a a c\n")
    summary = evaluate_text(writer("abc", True), tmp_path / "t.de")
    expected = sacrebleu.corpus_bleu(["a a c a c", "y c a a c"], [["a a c a c c", "z c a a c"]])
    assert summary["bleu"] == pytest.approx(expected.score)


def test_each_bleu_stands_beside_a_signature_that_gives_it_again(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.de").write_text("a b c a c\n")
    (tmp_path / "t.en").write_text("A a c a c c.\n")
    summary = evaluate_text(writer("abc", True), tmp_path / "t.de")
    bleu = sacrebleu.BLEU(lowercase=True, tokenize="none")
    expected = bleu.corpus_score(["a a c a c"], [["A a c a c c."]]).score
    signature = str(bleu.get_signature())
    assert (summary["bleu"], summary["bleu_signature"]) == (pytest.approx(expected), signature)

    flags = ["model", "--data=t.de", f"--code={__file__}", "--output=rows.csv"]
    for command, printed in [("evaluate", f"{expected:.4f}  {signature}"), ("compare", "eff:yes")]:
        assert main([command, *flags]) == 0
        assert printed in capsys.readouterr().out
        assert signature.replace("eff:no", "eff:yes") in (tmp_path / "rows.csv").read_text()


def test_training_names_the_signature_of_its_validation(caplog):
    model, task = (x := writer("abc", True)).model, x.task
    with caplog.at_level("INFO", "jaxseq"):
        text_validation(model.policy, model.problem, task, Splits([], [], []), 1)
    assert "case:lc|eff:no|tok:none" in caplog.text


def test_a_pretrained_models_signatures_are_those_of_sacrebleus_defaults():
    metrics = {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF()}
    texts = ["The dog is asleep."], ["the dog is asleep ."]
    scores = {name: x.corpus_score(texts[0], [texts[1]]).score for name, x in metrics.items()}
    assert corpus_figures(*texts) == scores
    assert corpus_signatures() == {name: str(x.get_signature()) for name, x in metrics.items()}


def test_the_error_rate_counts_the_models_errors_and_the_noise(tmp_path):
    (tmp_path / "t").write_text("xacttt\n" * 200)
    clean, noisy = (evaluate_text(writer("axct", False, 4, p), tmp_path / "t") for p in (0, 0.2))
    assert (clean["cer_percent"], clean["input_cer_percent"]) == (25, 0)
    unknown = evaluate_text(writer("axt", False, 4), tmp_path / "t")
    assert (unknown["cer_percent"], unknown["lenient_cer_percent"]) == (50, 25)
    assert noisy["input_cer_percent"] == pytest.approx(20 * 3 / 4, abs=3)
