"""Several processes that train one model, through `jax.distributed`. The first one writes."""

import importlib.util
import os
from pathlib import Path

import jax
import numpy as np
from jax.experimental import multihost_utils

from jaxseq._support.errors import InputError
from jaxseq.types import PyTree

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


def join(coordinator: str | None, hosts: int | None, index: int | None) -> None:
    """Joins the other processes: as the arguments say, or else under SLURM or on a TPU pod.

    This sets global flags, so only an entry point may call it, before JAX has run anything.
    """
    given = [value is not None for value in (coordinator, hosts, index)]
    if any(given) and not all(given):
        raise InputError("--coordinator, --hosts and --host-index must be given together")
    if coordinator is None or hosts is None or index is None:
        if _launched_in_a_group() and not jax.distributed.is_initialized():
            _leave_sigterm_to_fit()
            jax.distributed.initialize()
        return
    name, _, port = coordinator.rpartition(":")
    if not (name and port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"--coordinator must be HOST:PORT, not {coordinator!r}")
    if not 0 <= index < hosts:
        raise InputError(f"--host-index must be 0 or more and below --hosts, {hosts}, not {index}")
    _leave_sigterm_to_fit()
    jax.distributed.initialize(
        coordinator,
        hosts,
        index,
        cluster_detection_method="deactivate",
        coordinator_bind_address=coordinator if name in _LOOPBACK else None,
    )


def _launched_in_a_group() -> bool:
    """Whether `srun` started several tasks, or this is a TPU machine, which may be one of a pod."""
    if "SLURM_STEP_NODELIST" in os.environ:
        return os.environ.get("SLURM_STEP_NUM_TASKS", os.environ.get("SLURM_NTASKS", "1")) != "1"
    chips = [*Path("/dev").glob("accel[0-9]*"), *Path("/dev/vfio").glob("[0-9]*")]
    wanted = "tpu" in (os.environ.get("JAX_PLATFORMS") or "tpu")
    return bool(chips) and wanted and importlib.util.find_spec("libtpu") is not None


def _leave_sigterm_to_fit() -> None:
    jax.config.update("jax_enable_preemption_service", False)


def is_first_host() -> bool:
    """Whether this process is the one that writes a run's files."""
    return jax.process_index() == 0


def gather(*numbers: int) -> np.ndarray:
    """Every host's numbers, [hosts, numbers]. It returns once all hosts have called it."""
    own = np.array([numbers], np.int32)
    if jax.process_count() == 1:
        return own
    with jax.set_mesh(None):
        return multihost_utils.process_allgather(own, tiled=True)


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
