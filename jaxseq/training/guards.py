"""What protects a run from outside: a lock on its folder, and signals that wait for a save."""

import contextlib
import errno
import logging
import os
import secrets
import select
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import filelock

from jaxseq._support.errors import InputError
from jaxseq._support.hosts import gather, is_first_host
from jaxseq._support.paths import local_path, make_folder, writing_to

_SECONDS_TO_APPEAR = 10  # A network's file system may show a new file late.
_HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none.
_log = logging.getLogger(__name__)


@contextlib.contextmanager
def exclusive(workdir: Path) -> Iterator[None]:
    """Refuses a folder that another run is using, or that the hosts do not share. It may be nested.

    The lock is the operating system's, so it ends with the process, however that ends. A folder
    that was made for it and is still empty is removed.
    """
    workdir, refusal = local_path(workdir), None
    with contextlib.ExitStack() as held:
        if is_first_host():
            try:
                with writing_to(workdir):
                    made = [path for path in (workdir, *workdir.parents) if not path.exists()]
                held.callback(_remove_if_empty, made)
                make_folder(workdir)
                with writing_to(workdir):
                    _lock(workdir, held)
            except (InputError, OSError) as error:
                refusal = error
        refusals = gather(refusal is not None)
        if refusals.any():
            raise refusal or InputError(f"{workdir}: the first host cannot use this folder")
        if len(refusals) > 1:
            _check_shared(workdir)
        yield


def _lock(workdir: Path, held: contextlib.ExitStack) -> None:
    path = workdir.resolve() / ".lock"
    lock = filelock.FileLock(path, timeout=0, is_singleton=True, fallback_to_soft=False)
    try:
        held.enter_context(lock)
    except filelock.Timeout:
        raise InputError(
            f"{workdir}: another run is using this folder; stop it, or choose another --workdir"
        ) from None
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP):
            raise
        _log.warning("%s: this file system has no locks, so start no second run here", workdir)
    if lock.lock_counter <= 1:
        held.callback(path.unlink, missing_ok=True)


def _check_shared(workdir: Path) -> None:
    """Every host must see a file that the first has just made, under a name that is new."""
    with contextlib.ExitStack() as made:
        probe = workdir / f".shared.{gather(secrets.randbits(31))[0, 0]:08x}.partial"
        if is_first_host():
            probe.touch()
            made.callback(probe.unlink)
        gather(0)
        deadline = time.monotonic() + _SECONDS_TO_APPEAR
        # Listing the folder refreshes what a network's file system remembers of it.
        while not (seen := probe in workdir.glob(".*")) and time.monotonic() < deadline:
            time.sleep(0.1)
        apart = [host for host, (sees,) in enumerate(gather(seen)) if not sees]
    if apart:
        raise InputError(
            f"{workdir}: host {apart[0]} does not see the first host's folder; "
            "choose a --workdir on a file system that all hosts share"
        )


def _remove_if_empty(folders: list[Path]) -> None:
    with contextlib.suppress(OSError):
        for folder in folders:
            folder.rmdir()


@contextlib.contextmanager
def deferred_signals(enabled: bool) -> Iterator[list[int]]:
    """Yields a list, to which SIGTERM, SIGHUP and Ctrl-C add their numbers, and do nothing else.

    A second Ctrl-C is not deferred, nor is any signal outside the main thread. SIGHUP stays
    ignored where it was, as under `nohup`.
    """
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)
        if number == _HANG_UP:
            _silence_closed_outputs()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN:
        numbers.append(_HANG_UP)
    with contextlib.ExitStack() as handlers:
        if enabled and threading.current_thread() is threading.main_thread():
            for number in numbers:
                before = signal.signal(number, note)
                handlers.callback(signal.signal, number, before or signal.SIG_DFL)
        yield received


def _silence_closed_outputs() -> None:
    """Writing to a terminal that is gone raises an error, which would come before the save."""
    outputs = select.poll()
    for descriptor in (1, 2):
        outputs.register(descriptor, select.POLLOUT)
    with Path(os.devnull).open("wb") as nowhere:
        for descriptor, events in outputs.poll(0):
            if events & (select.POLLHUP | select.POLLERR):
                os.dup2(nowhere.fileno(), descriptor)
