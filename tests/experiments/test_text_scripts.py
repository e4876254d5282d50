import json
import shutil

import pytest

import jaxseq
from jaxseq.cli import main
from jaxseq.training import read_metrics

SMALL = {"width": 8, "encoder": "convolutional", "batch_size": 8, "validation_size": 8, "steps": 2}


def train(experiment, workdir, *more, **keys):
    flags = [f"--config.{key}={value}" for key, value in (SMALL | keys).items()]
    return main(["train", experiment, "--workdir", str(workdir), *map(str, more), *flags])


@pytest.mark.slow
def test_spelling_goes_through_three_phases_and_resumes_in_them(tmp_path, capsys):
    keys = {"likelihood_steps": 3, "critic_steps": 2, "length": 4, "checkpoint_every": 1}
    assert train("spelling", tmp_path, **keys) == 0
    steps = [read_metrics(tmp_path / phase)[-1]["step"] for phase in ("likelihood", "critic", ".")]
    assert steps == [3, 2, 2]
    weights = (tmp_path / "model" / "weights.safetensors").read_bytes()
    critic = (saved := tmp_path / "model" / "critic.safetensors").read_bytes()
    for unfinished in (["checkpoints", "model", "critic/checkpoints/2"], ["checkpoints/2"]):
        for folder in unfinished:
            shutil.rmtree(tmp_path / folder)
        saved.unlink(missing_ok=True)
        assert train("spelling", tmp_path, **keys) == 0
        assert (tmp_path / "model" / "weights.safetensors").read_bytes() == weights
        assert saved.read_bytes() == critic
    assert {"validation_score", "training_score"} < set(read_metrics(tmp_path)[-1])

    branch, origin = tmp_path / "branch", ("--init-from", tmp_path / "critic")
    assert train("spelling", branch, *origin, critic="pointer", **keys) == 2
    assert "critic.safetensors" in capsys.readouterr().err
    assert train("spelling", branch, *origin, **keys) == 0
    assert (branch / "model" / "weights.safetensors").read_bytes() == weights
    assert not (branch / "critic").exists()

    (tmp_path / "in.txt").write_bytes("\ufeffthe dög\r\n\r\nsaw".encode())
    capsys.readouterr()
    assert main(["generate", str(tmp_path), "--input", str(tmp_path / "in.txt")]) == 0
    assert list(map(len, capsys.readouterr().out.split("\n"))) == [7, 0, 3, 0]
    for refused in (
        ["evaluate", str(tmp_path), "--search=sample"],
        ["solve", "x", f"--model={tmp_path}"],
    ):
        assert main(refused) == 2


@pytest.mark.slow
def test_mixer_branches_from_a_saved_model_and_keeps_its_vocabulary(tmp_path, capsys):
    assert train("translation", tmp_path / "a", algorithm="likelihood", likelihood_steps=0) == 0
    for language in ("de", "en"):
        (tmp_path / f"own.{language}").write_text("der hund .\nthe dog\n" * 3)
    keys = {"algorithm": "mixer", "mixer_start": 1, "data": tmp_path / "own"}
    assert train("translation", tmp_path / "b", "--init-from", tmp_path / "a", **keys) == 0
    assert jaxseq.load_model(tmp_path / "b").policy == jaxseq.load_model(tmp_path / "a").policy
    assert not (tmp_path / "b" / "likelihood").exists()
    assert train("spelling", tmp_path / "c", "--init-from", tmp_path / "a") == 2
    capsys.readouterr()
    assert main(["evaluate", str(tmp_path / "b"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["instances"] == 1
