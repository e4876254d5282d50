"""Finds how soon the Attention Model's greedy tours of TSP20 are within 2% of LKH's.

    python benchmarks/time_to_gap.py --output benchmarks/results/time_to_gap.json

A run's learning rate falls to 0 at its end, so its length is set first. jaxseq tries longer and
longer runs until one reaches the gap. RL4CO then gets one that is `--ratio` times as long. Before
that, each tries the same settings on one thread. What the output file holds is not measured again.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

import gap_settings
import numpy as np
import peers
from gap_settings import Settings

from jaxseq.files.disk import read_json
from jaxseq.files.writing import write_json
from jaxseq.labels import make_labels
from jaxseq.runs.folder import environment

LIBRARIES = ("rl4co", "jaxseq")
GAP, TUNING_SECONDS, LADDER = 2.0, 20, (25, 32, 40, 50, 65, 80, 100, 130)
CANDIDATES = (
    Settings("muon", 8e-3, 32, 8),
    Settings("muon", 3e-3, 32, 8),
    Settings("muon", 8e-3, 32, 16),
    Settings("adam", 1e-3, 32, 8),
)


def measure(library: str, settings: Settings, seed: int, seconds: float) -> dict[str, Any]:
    """One run in a fresh process, with its gap in percent."""
    cities = gap_settings.cities(seed).astype(float)
    tours = np.take_along_axis(cities, np.array(make_labels("lkh", list(cities)))[..., None], 1)
    best = np.linalg.norm(tours - np.roll(tours, 1, axis=1), axis=2).sum(axis=1).mean()
    script = Path(__file__).with_name(f"gap_{library}.py")
    command = [str(peers.python_of(library)), str(script), json.dumps([settings, seed, seconds])]
    threads = {} if seed else {"OMP_NUM_THREADS": "1", "JAX_NUM_CPU_DEVICES": "1"}
    found = json.loads(subprocess.check_output(command, env=peers.cold_cpu() | threads))
    found["gap"] = round(100 * (found["length"] / best - 1), 2)
    print(library, *settings, f"seed {seed}:", found, flush=True)
    return {"settings": settings._asdict(), "seed": seed, **found}


def main() -> None:
    """Tunes, races, and prints each seed's last runs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True, help="a JSON file of every run")
    parser.add_argument("--seeds", type=int, nargs="*", default=[1])
    parser.add_argument("--ratio", type=float, default=5.0)
    flags = parser.parse_args()
    record = read_json(flags.output) if flags.output.exists() else {}
    record |= {"command": "python benchmarks/time_to_gap.py", **environment()}

    def once(library: str, settings: Settings, seed: int, seconds: float) -> dict[str, Any]:
        name, kept = " ".join(map(str, [*settings, seed, seconds])), record.setdefault(library, {})
        if name not in kept:
            kept[name] = measure(library, settings, seed, seconds)
            write_json(flags.output, record)
        return kept[name]

    def tuned(library: str) -> Settings:
        return min(CANDIDATES, key=lambda x: once(library, x, 0, TUNING_SECONDS)["gap"])

    best = {library: tuned(library) for library in LIBRARIES}
    for seed in flags.seeds:
        for seconds in LADDER:
            if (ours := once("jaxseq", best["jaxseq"], seed, seconds))["gap"] <= GAP:
                break
        print(ours, once("rl4co", best["rl4co"], seed, flags.ratio * seconds), sep="\n")


if __name__ == "__main__":
    main()
