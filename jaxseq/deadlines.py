"""Work that improves its result as it goes, and that a clock or Ctrl-C may stop."""

import sys
import threading
import time
from collections.abc import Callable, Iterator

_THREAD_NAME = "jaxseq-search"
_POLL_SECONDS = 0.05


def run_until(work: Iterator[None], deadline: float, report: Callable[[], str]) -> None:
    """Runs a generator until it ends, `time.monotonic()` passes `deadline`, or Ctrl-C.

    Neither compilation nor a compiled program can be interrupted, so the work has a thread of its
    own. If stopped, that thread is left to reach its next `yield`, and nobody waits for it.

    Args:
        work: keeps its results where the caller will find them, and yields often.
        deadline: may be infinite.
        report: words the progress, for a line on standard error every ten seconds.
    """
    stop, done = threading.Event(), threading.Event()
    failures: list[Exception] = []

    def consume() -> None:
        try:
            for _ in work:
                if stop.is_set():
                    break
        except Exception as error:
            failures.append(error)
        finally:
            done.set()

    reported = time.monotonic()
    try:
        if reported < deadline:
            threading.Thread(target=consume, name=_THREAD_NAME).start()
        while (now := time.monotonic()) < deadline:
            if done.wait(min(_POLL_SECONDS, deadline - now)):
                break
            if now - reported > 10:
                print(report(), file=sys.stderr)
                reported = now
    except KeyboardInterrupt:
        print("interrupted: this is the best so far", file=sys.stderr)
    finally:
        stop.set()
    if failures:
        raise failures[0]


def work_is_left_running() -> bool:
    """Whether `run_until` left a thread behind, which Python would wait for at exit."""
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())
