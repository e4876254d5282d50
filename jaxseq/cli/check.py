"""`jaxseq check`."""

import argparse
import collections
import glob
import time

import jax
import numpy as np

from jaxseq._support.batching import batch_mesh, compiler_options, on_host, platform
from jaxseq._support.errors import InputError, Unsolved
from jaxseq.cli.checked_programs import HotPath, search_paths, training_paths
from jaxseq.types import Metrics

# Rounding can change a sampled action, and with it a whole episode.
TOLERANCE, _SECONDS = 0.05, 1.0
# The files that a driver makes, and the extra that JAX then needs.
_CARDS = {"/dev/nvidia[0-9]*": ("an NVIDIA GPU", "cuda"), "/dev/accel[0-9]*": ("a TPU", "tpu")}


def run(flags: argparse.Namespace) -> None:
    """Names the devices, and prints each path's rate and its difference from the CPU's figures."""
    paths = training_paths() | search_paths()
    if not (chosen := [name for name in paths if flags.only.lower() in name.lower()]):
        raise InputError(f"no path's name holds {flags.only!r}; they are {'; '.join(paths)}")
    kinds = collections.Counter(device.device_kind for device in jax.local_devices())
    print(f"jax {jax.__version__} on", ", ".join(f"{kind} ({n})" for kind, n in kinds.items()))
    faults = unused_cards() if platform() == "cpu" else []
    for name in chosen:
        rate, difference = measure(paths[name])
        agreement = f"differs from one CPU device by {difference:.3%}"
        print(f"{name:26} {rate:10,.0f} {paths[name].unit + '/s':12} {agreement}", flush=True)
        if not difference <= TOLERANCE:
            faults.append(f"{name} differs from the CPU by over {TOLERANCE:.0%}")
    if faults:
        raise Unsolved("; ".join(faults))


def unused_cards() -> list[str]:
    """Why JAX has only the CPU, for each kind of accelerator that this machine has."""
    chosen = jax.config.values["jax_platforms"]
    return [
        f"this machine has {card}, but JAX cannot use it: "
        + (f"JAX_PLATFORMS is {chosen}" if chosen else f"check its driver, and the extra '{extra}'")
        for pattern, (card, extra) in _CARDS.items()
        if glob.glob(pattern)  # noqa: PTH207
    ]


def measure(path: HotPath) -> tuple[float, float]:
    """The rate on all devices, and the figures' largest relative difference from a CPU's."""
    with on_host():
        if platform() != "cpu":
            raise InputError("there is no CPU to compare with: add cpu to JAX_PLATFORMS")
        arguments = jax.device_get(jax.jit(path.arguments)())
        expected = jax.jit(path.function, compiler_options=compiler_options())(*arguments)[0]
    with jax.set_mesh(batch_mesh()):
        program = jax.jit(path.function, compiler_options=compiler_options())
        arguments = jax.device_put(arguments, jax.P())
        found = jax.block_until_ready(program(*arguments))[0]
        calls, began = 0, time.perf_counter()
        while (seconds := time.perf_counter() - began) < _SECONDS or not calls:
            jax.block_until_ready(program(*arguments))
            calls += 1
    return calls * path.size / seconds, _difference(found, expected)


def _difference(found: Metrics, expected: Metrics) -> float:
    a, b = (np.array([x[name] for name in expected], float) for x in (found, expected))
    return float(np.max(np.abs(a - b) / np.maximum(np.abs(b), 1e-6)))
