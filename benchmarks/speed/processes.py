"""Times `jaxseq solve` as a whole process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import jax
import numpy as np

from benchmarks.peers.harness import ROOT, in_turns
from benchmarks.peers.rules import peak_mib
from benchmarks.records import Record
from jaxseq.files.tables.best_known import read_best_known

FILES = {"start": ("berlin52", "berlin52"), "sizes": ("pr1002", "fnl4461", "d18512", "pla85900")}
STARTS = {  # One of the examples, and a public file.
    "routes": ("deliveries.csv", "cvrplib/X/X-n502-k39.vrp"),
    "tours": ("cities.csv", "tsplib/a280.tsp"),
    "shops": ("workshop.csv", "jobshop/ta41js.txt"),
}
LATER = 5  # Seconds of improvement after the first solution.


def _command(path: Path, *flags: str) -> list[str]:
    return [str(Path(sys.executable).with_name("jaxseq")), "solve", str(path), "--json", *flags]


def _with_cache(cache: str) -> dict[str, str]:
    """The environment, with JAX as it comes."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("JAX_")}
    return env | {"JAXSEQ_CACHE": cache}


def first_answers(data: Path, rounds: int = 9) -> Record:
    """The whole of `jaxseq solve` up to its first answer, beside a process that only starts JAX.

    DATA is laid out like JAXSEQ_DATA. The cache is empty for the first run of the first file, and
    the other figures are medians of the rounds that follow.
    """
    commands = {"jax": [sys.executable, "-c", "import jax; jax.devices()"]}
    for example, public in STARTS.values():
        for path in (ROOT / "examples" / example, data / public):
            flags = ["--capacity=40"] * (path.name == "deliveries.csv")
            commands[path.name] = _command(path, *flags, "--seconds=0.001")
    with tempfile.TemporaryDirectory() as cache:
        # Both sides have Python's bytecode, as after `pip install`.
        env = _with_cache(cache) | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}

        def timed(command: list[str]) -> float:
            began = time.perf_counter()
            subprocess.run(command, env=env, check=True, capture_output=True)
            return time.perf_counter() - began

        found = in_turns({name: partial(timed, x) for name, x in commands.items()}, 1 + rounds)
    warm = {name: np.array(seconds[1:]) for name, seconds in found.items()}

    def row(kind: str, name: str) -> Record:
        figures = {"first_run_seconds": found[name][0], "seconds": np.median(warm[name])}
        figures["times_jax"] = np.median(warm[name] / warm["jax"])
        return {"kind": kind, "file": name} | {k: round(float(x), 2) for k, x in figures.items()}

    runs = [row(kind, Path(file).name) for kind, files in STARTS.items() for file in files]
    return {"jax_seconds": round(float(np.median(warm["jax"])), 2), "runs": runs}


def solved(path: Path, *flags: str, env: dict[str, str] | None = None) -> Record:
    """What `jaxseq solve` prints, with the whole process's time and memory."""
    command, began = _command(path, *flags), time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as process:
        assert process.stdout
        found, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
    return found | {"whole": round(time.perf_counter() - began, 1), "peak_mib": peak_mib(usage)}


def solve_command(tsplib: Path, files: Literal["start", "sizes"]) -> Record:
    """`jaxseq solve` on one small file twice, or on growing ones, from an empty cache.

    TSPLIB is a folder of its files, with their optima.csv.
    """
    names, rows = FILES[files], []
    with tempfile.TemporaryDirectory() as cache:
        for name, best in zip(names, read_best_known(tsplib / "optima.csv", names), strict=True):
            found = solved(tsplib / f"{name}.tsp", "--model=tsp", env=_with_cache(cache))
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
