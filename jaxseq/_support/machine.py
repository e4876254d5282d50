"""This machine's cores, versions and cache, and how an entry point sets JAX up for them."""

import contextlib
import glob
import importlib.metadata
import os
import platform
import re
import warnings
from pathlib import Path
from typing import Any

import platformdirs

_DAMAGED_ENTRY = "Error reading persistent compilation cache entry for '([^']*)'"
_MAX_CPU_DEVICES = 8  # Beyond this, the presets' batches leave each device too little to do.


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
