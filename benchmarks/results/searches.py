"""Measures the searches and baselines of Bello et al. (2016), and keeps TASK_searches.json.

    python benchmarks/results/searches.py tsp50 runs/tsp50

A test that the record already has is not run again; delete the record for a new model.
"""

import argparse
from pathlib import Path
from typing import Any

import jax
from record import run_test

from jaxseq import load_model, runs
from jaxseq._support.console import use_all_cores
from jaxseq.files.disk import read_json
from jaxseq.files.writing import write_json
from jaxseq.problems import TSP
from jaxseq.runs.folder import environment
from jaxseq.search import tune_temperature

SAMPLES = (128, 1280, 12_800)
LONGEST = 128_000  # For sampling alone: active search would take an hour.
TEMPERATURES = (1.0, 1.5, 2.0, 2.5, 3.0)
TUNING_SAMPLES, TUNING_INSTANCES = 1280, 32
# size: instances for greedy search and the baselines, for long searches, and from scratch
TSP_INSTANCES = {20: (1000, 40, 10), 50: (1000, 32, 4), 100: (300, 10, 2)}
KNAPSACK_INSTANCES = (1000, 100)
TASKS = ("tsp20", "tsp50", "tsp100", "knapsack50", "knapsack100", "knapsack200")


def tune(run: Path, size: int) -> dict[str, Any]:
    """T*, from generated instances that are not the test set's."""
    policy, params, problem = load_model(run)
    instances_key, key = jax.random.split(jax.random.key(runs.VALIDATION_SEED))
    instances = jax.vmap(TSP(size).generate)(jax.random.split(instances_key, TUNING_INSTANCES))
    best, scores = tune_temperature(
        policy, params, problem, instances, key, TUNING_SAMPLES, TEMPERATURES
    )
    return {
        "temperature": float(best),
        "samples": TUNING_SAMPLES,
        "instances": TUNING_INSTANCES,
        "lengths": dict(zip(map(str, TEMPERATURES), (-scores).tolist(), strict=True)),
    }


def tsp_tests(size: int, temperature: float) -> dict[str, str]:
    """Each test's name and its flags of `jaxseq evaluate`."""
    reference = "exact" if size <= 20 else "lkh"
    many, few, fewest = (
        f"--size {size} --instances {count} --reference {reference}"
        for count in TSP_INSTANCES[size]
    )
    tests = {"greedy": f"{many} --baseline nearest --baseline christofides --baseline ortools"}
    for samples in (*SAMPLES, LONGEST) if size >= 50 else SAMPLES:
        sampling = f"{few} --search sample --samples {samples}"
        tests[f"sample {samples}"] = sampling
        if temperature != 1:
            tests[f"tuned {samples}"] = f"{sampling} --temperature {temperature}"
    for samples in SAMPLES:
        tests[f"active {samples}"] = f"{few} --search active --samples {samples}"
    if size >= 50:
        tests["frozen"] = f"{tests[f'active {SAMPLES[-1]}']} --learning-rate 0"
    tests["scratch"] = f"{fewest} --from-scratch --samples {SAMPLES[-1]} --baseline random"
    return tests


def knapsack_tests(size: int) -> dict[str, str]:
    """Like `tsp_tests`."""
    many, few = (f"--size {size} --instances {n} --reference exact" for n in KNAPSACK_INSTANCES)
    return {
        "greedy": f"{many} --baseline greedy",
        "active": f"{few} --search active --samples {SAMPLES[1]} --baseline random",
    }


def main() -> None:
    """Runs the tests that are missing, and writes the record after each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("run", type=Path)
    parser.add_argument("--only", default="", help="run the tests whose names start with this")
    flags = parser.parse_args()
    use_all_cores()
    path = Path(__file__).with_name(f"{flags.task}_searches.json")

    def record() -> dict[str, Any]:
        blank = {"run": flags.run.name, "processor": environment()["processor"], "tests": {}}
        return read_json(path) if path.exists() else blank

    size = int(flags.task.removeprefix("tsp").removeprefix("knapsack"))
    if flags.task.startswith("tsp") and "tuning" not in record():
        write_json(path, {"tuning": tune(flags.run, size)} | record())
    tuning = record().get("tuning")
    tests = tsp_tests(size, tuning["temperature"]) if tuning else knapsack_tests(size)
    for name, options in tests.items():
        if name.startswith(flags.only) and name not in record()["tests"]:
            test = run_test(flags.run, options, keep_gaps=TSP_INSTANCES[size][1] if tuning else 0)
            latest = record()  # Another process may have added a test meanwhile.
            write_json(path, latest | {"tests": latest["tests"] | {name: test}})


if __name__ == "__main__":
    main()
