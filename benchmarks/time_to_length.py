"""Races jaxseq and RL4CO to a greedy length of 4.2 on TSP20, with the same pointer network.

    python benchmarks/time_to_length.py --output benchmarks/results/time_to_length.json

Each library first tries the same settings at seed 0, on one thread, and a try is dropped once it is
slower than that library's best. The two then take turns with their best settings, on other seeds
and all cores. What the output file already holds is not measured again.
"""

import argparse
import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

import peers
from race import TARGET, Settings

from jaxseq.files.disk import read_json
from jaxseq.files.writing import write_json
from jaxseq.runs.folder import environment

LIBRARIES, SEEDS, MOST_SECONDS = ("rl4co", "jaxseq"), (1, 2, 3), 600
CANDIDATES = (
    Settings("muon", 1e-2, 32, 4),
    Settings("muon", 2e-2, 32, 4),
    Settings("muon", 5e-3, 32, 4),
    Settings("muon", 1e-2, 16, 4),
    Settings("muon", 1e-2, 16, 8),
    Settings("adam", 2e-3, 32, 4),
)


def run(
    library: str, settings: Settings, seed: int, limit: float, kind: str = "racer"
) -> dict[str, Any]:
    """One race, in a fresh process."""
    script = Path(__file__).with_name(f"{kind}_{library}.py")
    command = [str(peers.python_of(library)), str(script), json.dumps([settings, seed, limit])]
    threads = {} if seed else {"OMP_NUM_THREADS": "1", "JAX_NUM_CPU_DEVICES": "1"}
    found = json.loads(subprocess.check_output(command, env=peers.cold_cpu() | threads))
    print(library, *settings, f"seed {seed}:", found, flush=True)
    return {"settings": settings._asdict(), "seed": seed, **found}


def best(tries: list[dict[str, Any]]) -> dict[str, Any]:
    """The quickest to reach the target."""
    reached = (one for one in tries if one["length"] <= TARGET)
    return min(reached, key=lambda one: one["seconds"], default={"seconds": MOST_SECONDS})


def main() -> None:
    """Tunes, races, and prints the median times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True, help="a JSON file of every race")
    path = parser.parse_args().output
    record = read_json(path) if path.exists() else {}
    record |= {"command": "python benchmarks/time_to_length.py", **environment()}
    for library in LIBRARIES:
        tries = record.setdefault(library, {"tuning": [], "races": []})["tuning"]
        for settings in CANDIDATES[len(tries) :]:
            tries.append(run(library, settings, 0, best(tries)["seconds"]))
            write_json(path, record)
    for seed in SEEDS:
        for library in LIBRARIES:
            tries, races = record[library]["tuning"], record[library]["races"]
            if all(one["seed"] != seed for one in races):
                races.append(run(library, Settings(**best(tries)["settings"]), seed, MOST_SECONDS))
                write_json(path, record)
    peer, ours = (statistics.median(x["seconds"] for x in record[n]["races"]) for n in LIBRARIES)
    print(f"median seconds: jaxseq {ours}, RL4CO {peer}, a ratio of {peer / ours:.1f}")


if __name__ == "__main__":
    main()
