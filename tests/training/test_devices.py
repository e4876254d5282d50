import json
import os
import runpy
import socket
import subprocess
import sys
import warnings
from pathlib import Path

import jax
import pytest
from jax._src.clusters import ClusterEnv
from numpy.testing import assert_allclose

from jaxseq import InputError
from jaxseq._support import hosts, machine

SCRIPT = Path(__file__).with_name("on_devices.py")


def on_devices(count, *arguments):
    variables = os.environ | {"JAX_NUM_CPU_DEVICES": str(count), "JAX_PLATFORMS": "cpu"}
    printed = subprocess.check_output([sys.executable, SCRIPT, *arguments], env=variables)
    return [json.loads(line) for line in printed.splitlines()]


@pytest.mark.slow
def test_every_update_on_8_devices_equals_that_on_one_and_gathers_nothing():
    found = on_devices(8)
    assert len(found) == 9
    for case in found:
        assert case["devices"] == 8
        assert case["difference"] < 1e-5 < 1e-3 < case["moved"], case
        assert case["collectives"] == ["all-reduce"], case


@pytest.mark.slow
def test_a_checkpoint_of_8_devices_resumes_on_one_and_back(tmp_path):
    for count, steps in ((8, "3"), (1, "6"), (8, "9")):
        [weights] = on_devices(count, tmp_path, steps)
    assert_allclose(weights, runpy.run_path(str(SCRIPT))["train"](None, 9), atol=1e-5)
    assert len((tmp_path / "metrics.jsonl").read_text().splitlines()) == 3


@pytest.fixture
def joined(monkeypatch):
    """The calls of `initialize`, which never really runs: on a TPU it would ask the cloud."""
    calls = []
    monkeypatch.setattr(jax.distributed, "initialize", lambda **options: calls.append(options))
    monkeypatch.setattr(hosts, "_leave_sigterm_to_fit", lambda: None)
    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    return calls


@pytest.mark.parametrize(
    ("variables", "joins"),
    [
        ("SLURM_STEP_NODELIST=localhost SLURM_STEP_NUM_TASKS=1", False),
        ("SLURM_STEP_NODELIST=localhost SLURM_STEP_NUM_TASKS=4", True),
        ("", False),
        ("TPU_WORKER_HOSTNAMES=localhost TPU_WORKER_ID=0 TPU_SKIP_MDS_QUERY=1", False),
        ("TPU_PROCESS_ADDRESSES=local TPU_SKIP_MDS_QUERY=1", False),
        ("TPU_WORKER_HOSTNAMES=a,b", True),
        ("TPU_WORKER_HOSTNAMES=a,b TPU_PROCESS_ADDRESSES=local", False),
        ("TPU_WORKER_HOSTNAMES=a,b JAX_PLATFORMS=cpu", False),
        ("TPU_PROCESS_ADDRESSES=a:1,b:1", True),
        ("TPU_WORKER_HOSTNAMES=a MEGASCALE_NUM_SLICES=2", True),
    ],
)
def test_a_host_joins_others_only_if_it_has_some(monkeypatch, joined, variables, joins):
    jax.devices()
    for variable in variables.split():
        monkeypatch.setenv(*variable.split("="))
    hosts.join(None, None, None)
    assert bool(joined) == joins


@pytest.mark.parametrize(
    ("variables", "gpus"),
    [
        ("SLURM_STEP_TASKS_PER_NODE=1(x2) CUDA_VISIBLE_DEVICES=0,1,2,3", [0, 1, 2, 3]),
        ("SLURM_STEP_NUM_NODES=2", []),  # JAX then hides none.
        ("SLURM_STEP_TASKS_PER_NODE=4(x2) SLURM_LOCALID=2 CUDA_VISIBLE_DEVICES=4,5,6,7", [2]),
        ("SLURM_STEP_TASKS_PER_NODE=2(x2) SLURM_LOCALID=1 ROCR_VISIBLE_DEVICES=0,1,2,3", [2, 3]),
        ("SLURM_STEP_TASKS_PER_NODE=2(x2),1 SLURM_NODEID=2 CUDA_VISIBLE_DEVICES=0,1", [0, 1]),
        ("SLURM_STEP_TASKS_PER_NODE=4 SLURM_LOCALID=3 CUDA_VISIBLE_DEVICES=3", [0]),
        ("SLURM_GPUS_PER_TASK=2 SLURM_LOCALID=1 CUDA_VISIBLE_DEVICES=2,3", [0, 1]),
        ("SLURM_STEP_TASKS_PER_NODE=2 SLURM_LOCALID=1", [1]),
    ],
)
def test_slurm_tasks_use_all_of_their_nodes_gpus(monkeypatch, joined, variables, gpus):
    job = "SLURM_JOB_ID=1 SLURM_STEP_NODELIST=localhost SLURM_NTASKS=2 SLURM_PROCID=1"
    for variable in f"{job} SLURM_LOCALID=0 CUDA_VISIBLE_DEVICES= {variables}".split():
        monkeypatch.setenv(*variable.split("="))
    hosts.join(None, None, None)
    given = joined[0].get("local_device_ids")  # JAX's own reading of the variables fills it in.
    found = ClusterEnv.auto_detect_unset_distributed_params(None, None, None, given, "slurm", 0)
    assert found[3] == gpus


@pytest.mark.parametrize("flags", [(None, None, None, True), ("127.0.0.1:9", 2, 1)])
def test_several_hosts_keep_only_a_cache_that_the_user_chose(monkeypatch, joined, flags):
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **__: None)
    monkeypatch.setattr(warnings, "showwarning", warnings.showwarning)
    name = "jax_compilation_cache_dir"
    chosen = jax.config.values[name]
    hosts.join(*flags)
    assert jax.config.values[name] == chosen
    try:
        jax.config.update(name, None)
        machine.keep_compiled_programs()
        assert jax.config.values[name]
        hosts.join(*flags)
        assert jax.config.values[name] is None
    finally:
        jax.config.update(name, chosen)


def test_a_pod_that_no_variable_shows_is_told_its_flag(monkeypatch, joined):
    monkeypatch.setattr(jax, "process_count", lambda: 4)
    with pytest.raises(InputError, match=r"one of 4 .* --pod"):
        hosts.join(None, None, None)
    hosts.join(None, None, None, pod=True)
    assert joined == [{}]


def test_a_pod_that_is_not_found_gives_one_line(monkeypatch, joined):
    def initialize():
        raise ValueError("coordinator_address should be defined.")

    monkeypatch.setattr(jax.distributed, "initialize", initialize)
    with pytest.raises(InputError, match=r"not found: .* --coordinator"):
        hosts.join(None, None, None, pod=True)


@pytest.mark.slow
def test_two_hosts_divide_the_labels_and_refuse_folders_of_their_own(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    processes = []
    for index in "01":
        (home := tmp_path / index).mkdir()
        variables = os.environ | {"JAX_PLATFORMS": "cpu", "JAXSEQ_CACHE": str(home / "cache")}
        command = [sys.executable, SCRIPT.with_name("on_hosts.py"), address, index]
        processes.append(subprocess.Popen(command, cwd=home, env=variables))
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    made = [{path.name for path in tmp_path.glob(f"{index}/cache/*/*")} for index in "01"]
    assert (len(made[0]), len(made[1]), made[0] & made[1]) == (4, 2, set())
    assert not list(tmp_path.glob("*/run"))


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
