"""Keeps a command's answer from being lost to a signal, or to a file that cannot be written."""

import contextlib
import io
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from jaxseq._support.errors import InputError
from jaxseq.files.writing import PICTURE_SUFFIXES, check_output
from jaxseq.solver.driver import Clock
from jaxseq.tasks.task import Task
from jaxseq.training.guards import deferred_signals


@contextlib.contextmanager
def stoppable_clock() -> Iterator[Clock]:
    """A clock that Ctrl-C, SIGTERM and SIGHUP set to infinity, from its first reading on."""
    with contextlib.ExitStack() as stack:
        armed: list[list[int]] = []

        def clock() -> float:
            if not armed:
                armed.append(stack.enter_context(deferred_signals(True)))
            return math.inf if armed[0] else time.monotonic()

        yield clock


def check_plot(path: Path | None, inputs: Sequence[Path], task: Task) -> None:
    """Refuses a picture that could not be written, or that the task cannot draw."""
    if path:
        check_output(path, PICTURE_SUFFIXES, inputs)
        if not task.draws:
            raise InputError(f"--plot cannot go with {task.name}, which has no method draw")


def deliver(text: str, writers: Sequence[Callable[[], object]]) -> None:
    """Prints the text and writes each file. If one fails, the others are still tried."""

    def show() -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # The terminal may lack a name's letters.
            sys.stdout.reconfigure(errors="backslashreplace")
        print(text, flush=True)

    failures = []
    for step in (show, *writers):
        try:
            step()
        except (OSError, InputError) as error:
            failures.append(error)
    if failures:
        raise failures[-1]
