"""Rows of metrics as TensorBoard's event files."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from jaxseq._support.errors import import_extra
from jaxseq._support.paths import local_path
from jaxseq.training.log import Row


@contextlib.contextmanager
def tensorboard_logger(folder: str | Path) -> Iterator[Callable[[Row], None]]:
    """Yields an `on_metrics` for `fit`. It needs the extra `tensorboard`.

    A resumed run's rows replace those that TensorBoard holds from the same step on.
    """
    folder = local_path(folder)
    library = import_extra("tensorboardX", "tensorboard", "TensorBoard output")
    writers: list = []  # One, once the first row has told where the run resumes.

    def log(row: Row) -> None:
        if not writers:
            writers.append(library.SummaryWriter(str(folder), purge_step=row["step"], flush_secs=5))
        for name, value in row.items():
            if isinstance(value, list):
                for member, own in enumerate(value):
                    writers[0].add_scalar(f"{name}/{member}", own, row["step"])
            elif name != "step":
                writers[0].add_scalar(name, value, row["step"])

    try:
        yield log
    finally:
        for writer in writers:
            writer.close()
