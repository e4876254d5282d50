"""Each `paper` preset, and each of the manual's settings for a GPU, fits one device of 16 GB.

Every phase's step is compiled for one CPU device, in the chunks of an accelerator, and not run.
`pytest --thorough -m slow -s -n0 tests/experiments/test_memory.py` prints what each needs.
"""

import importlib
import re
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxseq import training
from jaxseq._support.training_flags import read_flags, training_parser
from jaxseq.experiments import EXPERIMENTS
from jaxseq.runs.config import apply_overrides
from jaxseq.training import stepping

MANUAL = (Path(__file__).parents[2] / "docs" / "devices.md").read_text()
FOR_A_GPU = re.findall(r"^jaxseq train (\w+ --preset paper --config.*)", MANUAL, re.MULTILINE)
LIMIT = 0.75 * 16 * 2**30  # JAX takes three quarters of a GPU's memory.
LESS_DATA = {"examples": 256, "validation_size": 4, "buckets": 1, "labels": "a1"}
LESS_DATA |= {"instances": 2, "rounds": 2}
LESS_DATA |= {"imitation_steps": 0, "searched": 0}  # Both phases take the same step.


def configured(command):
    name, *words = command.split()
    script, flags = f"jaxseq.experiments.{name}", read_flags(training_parser("", ""), words)
    config = importlib.import_module(script).get_config(flags.preset).lock()
    apply_overrides(config, flags.overrides)
    return importlib.import_module(script), config


def largest_corpus(folder):
    """The vocabularies of IWSLT 2014, 32,009 and 22,822 words, in lines of the longest length."""
    for language, size in (("de", 32_009), ("en", 22_822)):
        lines = (np.arange(3000 * 50) % size).reshape(-1, 50)
        (folder / f"own.{language}").write_text("\n".join(" ".join(map(str, x)) for x in lines))
    return str(folder / "own")


def test_the_manual_has_a_setting_for_tours_and_for_text():
    configs = {command.split()[0]: configured(command)[1] for command in FOR_A_GPU}
    assert configs.keys() == {"tsp", "spelling", "translation"}
    for name, config in configs.items():
        assert config.batch_size >= 4 * configured(f"{name} --preset paper")[1].batch_size


@pytest.mark.slow
@pytest.mark.parametrize("command", [*(f"{x} --preset paper" for x in EXPERIMENTS), *FOR_A_GPU])
def test_a_training_step_fits_in_16_gb(command, tmp_path, monkeypatch, thorough):
    if not thorough and command != FOR_A_GPU[0]:
        pytest.skip("the others need --thorough")
    script, config = configured(command)
    config.update({key: value for key, value in LESS_DATA.items() if key in config})
    config.chunk_size = config.chunk_size or config.batch_size
    if "min_count" in config:
        config.data = largest_corpus(tmp_path)
    needs, run = [], tmp_path / "run"

    def compile_only(algorithm, state, batches, steps, key, workdir, on_best, **_):
        traced = stepping.Stepper(algorithm, batches, key, state).trace()
        if "reward" not in config:  # A reward on text is computed on the host.
            assert "callback" not in traced.lower(lowering_platforms=("cuda", "tpu")).as_text()
        use = traced.lower().compile().memory_analysis()
        needs.append(use.temp_size_in_bytes + use.argument_size_in_bytes + use.output_size_in_bytes)
        if workdir == run:
            raise SystemExit
        on_best(state.params, 0, 0.0)
        return state

    one_device = jax.sharding.Mesh(jax.devices()[:1], (stepping.AXIS,))
    monkeypatch.setattr(stepping, "batch_mesh", lambda **_: one_device)
    monkeypatch.setattr(training, "fit", compile_only)
    with pytest.raises(SystemExit):
        script.train(config, run)
    print(f"{command}: {' '.join(f'{x / 1e9:.1f}' for x in needs)} GB")
    assert max(needs) < LIMIT
