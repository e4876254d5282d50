import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import jax
import pytest
from numpy.testing import assert_allclose

from jaxseq import InputError
from jaxseq._support import hosts

SCRIPT = Path(__file__).with_name("on_devices.py")


def on_devices(count, *arguments):
    variables = os.environ | {"JAX_NUM_CPU_DEVICES": str(count), "JAX_PLATFORMS": "cpu"}
    printed = subprocess.check_output([sys.executable, SCRIPT, *arguments], env=variables)
    return [json.loads(line) for line in printed.splitlines()]


def test_every_update_on_8_devices_equals_that_on_one_and_gathers_nothing():
    found = on_devices(8)
    assert len(found) == 9
    for case in found:
        assert case["devices"] == 8
        assert case["difference"] < 1e-5 < 1e-3 < case["moved"], case
        assert case["collectives"] == ["all-reduce"], case


def test_a_checkpoint_of_8_devices_resumes_on_one_and_back(tmp_path):
    for count, steps in ((8, "3"), (1, "6"), (8, "9")):
        [weights] = on_devices(count, tmp_path, steps)
    assert_allclose(weights, runpy.run_path(str(SCRIPT))["train"](None, 9), atol=1e-5)
    assert len((tmp_path / "metrics.jsonl").read_text().splitlines()) == 3


@pytest.mark.parametrize(("tasks", "joins"), [("1", False), ("4", True)])
def test_several_tasks_of_srun_join_each_other(monkeypatch, tasks, joins):
    calls = []
    monkeypatch.setattr(jax.distributed, "initialize", lambda: calls.append("joined"))
    monkeypatch.setattr(hosts, "_leave_sigterm_to_fit", lambda: None)
    monkeypatch.setenv("SLURM_STEP_NODELIST", "localhost")
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", tasks)
    hosts.join(None, None, None)
    assert bool(calls) == joins


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("127.0.0.1:9", 2, None), "given together"),
        (("127.0.0.1", 2, 0), "HOST:PORT"),
        (("127.0.0.1:9", 2, 2), "below --hosts"),
    ],
)
def test_flags_that_name_no_group_are_refused(monkeypatch, flags, cause):
    monkeypatch.delattr(jax.distributed, "initialize")
    with pytest.raises(InputError, match=cause):
        hosts.join(*flags)
