"""Several processes that train one model, through `jax.distributed`. The first one writes."""

import os
import re
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from jaxseq._support.errors import InputError
from jaxseq._support.machine import forgo_own_cache
from jaxseq.types import PyTree

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_MOST_GATHERED = 2**24  # Numbers that a device holds while the hosts share an array.


def join(coordinator: str | None, hosts: int | None, index: int | None, pod: bool = False) -> None:
    """Joins the other processes: as the arguments say, or else if the environment names several.

    This sets global flags, so only an entry point may call it, before JAX has run anything.
    """
    given = [value is not None for value in (coordinator, hosts, index)]
    if any(given) and not all(given):
        raise InputError("--coordinator, --hosts and --host-index must be given together")
    if coordinator is None or hosts is None or index is None:
        _join_by_detection(pod)
    else:
        _join_at(coordinator, hosts, index)


def _join_at(coordinator: str, hosts: int, index: int) -> None:
    name, _, port = coordinator.rpartition(":")
    if not (name and port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"--coordinator must be HOST:PORT, not {coordinator!r}")
    if not 0 <= index < hosts:
        raise InputError(f"--host-index must be 0 or more and below --hosts, {hosts}, not {index}")
    _leave_sigterm_to_fit()
    forgo_own_cache()
    jax.distributed.initialize(
        coordinator,
        hosts,
        index,
        cluster_detection_method="deactivate",
        coordinator_bind_address=coordinator if name in _LOOPBACK else None,
    )


def _join_by_detection(pod: bool) -> None:
    """On any TPU, JAX's detection asks the cloud's metadata server, and fails where there is none.

    So a host starts alone unless it is known to have company.
    """
    if jax.distributed.is_initialized():
        forgo_own_cache()
    elif pod or _launched_in_a_group():
        _leave_sigterm_to_fit()
        forgo_own_cache()
        try:
            jax.distributed.initialize(**_own_gpus())
        except (ValueError, RuntimeError, OSError) as error:
            cause = str(error).partition("\n")[0][:200]
            raise InputError(
                f"the other hosts were not found: {cause}; "
                "name them with --coordinator, --hosts and --host-index"
            ) from error
    elif (count := jax.process_count()) > 1:  # The TPU's own runtime has found them.
        raise InputError(f"this host is one of {count} in a pod; start every one with --pod")


def _launched_in_a_group() -> bool:
    """Whether `srun` started several tasks, or a TPU's variables list several workers or slices."""
    variable = os.environ.get
    if "SLURM_STEP_NODELIST" in os.environ:
        return variable("SLURM_STEP_NUM_TASKS", variable("SLURM_NTASKS", "1")) != "1"
    workers = variable("TPU_PROCESS_ADDRESSES", variable("TPU_WORKER_HOSTNAMES", ""))
    several = "," in workers or variable("MEGASCALE_NUM_SLICES", "1") not in ("", "1")
    return several and "tpu" in (variable("JAX_PLATFORMS") or "tpu")


def _own_gpus() -> dict[str, Any]:
    """This SLURM task's share of its node's GPUs, as an argument of `initialize`.

    By itself JAX gives each task one GPU, numbered like the task. That leaves the others idle, and
    is no GPU at all where SLURM shows each task only its own.
    """
    variable = os.environ.get
    if "SLURM_STEP_NODELIST" not in os.environ or variable("JAX_LOCAL_DEVICE_IDS"):
        return {}
    visible = variable("CUDA_VISIBLE_DEVICES") or variable("ROCR_VISIBLE_DEVICES")
    gpus = list(range(len(visible.split(",")) if visible else 0))
    tasks = _tasks_on_this_node()
    if tasks == 1 or variable("SLURM_GPUS_PER_TASK") or 0 < len(gpus) < tasks:
        return {"local_device_ids": gpus}  # Like the whole list, an empty one means all.
    share, task = len(gpus) // tasks, int(variable("SLURM_LOCALID", 0))
    return {"local_device_ids": gpus[task * share : (task + 1) * share]} if gpus else {}


def _tasks_on_this_node() -> int:
    variable = os.environ.get
    # "2(x3),1" is two tasks on each of three nodes, and then one on a fourth.
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", variable("SLURM_STEP_TASKS_PER_NODE", ""))
    if counts := [int(tasks) for tasks, nodes in groups for _ in range(int(nodes or 1))]:
        return counts[int(variable("SLURM_NODEID", 0))]
    return max(1, int(variable("SLURM_NTASKS", 1)) // int(variable("SLURM_STEP_NUM_NODES", 1)))


def _leave_sigterm_to_fit() -> None:
    jax.config.update("jax_enable_preemption_service", False)


def is_first_host() -> bool:
    """Whether this process is the one that writes a run's files."""
    return jax.process_index() == 0


def gather(*numbers: int) -> np.ndarray:
    """Every host's numbers, [hosts, numbers]. It returns once all hosts have called it."""
    return _gathered(np.array(numbers, np.int32))


def gather_arrays(own: np.ndarray) -> list[np.ndarray]:
    """Like `gather`, for an array of int32 [n] whose length differs between hosts."""
    sizes, step = gather(len(own))[:, 0], _MOST_GATHERED // jax.process_count()
    padded = np.pad(own, (0, sizes.max() + 1 - len(own)))
    whole = np.hstack([_gathered(padded[i : i + step]) for i in range(0, len(padded), step)])
    return [row[:size] for row, size in zip(whole, sizes, strict=True)]


def _gathered(own: np.ndarray) -> np.ndarray:
    if jax.process_count() == 1:
        return own[None]
    with jax.set_mesh(None):
        return multihost_utils.process_allgather(own[None], tiled=True)


def wait_for_all() -> None:
    """Returns once all hosts have called it, so that each can read what the first has written."""
    gather(0)


def own_copy(tree: PyTree) -> PyTree:
    """Arrays that every device holds whole, as arrays of this host alone."""
    if jax.process_count() == 1:
        return tree

    def uncommitted(x: jax.Array) -> jax.Array:
        if not jax.dtypes.issubdtype(x.dtype, jax.dtypes.prng_key):
            return jax.device_put(np.asarray(x))
        data = uncommitted(jax.random.key_data(x))
        return jax.random.wrap_key_data(data, impl=jax.random.key_impl(x))

    with jax.set_mesh(None):
        return jax.tree.map(lambda x: uncommitted(x.addressable_data(0)), tree)
