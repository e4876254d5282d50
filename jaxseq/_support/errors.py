"""The one error that bad input raises, and what a signal raises."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """A file, folder, flag or config key that cannot be used.

    The message is one line that names the input and the cause. The command line prints it and
    exits with status 2.

    Attributes:
        cause: the input, and what is wrong with it.
        advice: what the user can do about it, or "". In the message it follows a semicolon.
        option: the option that the advice is about, such as "columns", or "".
    """

    def __init__(self, cause: str = "", advice: str = "", option: str = "") -> None:
        super().__init__(f"{cause}; {advice}" if advice else cause)
        self.cause, self.advice, self.option = cause, advice, option


class Unsolved(RuntimeError):
    """A command's search found no feasible answer, or its check failed. It exits with 1."""


class Stopped(KeyboardInterrupt):
    """A signal has stopped a run, which has saved its state."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def import_extra(module: str, extra: str, user: str) -> ModuleType:
    """Imports an optional dependency, or says which extra `user` needs."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(f"{user} needs an extra: pip install 'jaxseq[{extra}]'") from None


def nearest(name: str, known: Iterable[str]) -> str:
    """Returns the known name most like `name`, to suggest in a message."""
    return difflib.get_close_matches(name, list(known), n=1, cutoff=0.0)[0]
