"""jaxseq beside RL4CO, Jumanji and TRL on the CPU. `--seconds` is the least length of a turn."""

import contextlib
import functools
import itertools
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Literal

from benchmarks import records
from benchmarks.peers.harness import JAXES, Worker, in_turns, python_of
from benchmarks.peers.rules import BATCH, METHODS, Race
from benchmarks.quality.tours import tour_lengths
from benchmarks.records import Record
from jaxseq.files.disk import read_json

MOST_DIFFERENCE = 1e-4  # Between the two libraries' logits.
GAP, LADDER = 2.0, (25, 32, 40, 50, 65, 80, 100, 130)
CANDIDATES = (
    Race("muon", 8e-3, 32, 8),
    Race("muon", 3e-3, 32, 8),
    Race("muon", 8e-3, 32, 16),
    Race("adam", 1e-3, 32, 8),
)


def compare(workers: dict[str, Worker], rounds: int, seconds: float) -> Record:
    """Each library's facts, and its rates at the tasks that all of them have."""
    turns = {
        (library, task): functools.partial(worker.rate, task, seconds)
        for task in workers["jaxseq"].facts["tasks"]
        if all(task in worker.facts["tasks"] for worker in workers.values())
        for library, worker in workers.items()
    }
    for (library, task), rates in in_turns(turns, rounds).items():
        workers[library].facts[task] = rates
    return {library: worker.finish() for library, worker in workers.items()}


def versus(
    peer: Literal["rl4co", "jumanji"],
    sizes: Sequence[int] = (),
    rounds: int = 7,
    seconds: float = 2,
) -> Record:
    """The pointer network's training, decoding, memory and compilation, beside a peer's.

    The two pointer networks differ in a few biases, and RL4CO's glimpse averages the projected
    states. Compilation is of the training loop and the decoder, with no cache.
    """
    results = []
    for size in sizes or ((20, 50, 100) if peer == "rl4co" else (20,)):
        workers = {library: Worker(library, "training", size) for library in ("jaxseq", peer)}
        results.append({"size": size, **compare(workers, rounds, seconds)})
    return {"rounds": rounds, "seconds_per_turn": seconds, "results": results}


def grpo_rate(rounds: int = 4, seconds: float = 8) -> Record:
    """Samples a second of GRPO with LoRA and KL on SmolLM2-135M, beside TRL in both precisions."""
    workers = {"jaxseq": Worker("jaxseq", "language")}
    for name, narrow in (("trl", False), ("trl_bfloat16", True)):
        workers[name] = Worker("trl", "language", narrow)
    return compare(workers, rounds, seconds)


def attention_rate(sizes: Sequence[int] = (50, 100), rounds: int = 3, seconds: float = 2) -> Record:
    """Training of the Attention Model and of POMO, beside RL4CO's and from its weights."""
    results = []
    for method, size in itertools.product(METHODS, sizes):
        with tempfile.TemporaryDirectory() as folder:
            job = "attention", method, size, f"{folder}/weights.npz"
            workers = {library: Worker(library, *job) for library in ("rl4co", "jaxseq")}
        if not workers["jaxseq"].facts["logit_difference"] <= MOST_DIFFERENCE:
            raise SystemExit(f"the networks differ: {workers['jaxseq'].facts}")
        results.append({"method": method, "size": size, **compare(workers, rounds, seconds)})
    return {"results": results}


class Training:
    """The command with the `paper` preset. It logs every step, and is paused between its turns."""

    def __init__(self, python: Path, size: int, baseline: str, folder: Path) -> None:
        keys = {"size": size, "baseline": baseline, "log_every": 1, "validation_size": 8}
        command = [str(python.with_name("jaxseq")), "train", "tsp", "--preset=paper"]
        command += [f"--workdir={folder}", *(f"--config.{key}={x}" for key, x in keys.items())]
        self.folder, quiet = folder, subprocess.DEVNULL
        self.process = subprocess.Popen(command, stdout=quiet, stderr=quiet)

    def next_step(self, after: int) -> int:
        """Waits until more steps than this are logged, and returns how many."""
        log = self.folder / "metrics.jsonl"
        while (steps := log.read_bytes().count(b"\n") if log.exists() else 0) <= after:
            if self.process.poll() is not None:
                raise SystemExit(f"{self.process.args!r} stopped")
            time.sleep(0.005)
        return steps

    def rate(self, seconds: float) -> float:
        """Instances a second by the wall's clock, over whole steps."""
        paused_at = self.next_step(0)
        self.process.send_signal(signal.SIGCONT)
        first, began = self.next_step(paused_at), time.perf_counter()
        time.sleep(seconds)
        steps = self.next_step(self.next_step(first)) - first
        self.process.send_signal(signal.SIGSTOP)
        return round(steps * BATCH / (time.perf_counter() - began), 1)


def training_rate(
    sizes: Sequence[int] = (50, 100), rounds: int = 5, seconds: float = 1.5
) -> Record:
    """`jaxseq train` on each supported jax, beside RL4CO. It needs Python 3.12."""
    results = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
            peer, versions = Worker("rl4co", "training", size), {}
            turns = {"rl4co": functools.partial(peer.rate, "train", seconds)}
            for jax, baseline in itertools.product(JAXES, ("moving_average", "critic")):
                name = f"{jax} {baseline}"
                run = Training(python_of(jax), size, baseline, Path(folder, name))
                stack.callback(run.process.kill)
                run.rate(0)
                turns[name] = functools.partial(run.rate, seconds)
                versions[name] = read_json(run.folder / "config.json")["versions"]["jax"]
            results.append({"size": size, "rates": in_turns(turns, rounds), "jax": versions})
            peer.finish()
    return {"results": results}


def raced(library: str, race: Race) -> Record:
    """One run in a fresh process, with its gap in percent. Tuning has one thread."""

    def measure() -> Record:
        best = mean(tour_lengths("lkh", race.cities().astype(float)))
        threads = {} if race.seed else {"OMP_NUM_THREADS": "1", "JAX_NUM_CPU_DEVICES": "1"}
        found = Worker(library, "race", *race, **threads).finish()
        return race._asdict() | found | {"gap": round(100 * (found["length"] / best - 1), 2)}

    return records.once("time_to_gap", [library, " ".join(map(str, race))], measure)


def time_to_gap(seeds: Sequence[int] = (1,), ratio: float = 5.0) -> None:
    """How soon the Attention Model's greedy tours of TSP20 are within 2% of LKH's, beside RL4CO.

    A run's learning rate falls to 0 at its end, so its length is set first. jaxseq tries longer and
    longer runs until one reaches the gap. RL4CO then gets one that is --ratio times as long. Before
    that, each tries the same settings. What the record holds is not measured again.
    """
    ours = min(CANDIDATES, key=lambda race: raced("jaxseq", race)["gap"])
    theirs = min(CANDIDATES, key=lambda race: raced("rl4co", race)["gap"])
    for seed in seeds:
        for seconds in LADDER:
            if (found := raced("jaxseq", ours._replace(seed=seed, seconds=seconds)))["gap"] <= GAP:
                break
        print(found, raced("rl4co", theirs._replace(seed=seed, seconds=ratio * seconds)), sep="\n")
