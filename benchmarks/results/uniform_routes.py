"""Sets a run of `cvrp` beside PyVRP on uniform instances, and keeps cvrp50_attention.json.

python benchmarks/results/uniform_routes.py RUN    # pip install pyvrp
"""

import argparse
from pathlib import Path

import numpy as np
from cells import Record
from public_routes import by_pyvrp
from record import describe_run

import jaxseq
from jaxseq import files
from jaxseq._support.console import installed_version, set_up_jax
from jaxseq.files.writing import write_json
from jaxseq.problems.routes.plain_cvrp import MAX_DEMAND, usual_capacity
from jaxseq.tasks.routes import Customers
from jaxseq.tasks.statistics import mean_and_error

SIZE, COUNT, SIDE, PYVRP_SECONDS = 50, 64, 100_000, 1.0


def generated(rng: np.random.Generator) -> Customers:
    """As in Nazari et al. (2018), in units so small that rounded distances lose nothing."""
    cities = files.Cities("uniform", "EUC_2D", rng.integers(SIDE, size=(SIZE + 1, 2)).astype(float))
    demands = np.append(0, rng.integers(1, MAX_DEMAND + 1, SIZE))
    return Customers(cities, demands, usual_capacity(SIZE))


def main() -> None:
    """PyVRP with a second for each instance is the reference. It also gets multistart's time."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    run, rng = parser.parse_args().run, np.random.default_rng(50)
    set_up_jax()
    instances = [generated(rng) for _ in range(COUNT)]
    best = np.array([by_pyvrp(x, PYVRP_SECONDS)["objective"] for x in instances])

    def row(lengths: np.ndarray, seconds: float) -> Record:
        gap = mean_and_error("gap", list(100 * (lengths / best - 1)))
        return gap | {"length": lengths.mean() / SIDE, "seconds": round(seconds, 3)}

    rows = {}
    for search in ("greedy", "multistart"):
        for _ in range(2):  # The first compiles.
            found = jaxseq.evaluate(run, instances, search=search)
        rows[search] = row(np.abs(found.scores), found.summary["seconds"] / COUNT)
    seconds = rows["multistart"]["seconds"]
    rows["PyVRP"] = row(np.array([by_pyvrp(x, seconds)["objective"] for x in instances]), seconds)
    rows["PyVRP, the reference"] = row(best, PYVRP_SECONDS)
    record: Record = describe_run(run, "cvrp", "cpu") | {"instances": COUNT, "searches": rows}
    record["versions"]["pyvrp"] = installed_version("pyvrp")
    write_json(Path(__file__).with_name("cvrp50_attention.json"), record)
    print(rows)


if __name__ == "__main__":
    main()
