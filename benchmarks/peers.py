"""The other libraries, and jaxseq on each supported jax, each in an environment of its own."""

import os
import subprocess
import sys
import venv
from pathlib import Path

_JAXES = ("0.10", "0.11", "0.12")
PACKAGES = {
    "rl4co": ("torch==2.13.0", "rl4co==0.7.0"),
    "jumanji": ("jumanji==1.1.2", "dm-haiku", "optax", "rlax", "omegaconf", "tensorboardX"),
    **{f"jax{x}": ("-e", str(Path(__file__).parents[1]), f"jax=={x}.*") for x in _JAXES},
}


def python_of(library: str) -> Path:
    """An interpreter that has the library. A peer is installed into `.venv-NAME` the first time."""
    if library == "jaxseq":
        return Path(sys.executable)
    folder = Path(f".venv-{library}")
    python, ready = folder / "bin" / "python", folder / "installed"
    if not ready.exists():
        venv.create(folder, with_pip=True)
        command = [str(python), "-m", "pip", "install", "-q", *PACKAGES[library]]
        subprocess.run(command, check=True, stdout=sys.stderr)
        ready.touch()
    return python


def cold_cpu() -> dict[str, str]:
    """The variables of a process that runs on the CPU, and finds nothing compiled."""
    return os.environ | {"JAX_PLATFORMS": "cpu", "JAX_ENABLE_COMPILATION_CACHE": "false"}
