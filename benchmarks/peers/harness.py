"""Runs a library's worker in a fresh process and an environment of its own, and takes turns."""

import json
import os
import subprocess
import sys
import venv
from collections.abc import Callable, Mapping
from pathlib import Path
from subprocess import PIPE
from typing import Any

ROOT = Path(__file__).parents[2]
JAXES = ("jax0.10", "jax0.11", "jax0.12")
PACKAGES = {
    "rl4co": ("torch==2.13.0", "rl4co==0.7.0"),
    "trl": ("torch==2.13.0", "trl==1.21.*", "peft"),
    "jumanji": ("jumanji==1.1.2", "dm-haiku", "optax", "rlax", "omegaconf", "tensorboardX"),
    **{name: ("-e", str(ROOT), f"jax=={name.removeprefix('jax')}.*") for name in JAXES},
}


def python_of(library: str) -> Path:
    """An interpreter that has the library. A peer is installed into `.venv-NAME` the first time."""
    if library == "jaxseq":
        return Path(sys.executable)
    folder = ROOT / f".venv-{library}"
    python, ready = folder / "bin" / "python", folder / "installed"
    if not ready.exists():
        venv.create(folder, with_pip=True)
        command = [str(python), "-m", "pip", "install", "-q", *PACKAGES[library]]
        subprocess.run(command, check=True, stdout=sys.stderr)
        ready.touch()
    return python


class Worker:
    """One of a library's jobs, on the CPU and with nothing compiled. See `rules.serve`."""

    def __init__(self, library: str, *job: object, **variables: str) -> None:
        module = f"benchmarks.peers.{library}_worker"
        command = [str(python_of(library)), "-m", module, json.dumps(job)]
        env = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_ENABLE_COMPILATION_CACHE": "false"}
        self.process = subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, text=True, cwd=ROOT, env=env | variables
        )
        self.facts = self._answer()

    def _answer(self) -> Any:
        if not (line := self.process.stdout and self.process.stdout.readline()):
            raise SystemExit(f"{self.process.args!r} stopped; its error is above")
        return json.loads(line)

    def rate(self, task: str, seconds: float) -> float:
        """Instances a second, over at least this long."""
        print(task, seconds, file=self.process.stdin, flush=True)
        return self._answer()

    def finish(self) -> dict[str, Any]:
        """Ends the process, and gives its facts with its memory."""
        return self.facts | {"peak_mib": int(self.process.communicate()[0])}


def in_turns(turns: Mapping[Any, Callable[[], float]], rounds: int) -> dict[Any, list[float]]:
    """Each one's figure in every round. A slow spell of the machine thus hits them all."""
    found = [{name: turn() for name, turn in turns.items()} for _ in range(rounds)]
    return {name: [figures[name] for figures in found] for name in turns}
