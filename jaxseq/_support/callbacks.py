"""Exceptions in a user's Python function that a compiled program calls.

If one device raised, the others would wait for it until XLA aborts the process. So the function's
caller reports the exception and returns a stand-in, and the host raises once the program is over.
"""

import contextlib
import traceback
from collections.abc import Iterator
from pathlib import Path

from jaxseq._support.errors import InputError
from jaxseq._support.hosts import gather


class CallbackError(InputError):
    """Names the line that raised. Its `__cause__` is that exception."""


# XLA calls back from threads of its own, which no context variable reaches.
_watchers: dict[object, list[CallbackError]] = {}


def report_failure(role: str, error: Exception) -> None:
    """Passes an exception to `raising_failures`; outside of that, raises it."""
    if not _watchers:
        raise error
    frames, package = traceback.extract_tb(error.__traceback__), Path(__file__).parents[1]
    frame = next((x for x in frames if package not in Path(x.filename).parents), frames[-1])
    cause = str(error).strip().partition("\n")[0]
    where = f"{frame.filename}, line {frame.lineno}"
    failure = CallbackError(f"{where}: {role} raised {type(error).__name__}: {cause}")
    failure.__cause__ = error
    for failures in list(_watchers.values()):
        failures.append(failure)


@contextlib.contextmanager
def raising_failures(all_hosts: bool = False) -> Iterator[None]:
    """Raises the first exception that was reported within. Wait for the program's results there.

    With `all_hosts`, every host must enter, and all raise if any has failed.
    """
    failures = _watchers[token := object()] = []
    try:
        yield
    finally:
        del _watchers[token]
    if gather(bool(failures)).any() if all_hosts else failures:
        raise failures[0] if failures else CallbackError("Python code raised on another host")
