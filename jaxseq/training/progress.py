"""Progress on standard error: a bar in a terminal or notebook, and plain lines in a log file."""

import contextlib
import datetime
import math
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

_SECONDS_BETWEEN_LINES = 15


@contextlib.contextmanager
def progress_bar(start: int, steps: int, show: bool) -> Iterator[Callable[[int, float, str], None]]:
    """Yields a function to call with the step reached, steps a second, and a word on the score."""
    console = Console(stderr=True, quiet=not show)
    live = show and (console.is_terminal or console.is_jupyter)
    columns = BarColumn(20), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, disable=not live, refresh_per_second=2)
    task = bar.add_task("compiling", total=steps, completed=start)
    printed = -math.inf

    def report(step: int, rate: float, status: str) -> None:
        nonlocal printed
        left = datetime.timedelta(seconds=round((steps - step) / rate))
        text = f"{rate:.1f} steps/s  {left} left  {status}"
        bar.update(task, completed=step, description=text)
        if not live and (step == steps or time.monotonic() - printed > _SECONDS_BETWEEN_LINES):
            console.out(f"step {step}/{steps}  {text}", highlight=False)
            printed = time.monotonic()

    with bar if live else contextlib.nullcontext():
        yield report
