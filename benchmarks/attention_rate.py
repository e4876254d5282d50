"""Times the Attention Model and POMO beside RL4CO's, and prints a Markdown table.

    python benchmarks/attention_rate.py --output benchmarks/results/attention_rate.json

jaxseq starts from RL4CO's weights, and the two networks' logits are compared along its tours.
"""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import Any

from attention_settings import METHODS
from versus import ask, start_worker

from jaxseq.files.writing import write_json
from jaxseq.runs.folder import environment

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
    """Rates are medians. A ratio is the median of the rounds' ratios, with their range."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 100])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2.0, help="the least length of a turn")
    parser.add_argument("--output", type=Path, help="write every measurement to this JSON file")
    flags, results = parser.parse_args(), []
    print("| method | n | jaxseq | RL4CO | ratio | MiB, jaxseq | MiB, RL4CO | logits differ by |")
    print("|---" * 8 + "|")
    for method in flags.methods:
        for size in flags.sizes:
            results.append(found := compare(method, size, flags.rounds, flags.seconds))
            ours, peer = found["jaxseq"], found["rl4co"]
            ratios = [a / b for a, b in zip(ours["train"], peer["train"], strict=True)]
            a, b, ratio = map(statistics.median, (ours["train"], peer["train"], ratios))
            print(
                f"| {method} | {size} | {a} | {b} | {ratio:.1f} ({min(ratios):.1f} to "
                f"{max(ratios):.1f}) | {ours['peak_mib']:,} | {peer['peak_mib']:,} "
                f"| {ours['logit_difference']:.0e} |",
                flush=True,
            )
    if flags.output:
        record = {"command": "python benchmarks/attention_rate.py", "results": results}
        write_json(flags.output, record | {"processor": environment()["processor"]})


if __name__ == "__main__":
    main()
