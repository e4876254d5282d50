"""The training loop, and what it keeps on disk."""

from typing import TYPE_CHECKING

from jaxseq._support.lazy import on_first_use

if TYPE_CHECKING:
    from jaxseq.training.batches import (
        Batches,
        Buckets,
        bucketed_batches,
        generated_batches,
        resampled_batches,
        stacked_batches,
    )
    from jaxseq.training.loaders import host_batches
    from jaxseq.training.log import read_metrics
    from jaxseq.training.loop import fit
    from jaxseq.training.tensorboard import tensorboard_logger
    from jaxseq.training.validation import greedy_validation

__all__ = [
    "Batches",
    "Buckets",
    "bucketed_batches",
    "fit",
    "generated_batches",
    "greedy_validation",
    "host_batches",
    "read_metrics",
    "resampled_batches",
    "stacked_batches",
    "tensorboard_logger",
]

_HOMES = {
    "batches": (
        "Batches Buckets bucketed_batches generated_batches resampled_batches stacked_batches"
    ),
    "loaders": "host_batches",
    "log": "read_metrics",
    "loop": "fit",
    "tensorboard": "tensorboard_logger",
    "validation": "greedy_validation",
}
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
