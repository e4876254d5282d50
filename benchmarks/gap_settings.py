"""The rules of `time_to_gap.py`, for both libraries. It needs only NumPy."""

import json
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

SIZE = 20
WARMUP_STEPS = 10


class Settings(NamedTuple):
    """What is tuned."""

    optimizer: str
    learning_rate: float
    batch_size: int
    samples: int


def arguments() -> tuple[Settings, int, float]:
    """The settings, the seed and the seconds allowed, as the driver gives them."""
    settings, seed, limit = json.loads(sys.argv[1])
    return Settings(*settings), seed, limit


def clock() -> float:
    """Seconds. Tuning, at seed 0, counts processor time, so that it can share the machine."""
    return time.perf_counter() if arguments()[1] else time.process_time()


def cities(seed: int) -> np.ndarray:
    """Instances [500, SIZE, 2] that neither library trains on. Tuning, at seed 0, has its own."""
    return np.random.default_rng([20, seed]).random((500, SIZE, 2), np.float32)


def run_out(
    step: Callable[[float], None], greedy_length: Callable[[], float], setup: float
) -> None:
    """Trains to the limit and prints the result. `step` gets a rate that falls to 0 by then."""
    settings, _, limit = arguments()
    end, steps = clock() + limit - setup, 0
    while (left := end - clock()) > 0:
        steps += 1
        step(settings.learning_rate * min(1, steps / WARMUP_STEPS) * left / (limit - setup))
    found = {"length": round(greedy_length(), 4), "seconds": limit, "steps": steps}
    print(json.dumps(found | {"setup_seconds": round(setup, 1)}))
