"""Times `jaxseq solve` as a whole process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import jax
import numpy as np

from benchmarks.peers.rules import peak_mib
from benchmarks.records import Record
from jaxseq.files.tables.best_known import read_best_known

FILES = {"start": ("berlin52", "berlin52"), "sizes": ("pr1002", "fnl4461", "d18512", "pla85900")}
LATER = 5  # Seconds of improvement after the first solution.


def solved(path: Path, *flags: str, env: dict[str, str] | None = None) -> Record:
    """What `jaxseq solve` prints, with the whole process's time and memory."""
    command = [str(Path(sys.executable).with_name("jaxseq")), "solve", str(path), "--json", *flags]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as process:
        assert process.stdout
        found, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
    return found | {"whole": round(time.perf_counter() - began, 1), "peak_mib": peak_mib(usage)}


def solve_command(tsplib: Path, files: Literal["start", "sizes"]) -> Record:
    """`jaxseq solve` on one small file twice, or on growing ones, from an empty cache.

    TSPLIB is a folder of its files, with their optima.csv.
    """
    names, rows = FILES[files], []
    env = {key: value for key, value in os.environ.items() if not key.startswith("JAX_")}
    with tempfile.TemporaryDirectory() as cache:
        for name, best in zip(names, read_best_known(tsplib / "optima.csv", names), strict=True):
            found = solved(tsplib / f"{name}.tsp", "--model=tsp", env=env | {"JAXSEQ_CACHE": cache})
            row = {"file": name, "cities": found["size"], "seconds": found["whole"]}
            row |= {"peak_mib": found["peak_mib"], "pieces": found["candidates"]}
            rows.append(row | {"gap_percent": round(100 * (found["objective"] / best - 1), 2)})
    return {"runs": rows}


def improved(name: str, path: Path, *flags: str) -> Record:
    """With a warm cache: the first solution alone, and then a search of some seconds more."""
    solved(path, *flags, "--search=improve", "--samples=1")
    first = solved(path, *flags, "--search=improve", "--samples=1")
    later = solved(path, *flags, "--search=improve", f"--seconds={first['seconds'] + LATER}")
    lane = later["candidates"] / jax.device_count()
    return {
        "instance": name,
        "seconds_to_first": first["whole"],
        "microseconds_a_round": round(1e6 * (later["seconds"] - first["seconds"]) / lane),
        "shortened_percent": round(100 * (1 - later["objective"] / first["objective"]), 1),
        "peak_mib": later["peak_mib"],
    }


def improvement_rounds(sizes: Sequence[int] = (100, 1000, 10_000), matrix: int = 6000) -> Record:
    """Improvement search on customers in routes of about 20, and on a matrix of random costs."""
    rng, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        table, costs = Path(folder, "customers.csv"), Path(folder, "matrix.npy")
        for size in sizes:
            places = [[5000, 5000, 0], *rng.integers([0, 0, 1], [10_000, 10_000, 10], (size, 3))]
            np.savetxt(table, places, "%d", ",", header="x,y,demand", comments="")
            rows.append(improved(f"{size:,} customers", table, "--capacity=100"))
        np.save(costs, rng.integers(1, 10_000, (matrix, matrix)) * (1 - np.eye(matrix)))
        return {"runs": [*rows, improved(f"a matrix of {matrix:,}", costs)]}
