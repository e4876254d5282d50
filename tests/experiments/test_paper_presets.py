import importlib
import re

import pytest

from jaxseq.cli import main
from jaxseq.experiments import EXPERIMENTS
from jaxseq.training import read_metrics
from jaxseq.training.stepping import Stepper

# The amounts of data and of steps are cut. The networks are the presets' own.
FEWER = {"steps": 2, "likelihood_steps": 2, "critic_steps": 2, "imitation_steps": 2}
FEWER |= {"validation_size": 4, "examples": 256, "instances": 2}
FEWER |= {"searched": 2, "searched_size": 64, "searched_samples": 8, "labels": "a1"}


@pytest.mark.slow
@pytest.mark.parametrize("name", [x for x in EXPERIMENTS if x != "finetune"])  # It calls the host.
def test_two_steps_run_and_lower_for_accelerators(name, tmp_path, monkeypatch, thorough, request):
    if not thorough and name != "knapsack":
        pytest.skip("the other paper presets need --thorough")
    compile_, lowered = Stepper.compile, {}

    def lower_too(stepper):
        if stepper not in lowered:
            lowered[stepper] = stepper.trace().lower(lowering_platforms=("cuda", "tpu")).as_text()
        return compile_(stepper)

    monkeypatch.setattr(Stepper, "compile", lower_too)
    config = importlib.import_module(f"jaxseq.experiments.{name}").get_config("paper")
    keys = [f"--config.{key}={value}" for key, value in FEWER.items() if key in config]
    if name == "cvrp":
        keys.append("--config.batch_size=4")  # Its own takes minutes on a CPU.
    if name in ("spelling", "translation"):
        corpus = request.getfixturevalue("data") / ("lm1b" if name == "spelling" else "multi30k")
        keys.append(f"--config.data={corpus}")
    assert main(["train", name, "--preset", "paper", "--workdir", str(tmp_path), *keys]) == 0
    assert read_metrics(tmp_path)[-1]["step"] == 2
    assert lowered
    for program in lowered.values():
        assert "stablehlo.while" in program
        assert not re.search(r"callback|stablehlo\.(send|recv|infeed|outfeed)", program)
