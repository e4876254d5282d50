"""What the `jaxseq` command and the experiment scripts share as programs."""

import argparse
import contextlib
import glob
import importlib.metadata
import logging
import os
import platform
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import platformdirs

from jaxseq._support.errors import InputError, Stopped, Unsolved

_DAMAGED_ENTRY = "Error reading persistent compilation cache entry for '([^']*)'"
_MAX_CPU_DEVICES = 8  # Beyond this, the presets' batches leave each device too little to do.


class Parser(argparse.ArgumentParser):
    """Reports a usage error as one line, like any other bad input."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def exit_status(command: Callable[[], object]) -> int:
    """Runs a command, and turns the failures that a user can cause into one line and a status."""
    try:
        with _showing_the_log():
            command()
    except InputError as error:
        return _fail(str(error), 2)
    except FloatingPointError as error:
        return _fail(f"training diverged: {error}; try a lower learning_rate in a new --workdir", 1)
    except BrokenPipeError:
        return 1  # The reader, such as `head`, has seen enough.
    except (OSError, Unsolved) as error:
        return _fail(str(error), 1)
    except Stopped as stop:
        print(stop, file=sys.stderr)
        return 128 + stop.signal_number
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return 0


@contextlib.contextmanager
def _showing_the_log() -> Iterator[None]:
    """The library's progress and remarks go to standard error, as plain lines."""
    log, handler = logging.getLogger("jaxseq"), logging.StreamHandler(sys.stderr)
    before = log.level, log.propagate, log.handlers
    log.setLevel(logging.INFO)
    log.propagate, log.handlers = False, [handler]
    try:
        yield
    finally:
        log.setLevel(before[0])
        log.propagate, log.handlers = before[1:]


def _fail(message: str, status: int) -> int:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    return status


@contextlib.contextmanager
def sudden_stops() -> Iterator[None]:
    """For imports, during which Ctrl-C ends the process at once.

    There is nothing to save yet, and a library that is interrupted may raise any error at all.
    """

    def stop(*_: object) -> None:
        os._exit(_fail("interrupted", 130))

    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    with contextlib.ExitStack() as restore:
        if usual and threading.current_thread() is threading.main_thread():
            restore.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, stop))
        yield


def set_up_jax() -> None:
    """All the global flags of an entry point."""
    use_all_cores()
    keep_compiled_programs()


def use_all_cores() -> None:
    """Gives each core a CPU device of its own, unless the user has chosen a number of devices.

    A recurrent network's operations are too small for XLA to spread over threads, so sharing the
    batch among devices is faster. This sets a global flag, so only an entry point may call it.
    """
    import jax

    chosen = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if chosen or jax.config.values["jax_num_cpu_devices"] > 0:
        return
    try:
        jax.config.update("jax_num_cpu_devices", min(usable_cores(), _MAX_CPU_DEVICES))
    except RuntimeError:
        return  # JAX has already started, and its devices are fixed.


def cache_folder() -> Path:
    """`$JAXSEQ_CACHE`, or else `jaxseq` in the user's cache folder."""
    return Path(os.environ.get("JAXSEQ_CACHE") or platformdirs.user_cache_dir("jaxseq"))


def keep_compiled_programs() -> None:
    """Turns on JAX's persistent cache, unless the user has one. Only an entry point may call it.

    A program suits only the processor that it was compiled on, so each host has its own folder.
    """
    import jax

    if not jax.config.values["jax_compilation_cache_dir"]:
        with contextlib.suppress(OSError, RuntimeError):  # There may be no home to write in.
            folder = cache_folder() / "programs" / platform.node()
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                jax.config.update("jax_compilation_cache_dir", str(folder))
                jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    show = warnings.showwarning

    def replace_damaged(message: Warning | str, *rest: Any) -> None:
        """JAX only warns, and names only the function. An entry that is missing, it writes."""
        if not (damaged := re.match(_DAMAGED_ENTRY, str(message))):
            return show(message, *rest)
        folder = Path(jax.config.values["jax_compilation_cache_dir"])
        with contextlib.suppress(OSError):
            for entry in folder.glob(f"{glob.escape(damaged[1])}-*-cache"):
                entry.unlink()
        return None

    warnings.filterwarnings("always", _DAMAGED_ENTRY)
    warnings.showwarning = replace_damaged  # type: ignore[assignment]


def forgo_own_cache() -> None:
    """Undoes `keep_compiled_programs`, for one of several hosts. A cache that the user chose stays.

    Only JAX's first process writes to a cache. On a second launch it alone would skip compiling,
    and the others would wait for its share of XLA's tuning of GPU kernels for ever.
    """
    import jax

    folder = jax.config.values["jax_compilation_cache_dir"]
    if folder and Path(folder).parts[-2:] == ("programs", platform.node()):
        jax.config.update("jax_compilation_cache_dir", None)


def installed_version(package: str) -> str:
    """Its version, or "not installed"."""
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def usable_cores() -> int:
    """The number of cores that this process may run on, within any container's quota."""
    import joblib  # It imports NumPy, which `--help` does without.

    return joblib.cpu_count()
