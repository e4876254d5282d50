"""What protects a run from outside: a lock on its folder, and signals that wait for a save."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

import filelock

from jaxseq._support.errors import InputError
from jaxseq._support.hosts import gather, is_first_host


@contextlib.contextmanager
def exclusive(workdir: Path) -> Iterator[None]:
    """Refuses a folder that another run is using. It may be nested.

    The lock is the operating system's, so it ends with the process, however that ends. A folder
    that was made for it and is still empty is removed.
    """
    lock = filelock.FileLock(workdir.resolve() / ".lock", timeout=0, is_singleton=True)
    made = [folder for folder in (workdir, *workdir.parents) if not folder.exists()]
    refusal = None
    with contextlib.ExitStack() as held:
        if is_first_host():
            try:
                workdir.mkdir(parents=True, exist_ok=True)
                held.callback(_remove_if_empty, made)
                held.enter_context(lock)
                if lock.lock_counter == 1:
                    held.callback(Path(lock.lock_file).unlink, missing_ok=True)
            except filelock.Timeout:
                refusal = "another run is using this folder; stop it, or choose another --workdir"
            except OSError as error:
                refusal = (error.strerror or str(error)).lower()
        if gather(refusal is not None).any():
            raise InputError(f"{workdir}: {refusal or 'the first host cannot use this folder'}")
        yield


def _remove_if_empty(folders: list[Path]) -> None:
    with contextlib.suppress(OSError):
        for folder in folders:
            folder.rmdir()


@contextlib.contextmanager
def deferred_signals(enabled: bool) -> Iterator[list[int]]:
    """Yields a list, to which SIGTERM and Ctrl-C add their numbers in place of their usual effect.

    A second Ctrl-C is not deferred. Nor is any signal outside the main thread.
    """
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    with contextlib.ExitStack() as handlers:
        if enabled and threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                before = signal.signal(number, note)
                handlers.callback(signal.signal, number, before or signal.SIG_DFL)
        yield received
