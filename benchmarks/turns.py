"""The settings and the clock that the benchmarks share. It needs only the standard library."""

import importlib.metadata
import json
import resource
import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

BATCH = 128
WIDTH = 128
LOGIT_CLIP = 10.0
AVERAGE_DECAY = 0.8
LEARNING_RATE = 1e-3
SAMPLED_BATCHES = 10  # Of one instance, in one call.


def serve(
    tasks: dict[str, Callable[[], int]],
    packages: Sequence[str],
    facts: dict[str, Any],
    batch: int = BATCH,
) -> None:
    """Answers each line of standard input with a line of JSON.

    Args:
        tasks: each does some work, waits for it to end, and returns how many batches that was.
        packages: whose versions to report.
        facts: anything else to report after the warm-up.
        batch: the instances in one.
    """
    for line in sys.stdin:
        match line.split():
            case ["warm_up"]:
                for task in tasks.values():
                    task()
                versions = {name: importlib.metadata.version(name) for name in packages}
                answer = {"versions": versions, "tasks": list(tasks), **facts}
            case ["memory"]:
                answer = {"peak_mib": peak_bytes() >> 20}
            case [name, seconds]:
                began, batches = time.perf_counter(), 0
                while not batches or time.perf_counter() - began < float(seconds):
                    batches += tasks[name]()
                answer = {"rate": round(batches * batch / (time.perf_counter() - began), 1)}
        print(json.dumps(answer), flush=True)


def milliseconds(
    tasks: Mapping[str, Callable[[], object]], wait: Callable, rounds: int, seconds: float
) -> dict[str, float]:
    """Each task's median time. They take turns of at least `seconds`, after a round of warm-up."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(1 + rounds):
        for name, task in tasks.items():
            began, calls = time.perf_counter(), 0
            while not calls or time.perf_counter() - began < seconds:
                wait(task())
                calls += 1
            times[name].append(1000 * (time.perf_counter() - began) / calls)
    return {name: round(statistics.median(values[1:]), 3) for name, values in times.items()}


def peak_bytes() -> int:
    """The most memory that this process has had resident."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak << 10
