"""Measures the shipped TSP model and its control on uniform cities, and keeps shipped/uniform.json.

    python benchmarks/results/shipped_tours.py DATA [--only "500 search"]

DATA holds ptrnet/. A test that the record already has is not run again.
"""

import argparse
from pathlib import Path

from cells import load
from record import run_test

from jaxseq._support.console import set_up_jax
from jaxseq.files.writing import write_json
from jaxseq.runs.folder import environment

# size: seconds for each instance, instances, and those of them that the control searches
BUDGETS = {100: (1.5, 1000, 100), 500: (8, 32, 32)}


def tests(data: Path) -> dict[str, tuple[str, str, int]]:
    """Each test's name, its model, its flags of `jaxseq evaluate`, and how many gaps to keep."""
    found = {}
    for size, (seconds, many, few) in BUDGETS.items():
        source = f"--data {data}/ptrnet/tsp500_test_concorde.txt" if size == 500 else "--size 100"
        flags = f"{source} --reference lkh --polish --instances"
        found[f"{size} greedy"] = "tsp", f"{flags} {many}", 0
        found[f"{size} nearest"] = "nearest", f"{flags} {many}", 0
        found[f"{size} search"] = "tsp", f"{flags} {many} --seconds {seconds * many}", few
        found[f"{size} control"] = "nearest", f"{flags} {few} --seconds {seconds * few}", few
    flags = "--size 100 --reference lkh --polish --instances 50 --seconds 75"
    return found | {f"100 {model}": (model, flags, 50) for model in ("routing", "routing_rule")}


def main() -> None:
    """Runs the tests that are missing, and writes the record after each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="run the tests whose names end in this")
    flags = parser.parse_args()
    set_up_jax()
    for name, (model, options, kept) in tests(flags.data).items():
        if name.endswith(flags.only) and name not in load("shipped/uniform"):
            test = run_test(Path(model), options, kept) | environment()
            test["command"] = test["command"].replace("RUN", model)
            path = Path(__file__).parent / "shipped" / "uniform.json"
            write_json(path, load("shipped/uniform") | {name: test})


if __name__ == "__main__":
    main()
