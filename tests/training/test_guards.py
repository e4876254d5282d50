"""What must not be lost: a kept model, a run whose terminal closes, a save in a power cut."""

import errno
import fcntl
import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest
from helpers import snapshot

from jaxseq import InputError
from jaxseq.algorithms import Algorithm, TrainState
from jaxseq.cli import main
from jaxseq.models.weights import load_weights, save_weights
from jaxseq.training import fit, generated_batches, records, tensorboard_logger
from jaxseq.training.checkpoints import save_checkpoint
from jaxseq.training.guards import deferred_signals, exclusive


def run(workdir, steps=4, best="model", **options):
    def update(state, batch, key):
        return state._replace(step=state.step + 1, params=state.params + 1), {}

    def on_best(params, step, score):
        (workdir / best).mkdir(parents=True, exist_ok=True)
        save_weights(workdir / best / "weights.safetensors", {"w": params})

    state = TrainState(jnp.int32(0), jnp.zeros(()), ())
    options = {"validate": float, "validate_every": 2, "on_best": on_best} | options
    batches, key = generated_batches(jax.random.uniform, 2), jax.random.key(0)
    return fit(Algorithm(None, update), state, batches, steps, key, workdir=workdir, **options)


@pytest.mark.parametrize(("best", "removed"), [("model", "checkpoints"), ("seeds/0", "*/4")])
def test_a_model_kept_without_its_checkpoints_is_not_trained_over(tmp_path, best, removed):
    run(tmp_path, best=best)
    shutil.rmtree(next(tmp_path.glob(removed)))
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match=f"--init-from {tmp_path / best}"):
        run(tmp_path, best=best)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("experiment", "kept"),
    [
        ("tsp", "model"),
        ("tsp", "."),
        ("knapsack", "seeds/0"),
        ("spelling", "likelihood/model"),
        ("translation", "critic/model"),
        ("tsp_windowed", "imitation/model"),
    ],
)
def test_train_refuses_a_kept_model_in_any_phase(tmp_path, model_dir, capsys, experiment, kept):
    shutil.copytree(model_dir, tmp_path / kept, dirs_exist_ok=True)
    before = snapshot(tmp_path)
    words = ["train", experiment, "--workdir", str(tmp_path), "--config.validation_size=2"]
    assert main(words) == 2
    assert "--init-from" in capsys.readouterr().err
    assert snapshot(tmp_path) == before


def test_a_run_killed_between_its_first_model_and_its_first_checkpoint_starts_again(tmp_path):
    with pytest.raises(SystemExit):
        run(tmp_path, on_metrics=sys.exit)
    assert load_weights(tmp_path / "model" / "weights.safetensors", None)["w"] == 2
    assert run(tmp_path).params == 4
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["4"]


def test_hosts_that_read_different_checkpoints_change_nothing(tmp_path, monkeypatch):
    run(tmp_path)
    before = snapshot(tmp_path)
    monkeypatch.setattr(records, "gather", lambda step: jnp.array([[step], [2]]))
    with pytest.raises(InputError, match=r"different checkpoints, of steps \[4, 2\]"):
        run(tmp_path, 6)
    assert snapshot(tmp_path) == before


def test_no_part_of_a_run_goes_to_an_address(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["train", "tsp", "--workdir", "gs://bucket/run"]) == 2
    assert "gs://bucket/run: an address" in capsys.readouterr().err
    for attempt in (
        lambda: run(Path("gs://bucket/run")),
        lambda: run(tmp_path / "run", profile="gs://bucket/trace"),
        tensorboard_logger(Path("gs://bucket/events")).__enter__,
    ):
        with pytest.raises(InputError, match="mount the bucket"):
            attempt()
    assert not list(tmp_path.iterdir())


def test_all_of_a_checkpoint_is_synced_before_it_has_its_name(tmp_path, monkeypatch):
    saved, synced = tmp_path / "1", []
    monkeypatch.setattr(os, "fsync", lambda x: synced.append((os.fstat(x).st_ino, saved.exists())))
    save_checkpoint(tmp_path, 1, {"w": jnp.ones(3)}, {})
    assert {(path.stat().st_ino, False) for path in (saved, *saved.rglob("*"))} <= set(synced)
    assert synced[-1] == (tmp_path.stat().st_ino, True)


def test_a_file_system_without_locks_gets_a_warning_and_no_stale_lock(
    tmp_path, monkeypatch, caplog
):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    (tmp_path / ".lock").write_text("1\nanother-host\n")  # As a killed run there would leave it.
    with exclusive(tmp_path), exclusive(tmp_path):
        assert "has no locks" in caplog.text
    assert not list(tmp_path.iterdir())


def test_under_nohup_a_hang_up_stays_ignored():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with deferred_signals(True) as received:
            signal.raise_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, before)
    assert received == []


@pytest.mark.slow
def test_a_run_whose_terminal_closes_saves_its_step(tmp_path):
    program = f"""
import fcntl, runpy, signal, termios
from pathlib import Path
from jaxseq._support.console import exit_status
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup it would be ignored.
fcntl.ioctl(0, termios.TIOCSCTTY)
run = runpy.run_path({__file__!r})["run"]
never = dict.fromkeys(("checkpoint_every", "validate_every", "log_every"), 10**9)
raise SystemExit(exit_status(lambda: run(Path({str(tmp_path)!r}), 10**9, **never)))
"""
    window, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    command, folder = [sys.executable, "-c", program], Path(__file__).parents[1]
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **streams) as process:
        try:
            os.close(terminal)
            shown = b""
            while b"steps/s" not in shown:
                shown += os.read(window, 4096)
            os.close(window)
            assert process.wait(120) == 128 + signal.SIGHUP
        finally:
            process.kill()
    [saved] = (tmp_path / "checkpoints").iterdir()
    assert int(saved.name) > 0
