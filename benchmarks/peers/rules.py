"""What all workers keep to: the settings, the clocks and the protocol. It needs only NumPy."""

import importlib.metadata
import json
import resource
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

BATCH, WIDTH, LOGIT_CLIP, AVERAGE_DECAY = 128, 128, 10.0, 0.8
POINTER_RATE, ATTENTION_RATE = 1e-3, 1e-4
RACE_SIZE, WARMUP_STEPS = 20, 10
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SAMPLES, OUTPUT_TOKENS, RANK, KL_WEIGHT, ADAPTER_RATE = 8, 16, 8, 0.04, 1e-5
PROMPTS = (  # Of 40 tokens each.
    "The old harbour was quiet that morning, and the boats lay still on the grey water while the "
    "gulls walked along the wall. A woman came down the steps with a big red basket, and she",
    "When the last train had left the station, the guard locked the gate, put out the lamps one by "
    "one, and began the long cold walk home across the fields. On the way there he saw",
)


def spaces(output: str) -> float:
    """A reward that costs nothing."""
    return output.count(" ") / OUTPUT_TOKENS


class Method(NamedTuple):
    """A paper's Attention Model and batch. It has a width of 128, 8 heads and 512 hidden units."""

    layers: int
    normalisation: str
    graph_context: bool
    batch: int


METHODS = {"rollout": Method(3, "batch", True, 512), "pomo": Method(6, "instance", False, 64)}


class Job(NamedTuple):
    """What a worker offers. Each task does some work, waits for it, and counts its batches."""

    tasks: dict[str, Callable[[], int]]
    facts: dict[str, Any]
    batch: int = BATCH


class Race(NamedTuple):
    """One run of `time_to_gap`. The seed 0 is for tuning."""

    optimizer: str
    learning_rate: float
    batch_size: int
    samples: int
    seed: int = 0
    seconds: float = 20

    def clock(self) -> float:
        """Tuning counts processor time, so that it can share the machine."""
        return time.perf_counter() if self.seed else time.process_time()

    def cities(self) -> np.ndarray:
        """Instances [500, RACE_SIZE, 2] that neither library trains on."""
        return np.random.default_rng([20, self.seed]).random((500, RACE_SIZE, 2), np.float32)

    def run(self, step: Callable[[float], None], length: Callable[[], float], setup: float) -> Job:
        """Trains until the time is up. `step` gets a rate that falls to 0 by then."""
        allowed, steps = self.seconds - setup, 0
        end = self.clock() + allowed
        while (left := end - self.clock()) > 0:
            steps += 1
            step(self.learning_rate * min(1, steps / WARMUP_STEPS) * left / allowed)
        found = {"length": round(length(), 4), "steps": steps, "setup_seconds": round(setup, 1)}
        return Job({}, found)


def per_second(task: Callable[[], int], seconds: float) -> float:
    """Repeats a task for at least this long, and gives the rate of what it counts."""
    began, count = time.perf_counter(), 0
    while not count or time.perf_counter() - began < seconds:
        count += task()
    return count / (time.perf_counter() - began)


def peak_mib(usage: resource.struct_rusage | None = None) -> int:
    """The most memory that a process has had resident; by default, this one."""
    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return peak >> (20 if sys.platform == "darwin" else 10)


def serve(jobs: Sequence[Callable[..., Job]], packages: Sequence[str]) -> None:
    """The other end of `harness.Worker`. Each answer is a line of JSON."""
    name, *arguments = json.loads(sys.argv[1])
    tasks, facts, batch = next(job for job in jobs if job.__name__ == name)(*arguments)
    for task in tasks.values():
        task()  # A warm-up.
    versions = {package: importlib.metadata.version(package) for package in packages}
    print(json.dumps({"versions": versions, "tasks": list(tasks), **facts}), flush=True)
    for name, seconds in map(str.split, sys.stdin):
        print(round(batch * per_second(tasks[name], float(seconds)), 2), flush=True)
    print(peak_mib())
