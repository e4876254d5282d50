"""Times improvement search at growing sizes, each in a process of its own, with a warm cache.

python benchmarks/improvement_rounds.py --output benchmarks/results/improvement_rounds.json
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import output
from solve_command import solved

from jaxseq._support.console import use_all_cores
from jaxseq.runs.folder import environment

SIZES, MATRIX_SIZE, SECONDS = (100, 1000, 10_000), 6000, 5


def measure(name: str, path: Path, *flags: str) -> dict[str, Any]:
    """The first solution alone, and then a search of some seconds more."""
    solved(path, *flags, "--search=improve", "--samples=1")
    first = solved(path, *flags, "--search=improve", "--samples=1")
    later = solved(path, *flags, "--search=improve", f"--seconds={first['seconds'] + SECONDS}")
    lane = later["candidates"] / len(environment()["devices"])
    return {
        "instance": name,
        "seconds_to_first": first["whole"],
        "microseconds_a_round": round(1e6 * (later["seconds"] - first["seconds"]) / lane),
        "shortened_percent": round(100 * (1 - later["objective"] / first["objective"]), 1),
        "peak_mib": later["peak_mib"],
    }


def main() -> None:
    """Uniform customers in routes of about 20, and a matrix of random costs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, help="write the measurements to this JSON file")
    flags, rng, rows = parser.parse_args(), np.random.default_rng(0), []
    use_all_cores()
    with tempfile.TemporaryDirectory() as folder:
        table, matrix = Path(folder, "customers.csv"), Path(folder, "matrix.npy")
        for size in SIZES:
            places = [[5000, 5000, 0], *rng.integers([0, 0, 1], [10_000, 10_000, 10], (size, 3))]
            np.savetxt(table, places, "%d", ",", header="x,y,demand", comments="")
            rows.append(measure(f"{size:,} customers", table, "--capacity=100"))
        np.save(matrix, rng.integers(1, 10_000, (MATRIX_SIZE,) * 2) * (1 - np.eye(MATRIX_SIZE)))
        rows.append(measure(f"a matrix of {MATRIX_SIZE:,}", matrix))
    output.keep(flags.output, "improvement_rounds.py", runs=rows)


if __name__ == "__main__":
    main()
