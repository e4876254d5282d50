"""What both libraries train in `attention_rate.py`: each paper's network and batch."""

from typing import NamedTuple


class Method(NamedTuple):
    """Both have a width of 128, 8 heads, feed-forward layers of 512, and logits clipped at 10."""

    layers: int
    normalisation: str
    graph_context: bool
    batch: int


METHODS = {"rollout": Method(3, "batch", True, 512), "pomo": Method(6, "instance", False, 64)}
LEARNING_RATE = 1e-4
