"""Searches and classical solvers on generated tours, and on the knapsacks of the same paper."""

from pathlib import Path
from typing import Literal

import jax
import numpy as np

from benchmarks import records
from benchmarks.quality.runs import run_test
from benchmarks.records import Record
from jaxseq import InputError, load_model, runs
from jaxseq._support.machine import keep_compiled_programs
from jaxseq.files import Cities
from jaxseq.labels import make_labels
from jaxseq.problems import TSP
from jaxseq.reference.tours import MAX_HELD_KARP_SIZE
from jaxseq.runs.folder import environment
from jaxseq.search import tune_temperature
from jaxseq.tasks.statistics import mean_and_error
from jaxseq.tasks.task import standard_test_set
from jaxseq.training import greedy_validation

SAMPLES = (128, 1280, 12_800)
LONGEST = 128_000  # For sampling alone: active search would take an hour.
TEMPERATURES = (1.0, 1.5, 2.0, 2.5, 3.0)
TUNING_SAMPLES, TUNING_INSTANCES = 1280, 32
# size: instances for greedy search and the baselines, for long searches, and from scratch
TSP_INSTANCES = {20: (1000, 40, 10), 50: (1000, 32, 4), 100: (300, 10, 2)}
# size: seconds for each instance, instances, and those of them that the control searches
SHIPPED_BUDGETS = {100: (1.5, 1000, 100), 500: (8, 32, 32)}
Task = Literal["tsp20", "tsp50", "tsp100", "knapsack50", "knapsack100", "knapsack200"]


def tour_lengths(solver: str, points: np.ndarray) -> list[float]:
    """Of a classical solver's tours of points [instances, n, 2]."""
    tours = zip(points, make_labels(solver, list(points)), strict=True)
    return [Cities("", "EUCLIDEAN", xy).tour_length(tour) for xy, tour in tours]


def classical_tours() -> None:
    """Optimal tours, A1, A2 and A3 on the standard test sets."""
    tests = []
    for size in (5, 10, 20, 25, 30, 40, 50):
        points = standard_test_set(size, 10_000 if size <= 10 else 1000)
        test: Record = {"size": size, "instances": len(points)}
        for solver in ("exact", "a1", "a2", "a3"):
            if solver != "exact" or size <= MAX_HELD_KARP_SIZE:
                test |= mean_and_error(solver, tour_lengths(solver, points))
        tests.append(test)
    records.keep("classical_tours", records.origin() | {"tests": tests})


def tune(run: Path, size: int) -> Record:
    """T*, from generated instances that are not the test set's."""
    instances_key, key = jax.random.split(jax.random.key(runs.VALIDATION_SEED))
    instances = jax.vmap(TSP(size).generate)(jax.random.split(instances_key, TUNING_INSTANCES))
    best, scores = tune_temperature(*load_model(run), instances, key, TUNING_SAMPLES, TEMPERATURES)
    lengths = dict(zip(map(str, TEMPERATURES), (-scores).tolist(), strict=True))
    return {"temperature": float(best), "lengths": lengths}


def tsp_tests(size: int, temperature: float) -> dict[str, str]:
    """Each test's name and its flags of `jaxseq evaluate`."""
    reference = "exact" if size <= 20 else "lkh"
    flags = f"--size {size} --reference {reference} --instances"
    many, few, fewest = (f"{flags} {count}" for count in TSP_INSTANCES[size])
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
    flags = f"--size {size} --reference exact --instances"
    active = f"{flags} 100 --search active --samples {SAMPLES[1]} --baseline random"
    return {"greedy": f"{flags} 1000 --baseline greedy", "active": active}


def searches(task: Task, run: Path, only: str = "") -> None:
    """The searches and baselines of Bello et al. (2016), kept as TASK_searches.

    It runs the tests that the record lacks, and whose names start with --only.
    """
    record, size = f"{task}_searches", int(task.removeprefix("tsp").removeprefix("knapsack"))
    tests, gaps = knapsack_tests(size), 0
    if task.startswith("tsp"):
        tuning = records.once(record, ["tuning"], tune, run, size)
        tests, gaps = tsp_tests(size, tuning["temperature"]), TSP_INSTANCES[size][1]
    for name, flags in tests.items():
        if name.startswith(only):
            records.once(record, ["tests", name], run_test, run, flags, gaps)


def shipped_tours(data: Path, only: str = "") -> None:
    """The shipped models and their controls on uniform cities, kept as shipped/uniform.

    DATA holds ptrnet/. It runs the tests that the record lacks, and whose names end in --only.
    """

    def measure(model: str, flags: str, gaps: int) -> Record:
        test = run_test(Path(model), flags, gaps) | environment()
        return test | {"command": test["command"].replace("RUN", model)}

    def test(name: str, model: str, flags: str, gaps: int = 0) -> None:
        if name.endswith(only):
            flags += " --reference lkh --polish"
            records.once("shipped/uniform", [name], measure, model, flags, gaps)

    keep_compiled_programs()
    for size, (seconds, many, few) in SHIPPED_BUDGETS.items():
        source = f"--data {data}/ptrnet/tsp500_test_concorde.txt" if size == 500 else "--size 100"
        first = f"{source} --instances"
        test(f"{size} greedy", "tsp", f"{first} {many}")
        test(f"{size} nearest", "nearest", f"{first} {many}")
        test(f"{size} search", "tsp", f"{first} {many} --seconds {seconds * many}", few)
        test(f"{size} control", "nearest", f"{first} {few} --seconds {seconds * few}", few)
    for model in ("routing", "routing_rule"):
        test(f"100 {model}", model, "--size 100 --instances 50 --seconds 75", 50)


def decoder_use(model: Path) -> Record:
    """A pointer network's greedy tours with and without the decoder's query to its glimpse."""
    policy, params, problem = load_model(model)
    if not isinstance(problem, TSP):
        raise InputError(f"{model}: the model is not one for tours")
    instances = jax.vmap(problem.generate)(jax.random.split(jax.random.key(0), 1000))
    score, glimpse = greedy_validation(policy, problem, instances), params["glimpse"]
    no_query = params | {"glimpse": glimpse | {"query": {"kernel": 0 * glimpse["query"]["kernel"]}}}
    return {"length": -float(score(params)), "without_the_decoder": -float(score(no_query))}
