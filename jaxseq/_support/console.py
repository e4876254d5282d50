"""What the `jaxseq` command and the experiment scripts share as programs."""

import argparse
import contextlib
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import NoReturn

from jaxseq._support.errors import InputError, Stopped, Unsolved


class Parser(argparse.ArgumentParser):
    """Reports a usage error as one line, like any other bad input."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def exit_status(command: Callable[[], object]) -> int:
    """Runs a command, and turns the failures that a user can cause into one line and a status."""
    try:
        with _showing_the_log():
            command()
    except InputError as error:
        return _fail(str(error), 2)
    except FloatingPointError as error:
        return _fail(f"training diverged: {error}; try a lower learning_rate in a new --workdir", 1)
    except BrokenPipeError:
        return 1  # The reader, such as `head`, has seen enough.
    except (OSError, Unsolved) as error:
        return _fail(str(error), 1)
    except Stopped as stop:
        print(stop, file=sys.stderr)
        return 128 + stop.signal_number
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return 0


@contextlib.contextmanager
def _showing_the_log() -> Iterator[None]:
    """The library's progress and remarks go to standard error, as plain lines."""
    log, handler = logging.getLogger("jaxseq"), logging.StreamHandler(sys.stderr)
    before = log.level, log.propagate, log.handlers
    log.setLevel(logging.INFO)
    log.propagate, log.handlers = False, [handler]
    try:
        yield
    finally:
        log.setLevel(before[0])
        log.propagate, log.handlers = before[1:]


def _fail(message: str, status: int) -> int:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    return status


@contextlib.contextmanager
def sudden_stops() -> Iterator[None]:
    """For imports, during which Ctrl-C ends the process at once.

    There is nothing to save yet, and a library that is interrupted may raise any error at all.
    """

    def stop(*_: object) -> None:
        os._exit(_fail("interrupted", 130))

    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    with contextlib.ExitStack() as restore:
        if usual and threading.current_thread() is threading.main_thread():
            restore.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, stop))
        yield
