"""Work that improves its result as it goes, and that a clock or Ctrl-C may stop."""

import sys
import threading
import time
from collections.abc import Callable, Iterator

from jaxseq._support.notebook import LiveLine, in_notebook

_THREAD_NAME = "jaxseq-search"
_POLL_SECONDS = 0.05
_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_FRAMES = 10, 0.5


def run_until(work: Iterator[None], deadline: float, report: Callable[[], str]) -> None:
    """Runs a generator until it ends, `time.monotonic()` passes `deadline`, or Ctrl-C.

    Neither compilation nor a compiled program can be interrupted, so the work has a thread of its
    own. If stopped, that thread is left to reach its next `yield`, and nobody waits for it.

    Args:
        work: keeps its results where the caller will find them, and yields often.
        deadline: may be infinite.
        report: words the progress, for a line on standard error every ten seconds, or in a
            notebook for one line that is kept up to date.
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

    line = LiveLine() if in_notebook() else None
    began = reported = time.monotonic()
    try:
        if reported < deadline:
            threading.Thread(target=consume, name=_THREAD_NAME).start()
        while (now := time.monotonic()) < deadline:
            if done.wait(min(_POLL_SECONDS, deadline - now)):
                break
            if line and now - reported > _SECONDS_BETWEEN_FRAMES:
                line.show(report())
                reported = now
            elif now - reported > _SECONDS_BETWEEN_LINES:
                print(report(), file=sys.stderr)
                reported = now
    except KeyboardInterrupt:
        print("interrupted: this is the best so far", file=sys.stderr)
    finally:
        stop.set()
    if failures:
        raise failures[0]
    if line and reported > began:
        line.show(report())


def work_is_left_running() -> bool:
    """Whether `run_until` left a thread behind, which Python would wait for at exit."""
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())
