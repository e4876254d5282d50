"""Times jaxseq's pointer network beside a peer on the CPU.

    python benchmarks/versus.py rl4co --output benchmarks/results/versus_rl4co.json

The peer is installed into an environment of its own the first time. For each size, each library
runs in a fresh process, and the two take turns, so that a slow spell of the machine hits both.

The two pointer networks differ in a few biases, and RL4CO's glimpse averages the projected states.
Compilation is of the training loop and the decoder, with no cache.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

import output
import peers

HERE = Path(__file__).parent
SIZES = {"rl4co": [20, 50, 100], "jumanji": [20]}
TASKS = ("train", "greedy", "sample")


def ask(worker: subprocess.Popen[str], request: str) -> dict[str, Any]:
    """Sends one request, and waits for its answer. See `turns.serve`."""
    assert worker.stdin
    assert worker.stdout
    print(request, file=worker.stdin, flush=True)
    answer = worker.stdout.readline()
    if not answer:
        raise SystemExit(f"{worker.args!r} stopped; its error is above")
    return json.loads(answer)


def start_worker(library: str, *arguments: object, kind: str = "worker") -> subprocess.Popen[str]:
    """A fresh process of the script `KIND_LIBRARY.py`, which waits for requests."""
    command = [peers.python_of(library), HERE / f"{kind}_{library}.py", *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=peers.cold_cpu())  # type: ignore[arg-type]


def compare(peer: str, size: int, rounds: int, seconds: float) -> dict[str, Any]:
    """Measures both libraries at one size."""
    workers = {}
    found: dict[str, Any] = {}
    for library in ("jaxseq", peer):
        workers[library] = start_worker(library, size)
        found[library] = ask(workers[library], "warm_up")
    tasks = [task for task in TASKS if all(task in facts["tasks"] for facts in found.values())]
    for _ in range(rounds):
        for task in tasks:
            for library, worker in workers.items():
                rate = ask(worker, f"{task} {seconds}")["rate"]
                found[library].setdefault(task, []).append(rate)
    for library, worker in workers.items():
        found[library] |= ask(worker, "memory")
        worker.communicate()
    return {"size": size, **found}


def main() -> None:
    """Runs the comparison."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=SIZES)
    parser.add_argument("--sizes", type=int, nargs="+")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=2.0, help="the least length of a turn")
    parser.add_argument("--output", type=Path, help="write every measurement to this JSON file")
    flags = parser.parse_args()
    sizes = flags.sizes or SIZES[flags.peer]
    results = [compare(flags.peer, size, flags.rounds, flags.seconds) for size in sizes]
    turn = {"rounds": flags.rounds, "seconds_per_turn": flags.seconds}
    output.keep(flags.output, f"versus.py {flags.peer}", **turn, results=results)


if __name__ == "__main__":
    main()
