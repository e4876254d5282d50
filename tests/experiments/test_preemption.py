"""Real processes of `jaxseq train`, stopped in every way, against a run that was left alone."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sysconfig
import time
from pathlib import Path

import chex
import numpy as np
import orbax.checkpoint as ocp
import pytest
from helpers import snapshot

from jaxseq.cli import main
from jaxseq.training import read_metrics

STEPS = 200
KEYS = {"size": 5, "width": 8, "batch_size": 4, "samples": 2, "validation_size": 8, "steps": STEPS}
KEYS |= {"optimizer": "adam", "log_every": 3, "validate_every": 20, "checkpoint_every": 8}


def words(workdir):
    keys = [f"--config.{key}={value}" for key, value in KEYS.items()]
    return ["train", "tsp", "--workdir", str(workdir), *keys]


@pytest.fixture
def start():
    """Starts a run, which ends with the test at the latest."""
    variables = {"JAX_PLATFORMS": "cpu", "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    with contextlib.ExitStack() as stack:

        def start(workdir, *flags, devices=2):
            command = [Path(sysconfig.get_path("scripts"), "jaxseq"), *words(workdir), *flags]
            env = os.environ | variables | {"JAX_NUM_CPU_DEVICES": str(devices)}
            process = subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def wait_for(step, workdir, process):
    """Until the process has logged that step, and more than the run had before."""
    step = max([step, *(row["step"] + 1 for row in read_metrics(workdir))])
    while process.poll() is None:
        if any(row["step"] >= min(step, STEPS) for row in read_metrics(workdir)):
            return
        time.sleep(0.005)
    pytest.fail(process.stderr.read())


def ending(process):
    errors = process.communicate(timeout=300)[1]
    return process.returncode, errors


def saved_steps(workdir):
    return sorted(int(path.name) for path in (workdir / "checkpoints").iterdir())


def outcome(workdir):
    rows = [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]
    return {
        "state": ocp.StandardCheckpointer().restore(workdir / f"checkpoints/{STEPS}/arrays"),
        "model": np.frombuffer((workdir / "model/weights.safetensors").read_bytes(), np.uint8),
        "rows": [row | {"seconds": 0} for row in rows],
    }


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("undisturbed")
    assert main(words(workdir)) == 0
    return outcome(workdir)


@pytest.mark.slow
def test_kills_at_random_moments_change_no_bit(undisturbed, start, tmp_path, thorough):
    rng, kills, within_saves = np.random.default_rng(0), 0, 0
    while kills < (50 if thorough else 2):
        workdir = tmp_path / f"after-{kills}"
        for step in np.sort(rng.integers(1, STEPS + 1, 10 if thorough else 2)):
            process = start(workdir)
            if thorough and rng.random() < 0.15:
                time.sleep(rng.uniform(0, 8))  # While it imports, restores or compiles.
            else:
                wait_for(step, workdir, process)
                time.sleep(rng.uniform(0, 0.1))
            process.kill()
            kills += ending(process)[0] == -signal.SIGKILL
            within_saves += any(workdir.glob("checkpoints/unfinished*"))
        status, errors = ending(start(workdir))
        assert (status, "warning" in errors) == (0, False), errors
        chex.assert_trees_all_equal(outcome(workdir), undisturbed)
        assert saved_steps(workdir) == [STEPS - 8, STEPS]
    print(f"{kills} kills, {within_saves} of which left an unfinished checkpoint")


@pytest.mark.slow
def test_a_second_run_is_refused_and_sigterm_saves(undisturbed, start, tmp_path, capsys):
    workdir = tmp_path / "run"
    wait_for(30, workdir, process := start(workdir))
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    before = snapshot(workdir)
    assert main(words(workdir)) == 2
    assert "another run is using this folder" in capsys.readouterr().err
    assert snapshot(workdir) == before
    process.terminate()
    process.send_signal(signal.SIGCONT)
    status, errors = ending(process)
    saved = saved_steps(workdir)[-1]
    assert (status, f"step {saved} is saved" in errors) == (143, True), errors
    assert read_metrics(workdir)[-1]["step"] <= saved
    assert main(words(workdir)) == 0
    chex.assert_trees_all_equal(outcome(workdir), undisturbed)


@pytest.mark.slow
def test_two_hosts_train_one_model_and_go_on_after_one_is_killed(undisturbed, start, tmp_path):
    def both():
        with socket.create_server(("127.0.0.1", 0)) as free:
            flags = "--coordinator", f"127.0.0.1:{free.getsockname()[1]}", "--hosts", "2"
        return [start(workdir, *flags, "--host-index", index, devices=1) for index in "01"]

    workdir = tmp_path / "run"
    first, second = both()
    wait_for(60, workdir, first)
    second.kill()
    status, errors = ending(first)
    assert (status, "lost contact with another host" in errors) == (1, True), errors
    endings = [ending(process) for process in both()]
    assert [status for status, _ in endings] == [0, 0], endings
    assert json.loads((workdir / "config.json").read_text())["hosts"] == 2
    chex.assert_trees_all_close(outcome(workdir), undisturbed, rtol=1e-4, atol=1e-5)
