"""Keeps a command's answer from being lost to a signal, or to a file that cannot be written."""

import contextlib
import functools
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from jaxseq._support.errors import InputError
from jaxseq.files.writing import PICTURE_SUFFIXES, check_output
from jaxseq.tasks.task import Task
from jaxseq.training.guards import deferred_signals


@contextlib.contextmanager
def stop_signals() -> Iterator[Callable[[], bool]]:
    """Whether Ctrl-C, SIGTERM or SIGHUP has come. Until that is first asked, they stop at once."""
    with contextlib.ExitStack() as stack:
        received = functools.cache(lambda: stack.enter_context(deferred_signals(True)))
        yield lambda: bool(received())


def check_plot(path: Path | None, inputs: Sequence[Path], task: Task) -> None:
    """Refuses a picture that could not be written, or that the task cannot draw."""
    if path:
        check_output(path, PICTURE_SUFFIXES, inputs)
        if not task.draw:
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
