"""The rules of `time_to_length.py` and `time_to_gap.py`, for both racers. It needs only NumPy."""

import json
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

SIZE, TARGET = 20, 4.2
WARMUP_STEPS = 10
_TOURS_BETWEEN_CHECKS = 1024


class Settings(NamedTuple):
    """With one sample the baseline is a moving average; with more, those of the same instance."""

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
    """Instances [500, SIZE, 2] that no racer trains on. Tuning, at seed 0, has its own."""
    return np.random.default_rng([20, seed]).random((500, SIZE, 2), np.float32)


def run(train: Callable[[int], None], greedy_length: Callable[[], float], setup: float) -> None:
    """Trains until the target or the limit, and prints the result. Checks are not on the clock.

    Args:
        train: takes so many steps, and waits for them.
        greedy_length: the mean on `cities`.
        setup: the seconds already spent, on building the network and on compilation.
    """
    settings, _, limit = arguments()
    tours = settings.batch_size * settings.samples
    stride, steps, seconds, length = _TOURS_BETWEEN_CHECKS // tours, 0, setup, np.inf
    while length > TARGET and seconds < limit:
        began = clock()
        train(stride)
        steps, seconds = steps + stride, seconds + clock() - began
        length = greedy_length()
    times = {"seconds": round(seconds, 1), "setup_seconds": round(setup, 1)}
    print(json.dumps({"length": round(length, 4), "tours": steps * tours, **times}))


def run_out(
    step: Callable[[float], None], greedy_length: Callable[[], float], setup: float
) -> None:
    """As `run`, but always to the limit. `step` gets a learning rate that falls to 0 by then."""
    settings, _, limit = arguments()
    end, steps = clock() + limit - setup, 0
    while (left := end - clock()) > 0:
        steps += 1
        step(settings.learning_rate * min(1, steps / WARMUP_STEPS) * left / (limit - setup))
    found = {"length": round(greedy_length(), 4), "seconds": limit, "steps": steps}
    print(json.dumps(found | {"setup_seconds": round(setup, 1)}))
