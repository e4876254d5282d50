"""Real runs of each release go on as that release would have. Never write the archives again.

A folder in `samples/runs-of-release-N.tar.xz` is a run of 2 steps, made by that release with the
flags in its `flags.txt`. `expected.safetensors` holds the weights that it reached with 2 more.
"""

import json
import re
import shutil
import sys
import tarfile
from pathlib import Path

import chex
import orbax.checkpoint as ocp
import pytest
from helpers import snapshot
from safetensors.numpy import load_file

from jaxseq import files, runs
from jaxseq.cli import main
from jaxseq.experiments import convex_hull, spelling
from jaxseq.runs.migration import migrate
from jaxseq.training import read_metrics

ROOT = Path(__file__).parents[2]
# Instance norm cancels these, so their gradients are rounding errors, which Adam scales up.
NORMALISED_AWAY = r"\.encoder\.(embed|layer_0\.(attention|read|output))\.bias$"


@pytest.fixture
def released(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for path in ROOT.glob("tests/samples/runs-of-release-*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(tmp_path, filter="data")
    return tmp_path


def train(run, *more):
    script = str(ROOT / "examples/orienteering.py") if run.name == "orienteering" else run.name
    flags = (run / "flags.txt").read_text().split()
    return main(["train", script, *flags, f"--workdir={run}", *more])


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["1/translation", "1/cvrp", "2/spelling", "2/tsp_attention", "2/convex_hull", "2/orienteering"],
)
def test_a_released_run_reaches_the_weights_that_its_release_did(released, name):
    run = released / name
    assert train(run, "--config.steps=4") == 0
    assert [row["step"] for row in read_metrics(run)] == [2, 4]
    found = ocp.StandardCheckpointer().restore(run / "checkpoints/4/arrays")
    expected = load_file(run / "expected.safetensors")
    expected = {key: x for key, x in expected.items() if not re.search(NORMALISED_AWAY, key)}
    chex.assert_trees_all_close({key: found[key] for key in expected}, expected, atol=2e-6)


@pytest.mark.parametrize(
    ("name", "flag", "cause"),
    [
        ("1/cvrp", "network=attention", "network='window', not 'attention'"),
        ("1/translation", "critic_steps=5", "critic_steps=2, not 5"),
        ("1/translation", "init_scale=0.5", "init_scale=0.0, not 0.5"),
        ("2/convex_hull", "decay_steps=7", "decay_steps=4000, not 7"),
    ],
)
def test_a_released_run_refuses_another_setting(released, capsys, name, flag, cause):
    before = snapshot(released)
    assert train(released / name, f"--config.{flag}") == 2
    assert cause in capsys.readouterr().err
    assert snapshot(released) == before


@pytest.mark.parametrize("last_phase_began", [True, False])
@pytest.mark.parametrize(("steps", "decay_steps"), [(4000, 0), (5000, 4000)])
def test_only_a_decay_that_took_a_whole_run_follows_more_steps(
    released, steps, decay_steps, last_phase_began
):
    run = released / "2/convex_hull"
    for name in () if last_phase_began else ("checkpoints", "model"):
        shutil.rmtree(run / name)
    saved = json.loads((run / "config.json").read_text())
    saved["config"]["steps"] = steps
    (run / "config.json").write_text(json.dumps(saved))
    for _ in range(2):  # Starting rewrites the file.
        config = convex_hull.get_config()
        config.update(saved["config"], steps=9000, decay_steps=0)
        migrate(config, run, None)
        runs.start_run(run, config)
        assert config.decay_steps == decay_steps


def test_a_released_run_of_the_spelling_paper_preset_keeps_its_protocol_and_its_critic(tmp_path):
    new = "authors_protocol", "critic_bias_from_actor"
    keys = {k: x for k, x in spelling.get_config("paper").items() if k not in new}
    saved = {"format": 1, "config": keys | {"critic_bias": True}}
    (tmp_path / "config.json").write_text(json.dumps(saved))
    migrate(config := spelling.get_config("paper"), tmp_path, None)
    assert [config[key] for key in (*new, "critic_bias")] == [False, False, True]


def test_a_run_from_a_model_keeps_the_protocol_that_goes_with_its_alphabet(tmp_path):
    alphabet = files.Vocabulary(("a", "b"), words=False)
    files.save_text_task(tmp_path, files.TextTask(alphabet, alphabet, length=10))
    task = spelling.make_task(spelling.get_config("paper"), None)
    assert task.authors_protocol
    assert not runs.with_saved_vocabularies(task, tmp_path, None).authors_protocol


@pytest.mark.slow
def test_a_new_run_starts_from_a_released_critic(released):
    run, branch = released / "1/translation", released / "branch"
    assert train(run, f"--workdir={branch}", f"--init-from={run}/critic", "--config.steps=1") == 0
    assert not (branch / "critic").exists()
