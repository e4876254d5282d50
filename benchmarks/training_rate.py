"""Times `jaxseq train` on each supported jax, beside RL4CO.

    python benchmarks/training_rate.py --output benchmarks/results/training_rate.json

It needs Python 3.12. Each jax and the peer get an environment the first time. All the processes of
a size stay alive and take turns, so that a slow spell of the machine hits them all.
"""

import argparse
import contextlib
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import output
import peers
import turns
from versus import ask, start_worker

from jaxseq.files.disk import read_json

JAXES, BASELINES = ("jax0.10", "jax0.11", "jax0.12"), ("moving_average", "critic")


class Run:
    """The command with the `paper` preset. It logs every step, and is paused between its turns."""

    def __init__(self, python: Path, size: int, baseline: str, folder: Path) -> None:
        keys = {"size": size, "baseline": baseline, "log_every": 1, "validation_size": 8}
        command = [python.with_name("jaxseq"), "train", "tsp", "--preset", "paper", "--workdir"]
        flags = [f"--config.{key}={value}" for key, value in keys.items()]
        self.folder, quiet = folder, subprocess.DEVNULL
        self.process = subprocess.Popen([*command, folder, *flags], stdout=quiet, stderr=quiet)  # type: ignore[list-item]

    def next_step(self, after: int) -> int:
        """Waits until more steps than this are logged, and returns how many."""
        log = self.folder / "metrics.jsonl"
        while (steps := log.read_bytes().count(b"\n") if log.exists() else 0) <= after:
            if self.process.poll() is not None:
                raise SystemExit(f"{self.process.args!r} stopped")
            time.sleep(0.005)
        return steps

    def rate(self, seconds: float) -> float:
        """Instances a second by the wall's clock, over whole steps."""
        paused_at = self.next_step(0)
        self.process.send_signal(signal.SIGCONT)
        first, began = self.next_step(paused_at), time.perf_counter()
        time.sleep(seconds)
        steps = self.next_step(self.next_step(first)) - first
        self.process.send_signal(signal.SIGSTOP)
        return round(steps * turns.BATCH / (time.perf_counter() - began), 1)


def compare(size: int, rounds: int, seconds: float) -> dict[str, Any]:
    """Every rate of every round, at one size."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        runs: dict[str, Run] = {}
        for jax in JAXES:
            own = {f"{jax} {x}": (peers.python_of(jax), size, x) for x in BASELINES}
            runs |= {name: Run(*settings, Path(folder, name)) for name, settings in own.items()}
            for name in own:
                stack.callback(runs[name].process.kill)
                runs[name].rate(0)
        peer = stack.enter_context(start_worker("rl4co", size))
        ask(peer, "train 0")
        rates: dict[str, list[float]] = {name: [] for name in ["rl4co", *runs]}
        for _ in range(rounds):
            rates["rl4co"].append(ask(peer, f"train {seconds}")["rate"])
            for name, run in runs.items():
                rates[name].append(run.rate(seconds))
        configs = {name: read_json(run.folder / "config.json") for name, run in runs.items()}
    return {
        "size": size,
        "rates": rates,
        "jax": {k: x["versions"]["jax"] for k, x in configs.items()},
    }


def main() -> None:
    """Runs the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 100])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.5, help="the least length of a turn")
    parser.add_argument("--output", type=Path, help="write every measurement to this JSON file")
    flags = parser.parse_args()
    results = [compare(size, flags.rounds, flags.seconds) for size in flags.sizes]
    output.keep(flags.output, "training_rate.py", results=results)


if __name__ == "__main__":
    main()
