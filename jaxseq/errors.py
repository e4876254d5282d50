"""The one error that bad input raises."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A file, folder, flag or config key that cannot be used.

    The message is one line that names the input and the cause. The command line prints it and
    exits with status 2.
    """


def nearest(name: str, known: Iterable[str]) -> str:
    """Returns the known name most like `name`, to suggest in a message."""
    return difflib.get_close_matches(name, list(known), n=1, cutoff=0.0)[0]
