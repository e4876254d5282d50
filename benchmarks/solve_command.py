"""Times `jaxseq solve` as a whole process: from an empty cache, again, and at growing sizes.

python benchmarks/solve_command.py DATA/tsplib start --output FILE
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import output

FILES = {"start": ("berlin52", "berlin52"), "sizes": ("pr1002", "fnl4461", "d18512", "pla85900")}


def solved(path: Path, *flags: str, env: dict[str, str] | None = None) -> dict[str, Any]:
    """What `jaxseq solve` prints, with the whole process's time and memory."""
    command = [str(Path(sys.executable).with_name("jaxseq")), "solve", str(path), "--json", *flags]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as process:
        assert process.stdout
        found, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
    peak = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    return found | {"whole": round(time.perf_counter() - began, 1), "peak_mib": peak}


def measure(path: Path, optimum: float, cache: str) -> dict[str, Any]:
    """One process, with the windowed model and no other option."""
    settings = {k: v for k, v in os.environ.items() if not k.startswith("JAX_")}
    found = solved(path, "--model=tsp", env=settings | {"JAXSEQ_CACHE": cache})
    return {
        "file": path.stem,
        "cities": found["size"],
        "seconds": found["whole"],
        "peak_mib": found["peak_mib"],
        "pieces": found["candidates"],
        "gap_percent": round(100 * (found["objective"] / optimum - 1), 2),
    }


def main() -> None:
    """Runs the benchmark. The processes share a cache, which is empty for the first."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of TSPLIB files, with their optima.csv")
    parser.add_argument("files", choices=FILES, help="one small file twice, or growing ones")
    parser.add_argument("--output", type=Path, help="write the measurements to this JSON file")
    flags = parser.parse_args()
    optima = dict(csv.reader((flags.folder / "optima.csv").read_text("utf-8").splitlines()))
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        for name in FILES[flags.files]:
            rows.append(measure(flags.folder / f"{name}.tsp", float(optima[name]), cache))
    output.keep(flags.output, f"solve_command.py tsplib {flags.files}", runs=rows)


if __name__ == "__main__":
    main()
