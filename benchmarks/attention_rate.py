"""Times the Attention Model and POMO beside RL4CO's.

    python benchmarks/attention_rate.py --output benchmarks/results/attention_rate.json

jaxseq starts from RL4CO's weights, and the two networks' logits are compared along its tours.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import output
from attention_settings import METHODS
from versus import ask, start_worker

MOST_DIFFERENCE = 1e-4


def compare(method: str, size: int, rounds: int, seconds: float) -> dict[str, Any]:
    """Each library has a fresh process, and they take turns."""
    workers, found = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for name in ("rl4co", "jaxseq"):
            workers[name] = start_worker(name, method, size, f"{folder}/x.npz", kind="attention")
            found[name] = ask(workers[name], "memory" if name == "rl4co" else "warm_up")
    if not found["jaxseq"]["logit_difference"] <= MOST_DIFFERENCE:
        raise SystemExit(f"the networks differ: {found['jaxseq']}")
    for _ in range(rounds):
        for name, worker in workers.items():
            found[name].setdefault("train", []).append(ask(worker, f"train {seconds}")["rate"])
    for name, worker in workers.items():
        found[name] |= ask(worker, "memory")
        worker.communicate()
    return {"method": method, "size": size, **found}


def main() -> None:
    """Runs the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 100])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2.0, help="the least length of a turn")
    parser.add_argument("--output", type=Path, help="write every measurement to this JSON file")
    flags = parser.parse_args()
    results = [
        compare(x, n, flags.rounds, flags.seconds) for x in flags.methods for n in flags.sizes
    ]
    output.keep(flags.output, "attention_rate.py", results=results)


if __name__ == "__main__":
    main()
