"""Progress on standard error: a bar in a terminal or notebook, and plain lines in a log file."""

import contextlib
import datetime
import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import IO, Any, cast

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from jaxseq._support.notebook import LiveLine, in_notebook

_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_FRAMES = 15, 0.5
_BAR_WIDTH = 20

Report = Callable[[int, float, str], None]


@contextlib.contextmanager
def progress_bar(start: int, steps: int, show: bool) -> Iterator[Report]:
    """Yields a function to call with the step reached, steps a second, and a word on the score."""
    if show and in_notebook():
        yield _notebook_bar(start, steps)
        return
    console = Console(file=cast(IO[str], _Unfailing(sys.stderr)), quiet=not show)
    live = show and console.is_terminal
    description = TextColumn("{task.description}", markup=False)
    columns = BarColumn(_BAR_WIDTH), MofNCompleteColumn(), description
    bar = Progress(*columns, console=console, disable=not live, refresh_per_second=2)
    task = bar.add_task("compiling", total=steps, completed=start)
    printed = -math.inf

    def report(step: int, rate: float, status: str) -> None:
        nonlocal printed
        text = _pace(steps - step, rate, status)
        bar.update(task, completed=step, description=text)
        if not live and (step == steps or time.monotonic() - printed > _SECONDS_BETWEEN_LINES):
            console.out(f"step {step}/{steps}  {text}", highlight=False)
            printed = time.monotonic()

    with bar if live else contextlib.nullcontext():
        yield report


class _Unfailing:
    """A stream for progress. If its terminal or pipe has closed, the run must still go on."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._stream.write(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._stream.flush()


def _notebook_bar(start: int, steps: int) -> Report:
    """Rich's own bar needs ipywidgets there, and leaves nothing that a web page can show."""
    line, drawn = LiveLine(), -math.inf

    def draw(step: int, text: str) -> None:
        line.show(f"{'█' * (_BAR_WIDTH * step // steps):░<{_BAR_WIDTH}} {step}/{steps}  {text}")

    def report(step: int, rate: float, status: str) -> None:
        nonlocal drawn
        if step == steps or time.monotonic() - drawn > _SECONDS_BETWEEN_FRAMES:
            draw(step, _pace(steps - step, rate, status))
            drawn = time.monotonic()

    draw(start, "compiling")
    return report


def _pace(steps_left: int, rate: float, status: str) -> str:
    left = datetime.timedelta(seconds=round(steps_left / rate))
    return f"{rate:.1f} steps/s  {left} left  {status}"
