"""`networks.GraphPointer`: on independent sets."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import jaxseq
from benchmarks import records

EXAMPLE = Path(__file__).parents[2] / "examples" / "independent_set.py"
TESTS = {100: 1000, 1000: 30}  # For each number of nodes, the graphs.


def independent_sets() -> None:
    """Trains the example's quick preset, and tests it beside its rule, kept as independent_set."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, EXAMPLE, "--workdir", run := f"{folder}/run"], check=True)
        spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        tests = [
            jaxseq.evaluate(run, code=EXAMPLE, size=size, count=count, baselines=["degree"]).summary
            | {"size": size}
            for size, count in TESTS.items()
        ]
    found = {"training_cpu_seconds": round(spent), "tests": tests}
    records.keep("independent_set", records.origin() | found)
