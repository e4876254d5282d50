"""An H100 for XLA's CUDA compiler, which needs no card, and a count of a program's launches.

It needs the packages jax-cuda13-pjrt and jax-cuda13-plugin at jax's version, and nvidia-cuda-nvcc.
"""

import functools
import re
from collections.abc import Mapping

import jax
import numpy as np
from jax.experimental import topologies
from jax.sharding import AxisType, Mesh

from jaxseq import InputError
from jaxseq._support.batching import AXIS

CARD = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
dnn_version_info { major: 9 }
gpu_device_info {
  cuda_compute_capability { major: 9 }
  core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
  device_memory_size: 84942979072 memory_bandwidth: 3352320000000 l2_cache_size: 52428800
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  registers_per_block_limit: 65536 registers_per_core_limit: 65536
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472
}
"""
# Tuning would need the card.
UNTUNED = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}
_LAUNCHED = ("fusion", "custom-call", "copy", "sort", "all-reduce", "all-reduce-start")


@functools.cache
def cards(count: int) -> Mesh:
    """A mesh that programs can be compiled for, and not run on."""
    jax.devices()  # JAX finds its plugins when it starts.
    try:
        found = topologies.get_topology_desc(
            "h100", "cuda", target_config=CARD, topology=f"1x1x{count}"
        )
    except (NotImplementedError, RuntimeError) as error:
        packages = "jax-cuda13-pjrt and jax-cuda13-plugin at jax's version, and nvidia-cuda-nvcc"
        raise InputError(f"there is no CUDA compiler: install {packages}") from error
    return Mesh(np.array(found.devices), (AXIS,), axis_types=(AxisType.Auto,))


def launches(hlo: str) -> int:
    """The fusions, library calls and copies of a compiled program's text.

    Those in a loop count once for each trip, or once if the compiler does not know how many there
    are. Of a conditional, the longest branch counts.
    """
    bodies = dict(re.findall(r"^(?:ENTRY )?%(\S+) \(.*?\n(.*?)^}", hlo, re.MULTILINE | re.DOTALL))
    return _launches(bodies, re.findall(r"^ENTRY %(\S+)", hlo, re.MULTILINE)[0])


def _launches(bodies: Mapping[str, str], name: str) -> int:
    total = 0
    for line in bodies[name].splitlines():
        operation = re.findall(r" ([a-z-]+)\(", line.partition(" = ")[2])[:1]
        listed = r"(?:body|condition|to_apply|calls|_computations?)=(\{[^}]*}|%[\w.-]+)"
        called = re.findall(r"%([\w.-]+)", " ".join(re.findall(listed, line)))
        if operation == ["while"]:
            trips = re.findall(r'"known_trip_count":\{"n":"(\d+)"', line)
            # A loop of known length never runs its condition.
            parts = re.findall(r"body=%([\w.-]+)", line) if trips else called
            total += int(trips[0] if trips else 1) * sum(_launches(bodies, x) for x in parts)
        elif operation in (["conditional"], ["call"], ["async-start"]):
            total += max(_launches(bodies, x) for x in called)
        else:
            total += operation[0] in _LAUNCHED if operation else 0
    return total


def measure(traced: jax.stages.Traced) -> dict[str, float]:
    """The launches and the memory on each card, of a program that was traced for `cards`."""
    compiled = traced.lower().compile(UNTUNED)
    memory = compiled.memory_analysis()
    parts = "argument", "output", "temp"
    size = sum(getattr(memory, f"{part}_size_in_bytes") for part in parts)
    return {"launches": launches(compiled.as_text() or ""), "gib": round(size / 2**30, 2)}
