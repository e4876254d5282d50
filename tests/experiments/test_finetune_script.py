import json
import shutil

import numpy as np
import pytest
import sacrebleu
from helpers import PUBLISHED, flat, snapshot
from numpy.testing import assert_array_equal

from jaxseq import evaluate, load_model
from jaxseq.cli import main
from jaxseq.models.saving import stored_weights
from jaxseq.pretrained import Completer
from jaxseq.training import read_metrics

WORDS = ["".join(x) for x in np.random.default_rng(0).choice(list("abcdef"), (80, 3))]
SMALL = "buckets=1 max_tokens=6 rank=4 learning_rate=0.03 final_learning_rate=0.02 decay_factor=1"


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{x},{x[0]}A" for x in WORDS]
    (tmp_path / "pairs.csv").write_text("\n".join(["prompt,completion", "a,bbbbbbbb", *rows]))
    (tmp_path / "prompts.txt").write_text("\n".join(WORDS))
    (tmp_path / "own.py").write_text(
        "def reward(prompt, output, reference):\n    return output.count('B') / 6\n"
        "def broken(prompt, output, reference):\n    return 1 / 0\n"
        "def silent(prompt, output, reference):\n    pass\n"
    )

    def run(workdir, keys, *flags, model=PUBLISHED / "llama"):
        keys = [f"model={model}", "data=pairs.csv", *SMALL.split(), *keys.split()]
        words = [f"--config.{key}" for key in keys]
        return main(["train", "finetune", "--workdir", workdir, *words, *flags])

    return run


def test_a_reward_of_ones_own_is_learned_from_prompts_alone_and_resumes_exactly(train, tmp_path):
    keys = "data=prompts.txt reward=own.py validate_every=10"
    assert train("whole", f"{keys} steps=40") == 0
    assert train("halves", f"{keys} steps=20") == train("halves", f"{keys} steps=40") == 0
    whole, halves = (read_metrics(tmp_path / name) for name in ("whole", "halves"))
    assert whole[-1] | {"seconds": 0} == halves[-1] | {"seconds": 0}
    assert whole[0]["score"] + 0.3 < whole[-1]["score"]
    assert whole[-1]["kl"] > 1
    assert stored_weights("whole") == {"lora"}
    assert_array_equal(flat(load_model("whole").params), flat(load_model("halves").params))


@pytest.mark.slow
@pytest.mark.parametrize("data", ["pairs.csv", "prompts.txt"])
def test_the_q_critic_teaches_the_actor_with_a_reference_or_without(data, train, tmp_path):
    keys = f"data={data} algorithm=actor_critic reward=own.py likelihood_steps=0 steps=100"
    assert train("run", keys, model=PUBLISHED / "flan") == 0
    critic, log = read_metrics(tmp_path / "run/critic"), read_metrics(tmp_path / "run")
    assert critic[-1]["gradient_norm"] == 0
    assert 0 < 4 * critic[-1]["score"] < log[-1]["score"]
    assert (tmp_path / "run/model/critic.safetensors").exists()


@pytest.mark.slow
def test_all_weights_train_and_an_adapter_on_them_keeps_them(train, tmp_path, capsys):
    assert train("all", "algorithm=likelihood rank=0 steps=200 learning_rate=0.01 prefix=B") == 0
    assert "left out 1 of 73 training texts" in capsys.readouterr().err
    outputs, wanted = Completer(load_model("all"))(WORDS[-4:]), [f"{x[0]}A" for x in WORDS[-4:]]
    chrf = sacrebleu.corpus_chrf(outputs, [wanted]).score
    assert evaluate("all").summary["chrf"] == pytest.approx(chrf)
    assert chrf > 60

    assert train("more", "algorithm=minimum_risk steps=2", "--init-from=all") == 0
    base = flat(load_model("all").params)
    shutil.rmtree("all")
    assert train("more", "algorithm=minimum_risk steps=3") == 0
    assert_array_equal(flat(load_model("more").params["base"]), base)
    saved = json.loads((tmp_path / "more/model/model.json").read_bytes())
    assert saved["problem"]["fields"]["prefix"] == "B"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("data=prompts.txt", "prompts.txt: it has no references"),
        ("reward=rouge", "the reward must be chrf, bleu, edit or FILE.py"),
        ("reward=own.py:other", "own.py: it defines no function other"),
        ("reward=own.py:broken", "own.py, line 4: the reward raised ZeroDivisionError"),
        ("reward=own.py:silent", "own.py:silent: the reward must return a number, not None"),
        ("max_prompt_tokens=2 max_tokens=2", "every training text is over"),
        ("model=tsp", "tsp: this model is not a pretrained Transformer"),
        ("seeds=2", "use --sweep"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(keys, cause, train, tmp_path, capsys):
    assert train("run", keys) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "run" / "config.json").exists()


def test_a_run_whose_reward_has_changed_is_not_resumed(train, tmp_path, capsys):
    assert train("run", "data=prompts.txt reward=own.py steps=1") == 0
    before, file = snapshot(tmp_path / "run"), tmp_path / "own.py"
    file.write_text(file.read_text().replace("/ 6", "* -6"))
    assert train("run", "data=prompts.txt reward=own.py steps=2") == 2
    assert "own.py: it has changed since the run in run began" in capsys.readouterr().err
    assert snapshot(tmp_path / "run") == before
