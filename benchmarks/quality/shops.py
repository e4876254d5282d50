"""Public job shops: the shipped model, its control, the rules and CP-SAT."""

import csv
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import jax
import numpy as np

import jaxseq
from benchmarks import records
from benchmarks.records import Record
from benchmarks.report.shops import MARKS, RULES, SECONDS
from jaxseq._support.machine import keep_compiled_programs
from jaxseq._support.reading_flags import READING_OPTIONS
from jaxseq._support.traces import keeping_traces
from jaxseq.files.inputs import Input
from jaxseq.reference.shops import cp_sat_order
from jaxseq.solver.driver import Answers, Job
from jaxseq.solver.solve import answer, prepare
from jaxseq.tasks.shops.instance import Workshop
from jaxseq.tasks.shops.task import JobShops

MODELS = {"ours": "jobshop", "control": "jobshop_rule"}
CP_SAT_WORKERS, GREEDY_REPEATS = 2, 5
Solver = Literal["greedy", "rules", "ours", "control", "cp_sat"]
History = list[tuple[float, np.ndarray]]  # Seconds since the start, and the best order by then.


def greedy(shop: Workshop) -> Record:
    """Its time is that of a whole call of `solve` on a shop that has been read, once compiled."""
    model, times = jaxseq.load_model(MODELS["ours"]), []
    for _ in range(1 + GREEDY_REPEATS):
        began = time.perf_counter()
        found: Any = jaxseq.solve(shop, model=model, search="greedy")
        times.append(time.perf_counter() - began)
    return {"makespan": found.objective, "seconds": round(float(np.median(times[1:])), 3)}


def rules(shop: Workshop) -> Record:
    solvers = JobShops().solvers
    return {rule: shop.makespan(solvers[rule]([shop], False)[0].indices) for rule in RULES}


@keeping_traces()
def searched(shop: Workshop, model: str, seconds: float) -> History:
    """As in a new process that finds its programs in the cache: the time includes loading them."""
    jaxseq.solve(shop, model=model, seconds=0.01)
    jax.clear_caches()
    reading: dict[str, Any] = dict.fromkeys(READING_OPTIONS)
    request = prepare(shop, model, None, None, None, bool, seconds=seconds, **reading)
    search, history, began = request.job.search, History(), time.perf_counter()

    def run(job: Job) -> Iterator[Answers]:
        for found in search.run(job):
            history.append((time.perf_counter() - began, found[0].indices))
            yield found

    answer(request._replace(job=request.job._replace(search=search._replace(run=run))))
    return history[:]  # The search's last call may still be running.


def by_cp_sat(shop: Workshop, seconds: float) -> History:
    """Its time starts once the model is built."""
    history = History()
    try:
        cp_sat_order(shop.jobs, seconds, CP_SAT_WORKERS, on_order=lambda *x: history.append(x))
    except TimeoutError:
        return []
    return history


def measured(path: Path, best: int, solver: Solver, seconds: float) -> Record:
    """`curve` has the makespan at each of `MARKS`, or None before the first schedule."""
    [shop] = JobShops().read(Input(path))
    row = {"size": f"{len(shop.jobs)} x {len(shop.machines)}", "best": best}
    if solver in ("greedy", "rules"):
        return row | (greedy(shop) if solver == "greedy" else rules(shop))
    is_ours = solver in MODELS
    history = searched(shop, MODELS[solver], seconds) if is_ours else by_cp_sat(shop, seconds)

    def makespan_by(mark: float) -> float | None:
        orders = [order for elapsed, order in history if elapsed <= mark]
        return shop.makespan(orders[-1]) if orders else None

    return row | {"makespan": makespan_by(np.inf), "curve": list(map(makespan_by, MARKS))}


def shops(data: Path, solver: Solver, only: Sequence[str] = (), seconds: float = SECONDS) -> None:
    """Taillard's and Brandimarte's job shops by one solver, kept as shops/SOLVER.

    DATA is laid out like JAXSEQ_DATA. A file that the record has is not solved again. --only names
    some of the shops, such as ta01. With other --seconds, figures are printed and not kept.
    """
    keep_compiled_programs()
    rows = csv.DictReader((data / "jobshop" / "optima.csv").read_text("utf-8").splitlines())
    public = {row["name"]: row for row in rows if row["name"].startswith(("ta", "mk"))}
    for name in set(only) - public.keys():
        raise jaxseq.InputError(f"{name} is none of Taillard's or Brandimarte's shops in {data}")
    for name in only or public:
        path, best = data / "jobshop" / public[name]["file"], int(public[name]["best"])
        if seconds == SECONDS:
            records.once(f"shops/{solver}", ["files", name], measured, path, best, solver, seconds)
        else:
            print(name, measured(path, best, solver, seconds), flush=True)
