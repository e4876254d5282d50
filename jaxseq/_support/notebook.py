"""Progress in a notebook: plain text that needs no widgets, and is saved with the cell."""

import sys
from typing import Any


def in_notebook() -> bool:
    """Whether this process is the kernel of Jupyter, Colab or the like. It imports nothing."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and getattr(ipython.get_ipython(), "kernel", None) is not None


class LiveLine:
    """One line of a cell's output, which appears at the first `show` and is then rewritten."""

    def __init__(self) -> None:
        self._handle: Any = None

    def show(self, text: str) -> None:
        """Replaces the line."""
        content = {"text/plain": text}
        if self._handle is None:
            display = sys.modules["IPython"].display.display
            self._handle = display(content, raw=True, display_id=True)
        else:
            self._handle.update(content, raw=True)
